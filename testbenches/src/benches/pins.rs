//! A block's ports by name, on the compiled simulator or, for a design that it does not hold, on the interpreter.

use anyhow::Result;
use nearbank_netlist::{Design, Interpreter, Pack};
use rand::{Rng, SeedableRng};

use super::Failure;
use super::rig::{Random, Rig};
use crate::recording::Recording;

/// What a bench needs to run on either. A method does what the [`Rig`]'s of its name does.
pub(super) trait Pins {
    fn set_pieces(&mut self, name: &str, pieces: &[u32]);
    fn pieces(&mut self, name: &str) -> Vec<u32>;
    fn raise_reset(&mut self);
    fn tick(&mut self) -> Result<()>;
    fn cycle(&self) -> u64;
    fn random(&mut self) -> &mut Random;

    fn set<T: Pack>(&mut self, name: &str, value: T) {
        self.set_pieces(name, &value.to_words());
    }

    fn get<T: Pack>(&mut self, name: &str) -> T {
        T::from_words(&self.pieces(name))
    }

    fn expect_bits<T: PartialEq + std::fmt::Debug>(&self, signal: &str, expected: T, actual: T) -> Result<()> {
        match expected == actual {
            true => Ok(()),
            false => Err(Failure::error(self.cycle(), signal, format!("{expected:x?}"), format!("{actual:x?}"))),
        }
    }
}

impl Pins for Rig {
    fn set_pieces(&mut self, name: &str, pieces: &[u32]) {
        Rig::set_pieces(self, name, pieces);
    }

    fn pieces(&mut self, name: &str) -> Vec<u32> {
        Rig::pieces(self, name)
    }

    fn raise_reset(&mut self) {
        Rig::raise_reset(self);
    }

    fn tick(&mut self) -> Result<()> {
        Rig::tick(self)
    }

    fn cycle(&self) -> u64 {
        Rig::cycle(self)
    }

    fn random(&mut self) -> &mut Random {
        &mut self.random
    }
}

/// A design on the interpreter, from power-on, keeping the values of its ports.
pub(super) struct Interpreted {
    pub recording: Recording,
    interpreter: Interpreter,
    random: Random,
    resetting: bool,
}

impl Interpreted {
    pub fn new(design: &Design, seed: u64) -> Result<Self> {
        let (interpreter, random) = (Interpreter::new(design)?, Random::seed_from_u64(seed));
        Ok(Self { recording: Recording::unbound(design), interpreter, random, resetting: false })
    }
}

impl Pins for Interpreted {
    fn set_pieces(&mut self, name: &str, pieces: &[u32]) {
        self.interpreter.set(name, pieces);
    }

    fn pieces(&mut self, name: &str) -> Vec<u32> {
        self.interpreter.get(name)
    }

    fn raise_reset(&mut self) {
        self.resetting = true;
        self.set("reset", true);
    }

    fn tick(&mut self) -> Result<()> {
        self.recording.sample_interpreter(&mut self.interpreter);
        self.interpreter.tick();
        if std::mem::take(&mut self.resetting) {
            self.set("reset", false);
        }
        Ok(())
    }

    fn cycle(&self) -> u64 {
        self.recording.cycles() as u64
    }

    fn random(&mut self) -> &mut Random {
        &mut self.random
    }
}

/// Random bits on every input, for a design whose protocol is not known. A `reset` is high in one cycle of many.
pub(crate) fn noise_stimulus(design: &Design, cycles: usize, seed: u64) -> Result<Recording> {
    const RESET_PERIOD: usize = 500;
    let mut block = Interpreted::new(design, seed)?;
    let inputs = block.recording.inputs.ports.clone();
    for cycle in 0..cycles {
        for port in &inputs {
            if port.name != "reset" {
                let pieces: Vec<u32> = (0..port.words()).map(|_| block.random.random()).collect();
                block.set_pieces(&port.name, &pieces);
            } else if cycle % RESET_PERIOD == 0 {
                block.raise_reset();
            }
        }
        block.tick()?;
    }
    Ok(block.recording)
}
