//! Drives one device's streams by reads and writes. All that it knows of the device has come through the switch.

use std::collections::VecDeque;

use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::device::host_map::{AWAITED_BITS, Awaited, INSTRUCTION_MARGIN, Region, State, WORD_CAPACITY};
use nearbank_circuits::isa::Instruction;
use nearbank_netlist::Pack;

use super::message::{Pieces, Request, Tag};
use crate::system::session::Progress;
use crate::{Host, Word, to_port_words};

/// The words in a line.
const LINE: usize = 2;
/// The host hears of the words of `RD_HOST` when there are so many, or the last. That is a round trip's worth.
const WORDS_AT_ONCE: usize = 128;

/// What the host has sent to a device, and what it has heard.
pub(in crate::system) struct Mailbox {
    pub(super) requests: VecDeque<Request>,
    pub(super) received: VecDeque<Word>,
    state: State,
    awaits_event: bool,
    instructions_sent: u32,
    instruction_position: u16,
    word_position: u16,
    words_claimed: u16,
    instruction_capacity: usize,
    /// The bits that an instruction must not use if it is to share a word, highest first.
    wide_bits: Vec<usize>,
    /// The least cycles for a line of instructions, and when the next may go.
    pub(super) line_cycles: u64,
    next_line: u64,
}

impl Mailbox {
    pub(super) fn new(size: DeviceSize) -> Self {
        Self {
            requests: VecDeque::new(),
            received: VecDeque::new(),
            state: State::default(),
            awaits_event: false,
            instructions_sent: 0,
            instruction_position: 0,
            word_position: 0,
            words_claimed: 0,
            instruction_capacity: size.instructions() - INSTRUCTION_MARGIN,
            wide_bits: Instruction::absent_bits(DeviceSize::CENT).into_iter().rev().collect(),
            // The device takes one a cycle. Any faster, they would stand in the way of other devices' words.
            line_cycles: 2 * LINE as u64,
            next_line: 0,
        }
    }

    pub(super) fn hear(&mut self, state: State) {
        (self.state, self.awaits_event) = (state, false);
    }

    /// Of the instructions sent, those that are not known to have started.
    fn waiting(&self) -> usize {
        self.instructions_sent.wrapping_sub(self.state.started.to_u32()) as usize
    }

    /// Whether the device has told of the end of every instruction of a program.
    pub fn knows_of_end(&self, program: &[Instruction], progress: &Progress) -> bool {
        progress.sent == program.len() && self.waiting() == 0 && !self.state.calling && !self.state.receiving
    }

    /// Gives the program's host what has come, and queues what can go. Tells whether a word came.
    pub fn feed(&mut self, cycle: u64, program: &[Instruction], host: &mut dyn Host, progress: &mut Progress) -> bool {
        let has_words = !self.received.is_empty();
        progress.to_receive = progress.to_receive.saturating_sub(self.received.len());
        self.received.drain(..).for_each(|word| host.receive(word));
        if self.requests.is_empty() {
            self.send_instructions(cycle, &program[progress.sent..], progress);
            self.send_words(host, progress);
        }
        if !self.awaits_event {
            self.claim_words(progress);
            self.await_event(program, progress);
        }
        has_words
    }

    fn send_instructions(&mut self, cycle: u64, unsent: &[Instruction], progress: &mut Progress) {
        let line = &unsent[..unsent.len().min(2 * LINE)];
        if line.is_empty() || cycle < self.next_line || self.waiting() + line.len() > self.instruction_capacity {
            return;
        }
        let pair = |pair: &[Instruction]| Some([self.narrow(pair[0])?, self.narrow(pair[1])?].concat());
        let single = |instruction: &Instruction| instruction.to_words();
        let (region, each, words) = match Vec::from_iter(line.chunks_exact(2).map_while(pair)) {
            pairs if pairs.is_empty() => (Region::Instructions, 1, line.iter().take(LINE).map(single).collect()),
            pairs => (Region::InstructionPairs, 2, pairs),
        };
        let padded = |word: &Vec<u32>| -> Pieces { std::array::from_fn(|piece| word.get(piece).copied().unwrap_or(0)) };
        let write = Request::write(region, self.instruction_position, words.iter().map(padded));
        self.requests.push_back(Request { posted: true, ..write });
        self.instruction_position = self.instruction_position.wrapping_add(words.len() as u16);
        self.instructions_sent = self.instructions_sent.wrapping_add((each * words.len()) as u32);
        progress.sent += each * words.len();
        self.next_line = cycle + self.line_cycles;
    }

