//! A program with its data, as assembly text. docs/isa.md gives the syntax.

mod parse;
#[cfg(test)]
mod tests;
mod values;

use std::fmt;

use anyhow::{Context, Error, Result, bail, ensure};
use nearbank_circuits::isa::{Cell, Instruction, Opcode};
use nearbank_circuits::pim::{BANKS, COLUMNS};

use crate::system::Halt;
use crate::{Machine, Observer, Routines, ScriptedHost, System, Word, reborrow};
use values::write_word;

/// Instructions, the bank contents that they start from, and the words that the host sends them.
///
/// `Display` writes the assembly and [`Listing::parse`] reads it back, exact to the bit. Two listings
/// are equal if they differ only in their comments.
///
/// ```
/// use nearbank_circuits::{device::DeviceSize, pim::Timing};
/// use nearbank_engine::{Listing, Machine, MachineOptions};
///
/// let listing: Listing = ".input 16*1.5 \n WR_HOST 1 0 \n ACC 1 0 0 \n RD_HOST 1 0".parse()?;
/// let options = MachineOptions::new(DeviceSize::default(), Timing::gddr6(250.0).unwrap());
/// let run = listing.run(&mut Machine::new(&options)?, None)?;
/// assert_eq!(run.output, [[0x4040; 16]]);
/// # anyhow::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Listing {
    instructions: Vec<Instruction>,
    stores: Vec<(usize, Cell, Word)>,
    input: Vec<Word>,
    /// Each with the index of the instruction that follows it.
    comments: Vec<(usize, String)>,
    /// The line of each instruction that came from a text.
    lines: Vec<usize>,
}

/// What running a [`Listing`] gave.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Execution {
    /// From the first instruction at the device's port to the end of all work.
    pub cycles: u64,
    /// When each instruction started, counted from the same cycle.
    pub starts: Vec<u64>,
    /// The words of the `RD_HOST` instructions.
    pub output: Vec<Word>,
}

impl Listing {
    /// Appends an instruction.
    pub fn push(&mut self, instruction: Instruction) {
        self.instructions.push(instruction);
    }

    /// Puts a comment, of any number of lines, before the next instruction.
    pub fn comment(&mut self, text: impl fmt::Display) {
        self.comments.push((self.instructions.len(), text.to_string()));
    }

    /// Gives a cell its contents before the program starts. Of two for one cell, the later counts.
    pub fn store(&mut self, channel: usize, cell: Cell, word: Word) {
        self.stores.push((channel, cell, word));
    }

    /// Appends a word for `WR_HOST`.
    pub fn input(&mut self, word: Word) {
        self.input.push(word);
    }

    /// The program.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// What was given to [`Self::store`], in order.
    pub fn stores(&self) -> &[(usize, Cell, Word)] {
        &self.stores
    }

    /// The words for `WR_HOST`.
    pub fn inputs(&self) -> &[Word] {
        &self.input
    }

    /// Loads the cells, runs the program and waits for all of its work. An error names the line, if
    /// the listing came from a text.
    pub fn run(&self, machine: &mut Machine, observer: Option<&mut dyn Observer>) -> Result<Execution> {
        Ok(Self::run_together(std::slice::from_ref(self), machine.system(), observer)?.remove(0))
    }

    /// The same for a listing on each of a system's devices. All count from the same cycle, and to the end of all work.
    pub fn run_together(
        listings: &[Self],
        system: &mut System,
        mut observer: Option<&mut dyn Observer>,
    ) -> Result<Vec<Execution>> {
        ensure!(
            listings.len() == system.devices(),
            "{} devices cannot run {} listings",
            system.devices(),
            listings.len()
        );
        for (device, listing) in listings.iter().enumerate() {
            let loaded = listing.check_input().and_then(|()| listing.load_cells(system, device));
            if listings.len() == 1 { loaded? } else { loaded.with_context(|| format!("device {device}"))? }
        }
        let programs = Vec::from_iter(listings.iter().map(Self::instructions));
        system.prepare(&programs, reborrow(&mut observer))?;
        let start = system.cycle();
        let host =
            |listing: &Self| ScriptedHost { outgoing: listing.input.iter().copied().collect(), received: vec![] };
        let mut hosts = Vec::from_iter(listings.iter().map(host));
        let line_of = |halt: &Halt| listings[halt.device.unwrap_or(0)].lines.get(halt.index);
        let at_line = |error: Error| match error.downcast_ref().and_then(line_of) {
            Some(line) => error.context(format!("line {line}")),
            None => error,
        };
        let starts = system.run(&programs, &mut hosts, reborrow(&mut observer)).map_err(at_line)?;
        let cycles = system.settle(observer)? - start;
        let execution = |(starts, host): (Vec<u64>, ScriptedHost)| Execution {
            cycles,
            starts: starts.into_iter().map(|cycle| cycle - start).collect(),
            output: host.received,
        };
        Ok(starts.into_iter().zip(hosts).map(execution).collect())
    }

    fn check_input(&self) -> Result<()> {
        let (given, mut wanted) = (self.input.len(), 0);
        for (index, instruction) in self.instructions.iter().enumerate() {
            wanted += if instruction.opcode == Opcode::WrHost { instruction.count() } else { 0 };
            if wanted > given {
                let place = self.lines.get(index).map_or(format!("instruction {index}"), |line| format!("line {line}"));
                bail!("{place}: WR_HOST has taken {wanted} words by here, and .input gives {given}");
            }
        }
        ensure!(wanted == given, ".input gives {given} words, and WR_HOST takes only {wanted}");
        Ok(())
    }

    fn load_cells(&self, system: &mut System, device: usize) -> Result<()> {
        let channels = system.size().channels();
        for (channel, cell, word) in &self.stores {
            ensure!(*channel < channels, ".bank names channel {channel}, and the device's last is {}", channels - 1);
            ensure!(
                cell.bank < BANKS && cell.row < system.size().rows() && cell.column < COLUMNS,
                "there is no {cell:?}"
            );
            system.cells(device, *channel).write(*cell, word);
        }
        Ok(())
    }
}

impl PartialEq for Listing {
    fn eq(&self, other: &Self) -> bool {
        (&self.instructions, &self.stores, &self.input) == (&other.instructions, &other.stores, &other.input)
    }
}

/// The instructions come first, where an editor opens.
impl fmt::Display for Listing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (routines, mut comments) = (Routines::default(), self.comments.iter().peekable());
        for index in 0..=self.instructions.len() {
            while let Some((_, text)) = comments.next_if(|comment| comment.0 == index) {
                text.split(['\n', '\r']).try_for_each(|line| writeln!(out, "{}", format!("# {line}").trim_end()))?;
            }
            if let Some(instruction) = self.instructions.get(index) {
                writeln!(out, "{}", instruction.to_text(routines.symbols()))?;
            }
        }
        for word in &self.input {
            out.write_str(".input")?;
            write_word(out, word)?;
        }
        for (channel, Cell { bank, row, column }, word) in &self.stores {
            write!(out, ".bank {channel} {bank} {row} {column} ")?;
            write_word(out, word)?;
        }
        Ok(())
    }
}
