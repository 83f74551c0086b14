//! One layer's program, saved with everything that it reads.

use std::collections::BTreeSet;

use anyhow::Result;
use nearbank_circuits::isa::{Cell, ChannelId, Channels, Instruction, Opcode, Row};
use nearbank_circuits::pim::{BANKS, COLUMNS};
use nearbank_engine::{Listing, ScriptedHost, System, Word};

use super::Placement;
use super::stage::Stage;
use crate::Operator;
use crate::operators::Home;
use crate::operators::program::{Microbatch, Program, Token};
use crate::run::readout::Readout;

/// One token's pass through one layer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SavedLayer {
    /// Its weights, KV cache, input and instructions. It ends by sending the residual stream to the host.
    pub listing: Listing,
    /// What it sent when the layer ran as part of the model: that, after a router's word if it has one.
    pub output: Vec<Word>,
}

/// The channel, bank, row and column of each cell that a layer's instruction reads.
fn cells_read(instruction: &Instruction) -> impl Iterator<Item = (ChannelId, usize, Row, usize)> {
    let (bank, row, column) = (instruction.bank.index(), Row(instruction.row.index()), instruction.column.index());
    let (banks, columns) = match instruction.opcode {
        Opcode::MacAbk => (0..BANKS, column..column + instruction.count()),
        Opcode::RdSbk => (bank..bank + 1, column..column + instruction.count()),
        Opcode::EwMul if instruction.neighbour => (bank ^ 1..(bank ^ 1) + 1, column..column + instruction.count()),
        Opcode::Af => (0..BANKS, 0..COLUMNS),
        _ => (0..0, 0..0),
    };
    let channels = Channels(instruction.channels.to_u32()).members();
    let places = channels.flat_map(move |channel| banks.clone().map(move |bank| (channel, bank)));
    places.flat_map(move |(channel, bank)| columns.clone().map(move |column| (channel, bank, row, column)))
}

/// Runs a program, returns what it sends, and leaves the device at rest.
fn run(system: &mut System, program: &Program) -> Result<Vec<Word>> {
    let mut hosts = [ScriptedHost::default()];
    system.run(&[&program.instructions], &mut hosts, None)?;
    system.settle(None)?;
    Ok(std::mem::take(&mut hosts[0].received))
}

impl Placement {
    /// Runs the legs of what `emit` gives, showing `before_leg` each program first. Returns the words that they send.
    fn run_legs(
        &self,
        system: &mut System,
        token: Token,
        emit: impl Fn(&mut Stage<'_>),
        mut before_leg: impl FnMut(&mut System, &Program),
    ) -> Result<Vec<Vec<Word>>> {
        let (mut microbatch, mut sent) = (Microbatch::new(vec![token], false), vec![]);
        loop {
            let mut stage = Stage { leg: sent.len(), ..Stage::new(self, &microbatch) };
            emit(&mut stage);
            before_leg(system, &stage.program);
            sent.push(run(system, &stage.program)?);
            match self.shapes.experts.as_ref().filter(|_| stage.program.pauses) {
                Some(experts) => microbatch.experts = Readout::new(&sent[stage.leg]).experts(experts)?,
                None => return Ok(sent),
            }
        }
    }

    /// Runs a token up to the end of a layer, on a model that has one device to itself.
    pub fn save_layer(&self, system: &mut System, token: Token, layer: usize) -> Result<SavedLayer> {
        let (frame, start, mut listing) = (self.frame(1), self.partition.first_word, Listing::default());
        let input_words = frame.workspace.start - start;
        let earlier = |stage: &mut Stage<'_>| {
            stage.prologue();
            stage.embed();
            stage.run(|task| task.layer < layer);
            if !stage.program.pauses {
                stage.program.push(Instruction::rd_host(input_words, start));
            }
        };
        self.run_legs(system, token, earlier, |_, _| ())?
            .pop()
            .into_iter()
            .flatten()
            .for_each(|word| listing.input(word));

        listing.comment(format_args!("Layer {layer}, for token {} at position {}.", token.id, token.position));
        match frame.residual.sum.home {
            Home::Buffer(sum) => listing.comment(format_args!(
                "This position's constants and, from word {sum}, the residual stream and its carry"
            )),
            Home::Dram(_) => listing.comment("The constants. The residual stream is in the banks"),
        }
        listing.push(Instruction::wr_host(input_words, start));
        let saved = |stage: &mut Stage<'_>| {
            stage.run(|task| task.layer == layer);
            if !stage.program.pauses {
                frame.residual.report(&mut stage.program, frame.workspace);
            }
        };
        let mut seen = BTreeSet::new();
        let sent = self.run_legs(system, token, saved, |system, program| {
            let cells = BTreeSet::from_iter(program.instructions.iter().flat_map(cells_read));
            for (ChannelId(channel), bank, row, column) in cells.into_iter().filter(|&cell| seen.insert(cell)) {
                let cell = Cell::new(bank, row, column);
                let word = system.cells(0, channel).read(cell);
                if word != Word::default() {
                    listing.store(channel, cell, word);
                }
            }
            write_out(program, &mut listing);
        })?;
        Ok(SavedLayer { listing, output: sent.concat() })
    }
}

/// Adds a program's instructions, under their operators' names.
fn write_out(program: &Program, listing: &mut Listing) {
    if let [experts] = &program.microbatch.experts[..] {
        listing.comment(format_args!("The router has chosen the experts {experts:?}, whose rows the rest names"));
    }
    let mut heading: Option<Option<Operator>> = None;
    for (&instruction, label) in program.instructions.iter().zip(&program.labels) {
        let operator = label.layer.map(|_| label.operator);
        if heading.replace(operator) != Some(operator) {
            listing.comment(operator.map_or("The new residual stream", Operator::name));
        }
        listing.push(instruction);
    }
}