    /// Its 128 bits, unless it needs a larger device's. [`Instruction::encode`] is too slow for every instruction of a run.
    fn narrow(&self, instruction: Instruction) -> Option<[u32; 4]> {
        let mut pieces = instruction.to_words();
        for &bit in &self.wide_bits {
            let (first, below) = (bit / 32, (1 << (bit % 32)) - 1);
            if pieces[first] & (below + 1) != 0 {
                return None;
            }
            let kept = pieces[first] & below;
            for piece in first..pieces.len() {
                pieces[piece] = pieces[piece] >> 1 | pieces.get(piece + 1).map_or(0, |next| next << 31);
            }
            pieces[first] = pieces[first] & !below | kept;
        }
        pieces.first_chunk().copied()
    }

    fn send_words(&mut self, host: &mut dyn Host, progress: &mut Progress) {
        let on_their_way = self.word_position.wrapping_sub(self.state.words_taken.to_u16());
        let most = progress.to_send.min(LINE).min(WORD_CAPACITY - usize::from(on_their_way));
        let words = Vec::from_iter((0..most).map_while(|_| host.supply()));
        if !words.is_empty() {
            let write = Request::write(Region::Words, self.word_position, words.iter().map(to_port_words));
            self.requests.push_back(Request { posted: true, ..write });
            self.word_position = self.word_position.wrapping_add(words.len() as u16);
            progress.to_send -= words.len();
            progress.taken += words.len() as u64;
        }
    }

    fn claim_words(&mut self, progress: &mut Progress) {
        let ready = usize::from(self.state.words_out.to_u16().wrapping_sub(self.words_claimed));
        let lines = (0..ready).step_by(LINE).map(|first| LINE.min(ready - first));
        self.requests.extend(lines.map(|words| Request::read(Tag::Words, Region::Words, 0, words)));
        self.words_claimed = self.state.words_out.to_u16();
        progress.claimed += ready;
    }

    /// Asks to be told when there are words to read, when it can send more, or else when the program has ended.
    fn await_event(&mut self, program: &[Instruction], progress: &Progress) {
        let (has_ended, words) = (self.knows_of_end(program, progress), progress.words_out - progress.claimed);
        if has_ended && progress.to_send == 0 && words == 0 {
            return;
        }
        let rest = self.waiting() + program.len() - progress.sent;
        let to_start = match rest <= self.instruction_capacity || progress.sent == program.len() {
            // One more than there are never starts.
            true => rest + usize::from(has_ended || words > 0),
            false => self.instruction_capacity / 2,
        };
        let words_out = self.words_claimed.wrapping_add(words.clamp(1, WORDS_AT_ONCE) as u16);
        let started = (self.state.started.to_u32() as usize + to_start) % (1 << AWAITED_BITS);
        let awaited = Awaited { started: (started as u64).into(), room: progress.to_send > 0, ..Awaited::default() };
        let read = Request::read(Tag::Event, Region::Event, words_out, 1);
        self.requests.push_back(Request { argument: awaited.to_words()[0], ..read });
        self.awaits_event = true;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_instruction_shares_a_word_in_its_documented_encoding(bits: [u32; 4], far_word in 2048..8192u64) {
            let mailbox = Mailbox::new(DeviceSize::CENT);
            let mut instruction = Instruction::from_words(&Instruction::widen(&bits, DeviceSize::CENT));
            prop_assert_eq!(mailbox.narrow(instruction).map(Vec::from), Some(instruction.encode_for(DeviceSize::CENT)));
            instruction.target = far_word.into();
            prop_assert_eq!(mailbox.narrow(instruction), None);
        }
    }
}
