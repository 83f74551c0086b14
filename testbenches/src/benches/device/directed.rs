//! Directed programs, each for one promise of the device's data sheet.
//!
//! They need a driver whose model knows the whole Shared Buffer, and a device without refresh.

use anyhow::Result;
use nearbank_asm::rv32::{RETURN, store};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::float::Arithmetic;
use nearbank_circuits::isa::{Address, Cell, Channels, Instruction, Register, Row, Slot, Words};
use nearbank_circuits::pim::{COLUMNS, Channel, Format};

use super::driver::DeviceDriver;
use crate::benches::riscv::code::{SOURCE, TARGET};
use crate::rig::{Driver, Rig, Throttle, span};

/// The Shared Buffer's first word.
const FIRST: Address = Address(0);
/// From an instruction's entry into an idle device to `started`.
const START_LATENCY: u64 = 13;
/// Steps in a run that measures a rate.
const STEPS: usize = 64;
/// Long enough for every queue behind a stalled stream to fill.
const LONG_STALL: u32 = 1000;
/// Long enough for posted work to end, with a PU for each bank.
const SETTLING_CYCLES: u64 = 400;

/// What the tests measure, in cycles.
pub(super) struct Measurements {
    pub start_latency: u64,
    /// So many independent instructions started in so many cycles.
    pub instructions: usize,
    pub cycles: u64,
}

pub(super) struct DirectedTests<'a> {
    pub rig: &'a mut Rig,
    pub driver: DeviceDriver,
    pub size: DeviceSize,
}

