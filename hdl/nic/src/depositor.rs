//! Writes the host's memory.

use crate::fetcher::Burst;
use crate::frame::Node;
use crate::ledger::Ending;
use nearbank_kit::prelude::*;

record! {
    /// A frame that has been checked, or a completion.
    pub(crate) struct Deposit {
        node: Node,
        /// The frame's header, or the completion.
        word: Bits<64>,
        address: Bits<64>,
        /// Words of it wait in the parser: `len` and one more.
        has_words: bool,
        len: Bits<4>,
        /// It has one word, or none.
        is_single: bool,
        is_written: bool,
        /// It is a sound frame.
        is_frame: bool,
        is_completion: bool,
        interrupts: bool,
    }
}

record! {
    /// A deposit whose words have gone.
    pub(crate) struct Outcome {
        deposit: Deposit,
        /// The last of them.
        last_word: Bits<64>,
    }
}

record! {
    /// A beat on the write data channel.
    pub(crate) struct WriteBeat {
        data: Bits<64>,
        last: bool,
    }
}

/// Makes a burst of each deposit that is to be written, and drops the words of the others. Completions go first.
/// A deposit takes a cycle for each word, and one more.
///
/// A burst's address is offered while the data of the one before moves. Outputs are registered.
#[derive(LogicBlock, Default)]
pub(crate) struct Depositor {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub endings: Sink<Ending>,
    pub deposits: Sink<Deposit>,
    pub words: Sink<Bits<64>>,
    pub addresses: Source<Burst>,
    pub data: Source<WriteBeat>,
    pub outcomes: Source<Outcome>,
    addressed: Skid<Deposit>,
    beats: Skid<WriteBeat>,
    outcome_queue: SkidQueue<Outcome, 5, 24>,
    burst: DFF<Burst>,
    offering: DFF<bool>,
    takes_ending: DFF<bool>,
    awaits_deposit: DFF<bool>,
    /// The number of the word after the one that moves next, and that this one ends a longer deposit.
    following: DFF<Bits<4>>,
    is_ending: DFF<bool>,
    last_word: DFF<Bits<64>>,
    /// The deposit's last word has just moved, and it leaves `addressed`.
    has_outcome: DFF<bool>,
    has_room: Signal<Local, bool>,
    takes: Signal<Local, bool>,
    deposit: Signal<Local, Deposit>,
    is_last: Signal<Local, bool>,
    has_word: Signal<Local, bool>,
    moves: Signal<Local, bool>,
}

impl Logic for Depositor {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, addressed, beats, outcome_queue, takes_ending, awaits_deposit, last_word, has_outcome);
        dff_setup!(self, clock, burst, offering, following, is_ending);

        // The address.
        self.endings.ready.next = self.takes_ending.q.val();
        self.deposits.ready.next = self.awaits_deposit.q.val();
        self.takes.next = self.takes_ending.q.val() || (self.awaits_deposit.q.val() && self.deposits.valid.val());
        self.has_room.next = !self.takes.val()
            && (!self.offering.q.val() || self.addresses.ready.val())
            && self.addressed.inlet.ready.val()
            && self.outcome_queue.room.val()
            && !self.reset.val();
        self.takes_ending.d.next = self.has_room.val() && self.endings.valid.val();
        self.awaits_deposit.d.next = self.has_room.val() && !self.endings.valid.val();
        self.deposit.next = self.deposits.data.val();
        if self.takes_ending.q.val() {
            self.deposit.next.word = self.endings.data.val().completion.into();
            self.deposit.next.address = self.endings.data.val().address;
            self.deposit.next.has_words = false;
            self.deposit.next.len = 0.into();
            self.deposit.next.is_single = true;
            self.deposit.next.is_written = true;
            self.deposit.next.is_frame = false;
            self.deposit.next.is_completion = true;
            self.deposit.next.interrupts = self.endings.data.val().interrupts;
        }
        if self.offering.q.val() {
            self.offering.d.next = !self.addresses.ready.val();
        } else {
            self.offering.d.next = self.takes.val() && self.deposit.val().is_written;
            self.burst.d.next.address = self.deposit.val().address;
            self.burst.d.next.len = self.deposit.val().len;
        }
        self.addresses.valid.next = self.offering.q.val();
        self.addresses.data.next = self.burst.q.val();
        self.addressed.reset.next = self.reset.val();
        self.addressed.inlet.valid.next = self.takes.val();
        self.addressed.inlet.data.next = self.deposit.val();

        // The data, which the parser already has.
        self.deposit.next = self.addressed.outlet.data.val();
        self.is_last.next = self.deposit.val().is_single || self.is_ending.q.val();
        self.has_word.next = self.addressed.outlet.valid.val() && !self.has_outcome.q.val();
        self.moves.next = self.has_word.val() && self.beats.inlet.ready.val();
        self.words.ready.next = self.moves.val() && self.deposit.val().has_words;
        self.addressed.outlet.ready.next = self.has_outcome.q.val();
        if self.moves.val() {
            self.following.d.next = self.following.q.val() + 1;
            self.is_ending.d.next = self.following.q.val() == self.deposit.val().len;
        }
        if (self.moves.val() && self.is_last.val()) || self.reset.val() {
            self.following.d.next = 1.into();
            self.is_ending.d.next = false;
        }
        if self.reset.val() {
            self.offering.d.next = false;
        }
        self.beats.reset.next = self.reset.val();
        self.beats.inlet.valid.next = self.has_word.val() && self.deposit.val().is_written;
        self.beats.inlet.data.next.data = self.words.data.val();
        if self.deposit.val().is_completion {
            self.beats.inlet.data.next.data = self.deposit.val().word;
        }
        self.beats.inlet.data.next.last = self.is_last.val();
        Source::<WriteBeat>::link(&mut self.data, &mut self.beats.outlet);
        self.has_outcome.d.next = self.moves.val() && self.is_last.val() && !self.reset.val();
        self.last_word.d.next = self.words.data.val();
        self.outcome_queue.reset.next = self.reset.val();
        self.outcome_queue.push.next = self.has_outcome.q.val();
        self.outcome_queue.data.next.deposit = self.deposit.val();
        self.outcome_queue.data.next.last_word = self.last_word.q.val();
        Source::<Outcome>::link(&mut self.outcomes, &mut self.outcome_queue.head);
    }
}
