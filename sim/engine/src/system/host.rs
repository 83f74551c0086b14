//! The host: how it reaches the devices, and its side of their word streams.

use std::collections::VecDeque;

use crate::Word;

/// How the host reaches the devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostPath {
    /// It is wired to each device's own streams.
    Streams,
    /// By CXL.mem reads and writes through the switch, among the devices' own traffic.
    Switch,
}

/// The host's side of `RD_HOST` and `WR_HOST`.
pub trait Host {
    /// Takes a word that the device sent.
    fn receive(&mut self, word: Word);

    /// The next word to send, once there is one.
    fn supply(&mut self) -> Option<Word>;
}

impl<T: Host + ?Sized> Host for &mut T {
    fn receive(&mut self, word: Word) {
        (**self).receive(word);
    }

    fn supply(&mut self) -> Option<Word> {
        (**self).supply()
    }
}

/// A host whose words are known in advance.
#[derive(Clone, Debug, Default)]
pub struct ScriptedHost {
    /// Words still to send.
    pub outgoing: VecDeque<Word>,
    /// Words received.
    pub received: Vec<Word>,
}

impl Host for ScriptedHost {
    fn receive(&mut self, word: Word) {
        self.received.push(word);
    }

    fn supply(&mut self) -> Option<Word> {
        self.outgoing.pop_front()
    }
}