impl DirectedTests<'_> {
    pub fn check_all(mut self) -> Result<Measurements> {
        self.run(&[Instruction::wr_host(self.size.buffer_words(), FIRST), self.fill_global_buffers()])?;
        let measured = self.one_instruction_starts_in_each_cycle()?;
        self.words_move_at_the_stated_rates()?;
        self.rd_mac_is_posted()?;
        self.routines_hold_up_only_the_buffer()?;
        self.full_queues_lose_nothing()?;
        self.driver.check_cells(self.rig)?;
        Ok(measured)
    }

    fn run(&mut self, program: &[Instruction]) -> Result<()> {
        self.driver.run(self.rig, program)?;
        self.driver.run_for(self.rig, SETTLING_CYCLES * self.size.banks_per_pu() as u64)
    }

    fn all(&self) -> Channels {
        Channels::range(0..self.size.channels())
    }

    fn fill_global_buffers(&self) -> Instruction {
        Instruction::wr_gb(self.all(), COLUMNS, Slot(0), Words::spread(FIRST, self.size.channels()))
    }

    fn mac(&self, count: usize, row: Row) -> Instruction {
        Instruction::mac_abk(self.all(), count, Cell::new(0, row, 0), Slot(0), Register(0), true)
    }

    fn read_row(&self) -> Instruction {
        Instruction::rd_sbk(self.all(), COLUMNS, Cell::default(), Words::spread(FIRST, self.size.channels()))
    }

    fn one_instruction_starts_in_each_cycle(&mut self) -> Result<Measurements> {
        self.run(&[self.mac(1, Row(0))])?;
        let program: Vec<_> =
            (0..STEPS).flat_map(|word| [self.mac(1, Row(0)), Instruction::rd_host(1, FIRST + word)]).collect();
        self.run(&program)?;
        let start_latency = self.driver.starts[0] - self.driver.instructions.taken[0];
        let cycles = span(&self.driver.starts);
        self.rig.expect("cycles from an instruction to `started`", START_LATENCY, start_latency)?;
        self.rig.expect("cycles to start independent instructions", program.len() as u64, cycles)?;
        Ok(Measurements { start_latency, instructions: program.len(), cycles })
    }

    /// How long `instruction` holds up one that reads the buffer's last word.
    fn delay_of_last_word(&mut self, instruction: Instruction) -> Result<u64> {
        self.run(&[instruction, Instruction::rd_host(1, Address(self.size.buffer_words() - 1))])?;
        Ok(self.driver.starts[1] - self.driver.starts[0])
    }

    fn words_move_at_the_stated_rates(&mut self) -> Result<()> {
        const HALF: usize = STEPS / 2;
        let (all, channels, words) = (self.all(), self.size.channels(), HALF * self.size.slices());
        self.run(&[self.fill_global_buffers()])?;
        for (name, instruction, cycles) in [
            ("WR_GB", Instruction::wr_gb(all, HALF, Slot(0), Words::spread(FIRST, channels)), HALF),
            ("EXP", Instruction::exp(words, FIRST, FIRST), HALF),
            ("RED", Instruction::red(words, FIRST, FIRST, Arithmetic::Add, true), HALF),
            ("ACC", Instruction::acc(words, FIRST, FIRST, Arithmetic::Add), 2 * HALF),
            ("RD_HOST", Instruction::rd_host(HALF, FIRST), HALF),
        ] {
            let delay = self.delay_of_last_word(instruction)?;
            self.rig.expect(&format!("cycles for {HALF} steps of {name}"), cycles as u64, delay)?;
        }
        self.rig.expect("cycles for words to the host", HALF as u64 + 1, span(&self.driver.to_host.taken))?;

        // Here the reader waits for the last write, so a longer run delays it by its further words.
        self.run(&[self.read_row()])?;
        let end = Address(self.size.buffer_words());
        let from_host = |count: usize| Instruction::wr_host(count, end - count);
        let target = |count: usize| Words::spread(end - count * channels, channels);
        let from_banks = |count| Instruction::rd_sbk(all, count, Cell::default(), target(count));
        for (name, [short, long], cycles) in
            [("WR_HOST", [HALF, STEPS].map(from_host), 2 * HALF), ("RD_SBK", [HALF, STEPS].map(from_banks), HALF)]
        {
            let further = self.delay_of_last_word(long)? as i64 - self.delay_of_last_word(short)? as i64;
            self.rig.expect(&format!("cycles for {HALF} further words of {name}"), cycles as i64, further)?;
        }
        Ok(())
    }

    fn rd_mac_is_posted(&mut self) -> Result<()> {
        let channels = self.size.channels();
        let read = Instruction::rd_mac(self.all(), 1, Register(0), Format::Rounded, Words::spread(FIRST, 0));
        let (bystander, reader) =
            (Instruction::rd_host(1, FIRST + channels), Instruction::rd_host(1, FIRST + channels - 1));
        self.run(&[self.mac(COLUMNS, Row(0)), read, bystander, reader])?;
        let [_, read, bystander, reader] = self.driver.starts[..] else { unreachable!("four instructions started") };
        self.rig.expect("cycles from RD_MAC to an instruction that needs none of its words", 1, bystander - read)?;
        let least = (COLUMNS * self.size.banks_per_pu() + Channel::read_mac_latency(self.size)) as u64;
        match reader - read {
            wait if wait < least => {
                Err(self.rig.failure("cycles from RD_MAC to its reader", format!("{least} or more"), wait))
            }
            _ => Ok(()),
        }
    }

    fn routines_hold_up_only_the_buffer(&mut self) -> Result<()> {
        self.driver.load(&[(0, store(2, SOURCE, TARGET, 0)), (4, RETURN)]);
        self.run(&[
            Instruction::riscv(STEPS, 0, FIRST, FIRST, 0),
            self.mac(1, Row(0)),
            Instruction::rd_host(STEPS, FIRST),
        ])?;
        let [call, bystander, _] = self.driver.starts[..] else { unreachable!("three instructions started") };
        self.rig.expect("cycles from RISCV to an instruction that uses only the channels", 1, bystander - call)
    }

    /// The golden model finds any word that is lost.
    fn full_queues_lose_nothing(&mut self) -> Result<()> {
        let everything = Instruction::rd_host(self.size.buffer_words(), FIRST);
        // The host sends words before any instruction wants them, and then does not listen.
        self.driver.instructions.throttle = Throttle::shut_for(100);
        self.driver.to_host.throttle = Throttle::shut_for(LONG_STALL);
        self.driver.from_host.refusals = 0;
        self.run(&[Instruction::wr_host(2 * STEPS, FIRST), Instruction::rd_host(2 * STEPS, FIRST)])?;
        self.rig.expect("from_host_ready falling", true, self.driver.from_host.refusals > 0)?;

        // The channels' results pile up behind a word that the host withholds.
        self.driver.from_host.throttle = Throttle::shut_for(LONG_STALL);
        self.run(&[vec![Instruction::wr_host(1, FIRST)], vec![self.read_row(); 6], vec![everything]].concat())?;

        // Data piles up behind long bursts in the channels.
        let store = Instruction::wr_sbk(self.all(), COLUMNS, Cell::default(), Words::shared(FIRST + 1, 3));
        let bursts = (0..8).map(|index| self.mac(COLUMNS, Row(index % self.size.rows().min(2))));
        self.run(&bursts.chain([store, self.read_row(), everything]).collect::<Vec<_>>())
    }
}
