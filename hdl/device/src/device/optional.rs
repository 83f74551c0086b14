//! A part that only some devices have.

use std::ops::{Deref, DerefMut};

use nearbank_kit::prelude::*;

/// A block or nothing. Unlike an array of one, it keeps its field's plain name in the Verilog and in waveforms.
///
/// `update` wires it inside `for _present in 0..part.count()`. Any other use of an absent one panics.
pub(super) struct Optional<B>(Option<B>);

impl<B: Default> Optional<B> {
    pub fn when(present: bool) -> Self {
        Self(present.then(B::default))
    }
}

impl<B> Optional<B> {
    pub fn count(&self) -> usize {
        self.0.iter().len()
    }
}

impl<B> Default for Optional<B> {
    fn default() -> Self {
        Self(None)
    }
}

impl<B> Deref for Optional<B> {
    type Target = B;

    fn deref(&self) -> &B {
        self.0.as_ref().expect("the part is present")
    }
}

impl<B> DerefMut for Optional<B> {
    fn deref_mut(&mut self) -> &mut B {
        self.0.as_mut().expect("the part is present")
    }
}

impl<B> Logic for Optional<B> {
    fn update(&mut self) {}
}

impl<B: Block> Block for Optional<B> {
    fn connect_all(&mut self) {
        self.0.iter_mut().for_each(B::connect_all);
    }

    fn update_all(&mut self) {
        self.0.iter_mut().for_each(B::update_all);
    }

    fn has_changed(&self) -> bool {
        self.0.iter().any(B::has_changed)
    }

    fn accept(&self, name: &str, probe: &mut dyn Probe) {
        self.0.iter().for_each(|block| block.accept(name, probe));
    }
}
