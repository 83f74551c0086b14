//! Loops, branches, hierarchy and names.

use crate::probe::*;

/// Its output is a constant, so stock rust-hdl's `always @(*)` never runs.
#[derive(LogicBlock, Default)]
pub struct Answer {
    value: Signal<Out, Bits<8>>,
}

impl Logic for Answer {
    #[hdl_gen]
    fn update(&mut self) {
        self.value.next = 42.into();
    }
}

/// Instances with different constants are different modules.
#[derive(LogicBlock)]
pub struct Offset {
    d: Signal<In, Bits<8>>,
    q: Signal<Out, Bits<8>>,
    amount: Constant<Bits<8>>,
}

impl Offset {
    fn new(amount: u64) -> Self {
        Self { d: Signal::default(), q: Signal::default(), amount: Constant::new(amount.into()) }
    }
}

impl Logic for Offset {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.q.next = self.d.val() + self.amount.val();
    }
}

#[derive(LogicBlock, Default)]
pub struct Population<const N: usize> {
    word: Signal<In, Bits<N>>,
    ones: Signal<Out, Bits<8>>,
}

impl<const N: usize> Logic for Population<N> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.ones.next = 0.into();
        for i in 0..N {
            self.ones.next = self.ones.val() + self.word.val().get_bit(i);
        }
    }
}

#[derive(LogicInterface, Default)]
#[join = "Receiver"]
pub struct Sender {
    data: Signal<Out, Bits<8>>,
    reply: Signal<In, Bits<8>>,
}

#[derive(LogicInterface, Default)]
pub struct Receiver {
    data: Signal<In, Bits<8>>,
    reply: Signal<Out, Bits<8>>,
}

#[derive(LogicBlock, Default)]
pub struct Caller {
    question: Signal<In, Bits<8>>,
    answer: Signal<Out, Bits<8>>,
    bus: Sender,
}

impl Logic for Caller {
    #[hdl_gen]
    fn update(&mut self) {
        self.bus.data.next = self.question.val() + 3;
        self.answer.next = !self.bus.reply.val();
    }
}

#[derive(LogicBlock, Default)]
pub struct Doubler {
    bus: Receiver,
}

impl Logic for Doubler {
    #[hdl_gen]
    fn update(&mut self) {
        self.bus.reply.next = self.bus.data.val() << 1;
    }
}

#[derive(LogicBlock, Default)]
pub struct Relay {
    bus: Receiver,
    doubler: Doubler,
}

impl Logic for Relay {
    #[hdl_gen]
    fn update(&mut self) {
        Receiver::link(&mut self.bus, &mut self.doubler.bus);
    }
}

translated! {
    loop_over_a_const_generic -> Bits<8> {
        { narrow: Population<8>, wide: Population<32> }
        #[hdl_gen]
        fn update(&mut self) {
            self.narrow.word.next = self.a.val();
            self.wide.word.next = self.u.val();
            self.y.next = self.wide.ones.val() - self.narrow.ones.val();
        }
    }

    vec_of_blocks_with_their_own_constants -> Bits<8> {
        { #[default([1, 20, 1, 200].map(Offset::new).into())] chain: Vec<Offset> }
        #[hdl_gen]
        fn update(&mut self) {
            self.chain[0].d.next = self.a.val();
            for i in 1..self.chain.len() {
                self.chain[i].d.next = self.chain[i - 1].q.val() ^ self.b.val();
            }
            self.y.next = self.chain[3].q.val();
        }
    }

    two_indices_in_one_path -> Bits<8> {
        { grid: [[Signal<Local, Bits<8>>; 2]; 3] }
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = 0.into();
            for row in 0..3 {
                for column in 0..2 {
                    self.grid[row][column].next = self.u.val().get_bits::<8>(8 * row + 3 * column) + row.to_bits();
                }
                self.y.next = (self.y.val() << 1) + self.grid[row][1].val() - self.grid[row][0].val();
            }
        }
    }

    loop_and_compare_stands_in_for_a_signal_index -> Bits<8> {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = 0.into();
            for i in 0..4 {
                if self.a.val().get_bits::<2>(0) == i.to_bits() {
                    self.y.next = self.u.val().get_bits::<8>(8 * i);
                }
            }
        }
    }

    later_assignments_win_and_locals_read_in_order -> Bits<8> {
        { step: Signal<Local, Bits<8>> }
        #[hdl_gen]
        fn update(&mut self) {
            self.step.next = self.a.val();
            self.y.next = self.step.val();
            self.step.next = self.step.val() + self.b.val();
            if self.a.val() > self.b.val() {
                self.y.next = self.y.val() ^ self.step.val();
            } else if !self.u.val().get_bit(0) {
                self.step.next = 7.into();
            } else {
                self.y.next = !self.y.val();
            }
            self.y.next = self.y.val() + self.step.val();
        }
    }

    match_labels_in_any_radix -> Bits<8> {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            match self.a.val().index() {
                0 => self.y.next = self.b.val(),
                0xff => self.y.next = !self.b.val(),
                0b1_0 => self.y.next = 9.into(),
                128_usize => match self.b.val().get_bit(0) {
                    true => self.y.next = 1.into(),
                    false => self.y.next = 2.into(),
                },
                _ => self.y.next = self.a.val(),
            }
        }
    }

    constant_only_block_drives_its_output -> Bits<8> {
        { answer: Answer }
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = self.a.val() ^ self.answer.value.val();
        }
    }

    interfaces_join_and_link -> Bits<8> {
        { caller: Caller, relay: Relay }
        #[hdl_gen]
        fn update(&mut self) {
            self.caller.question.next = self.a.val();
            Sender::join(&mut self.caller.bus, &mut self.relay.bus);
            self.y.next = self.caller.answer.val();
        }
    }

    reserved_and_clashing_names_are_changed -> Bits<8> {
        { buf: DFF<Bits<8>>, priority: Signal<Local, Bits<8>>, tap: [DFF<Bits<8>>; 1], tap_0: DFF<Bits<8>> }
        #[hdl_gen]
        fn update(&mut self) {
            clock!(self, clock, buf, tap_0);
            self.tap[0].clock.next = self.clock.val();
            self.priority.next = self.a.val() + self.b.val();
            self.buf.d.next = self.priority.val();
            self.tap[0].d.next = self.buf.q.val();
            self.tap_0.d.next = self.b.val();
            self.y.next = self.tap[0].q.val() - self.tap_0.q.val();
        }
    }
}
