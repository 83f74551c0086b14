//! The rules that a legal instruction keeps. A device enforces the same ones with a circuit of its own.

use std::fmt;

use super::form::{Field, Form};
use super::{Fault, Instruction, Opcode};
use crate::float::Arithmetic;
use crate::pim::{COLUMNS, REGISTERS};
use crate::pnm::BUFFER_WORDS;
use crate::prelude::*;

/// Why some text, operands or bits are not an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IsaError {
    fault: Fault,
    message: String,
}

impl IsaError {
    pub(super) fn new(message: String) -> Self {
        Self { fault: Fault::Operation, message }
    }

    /// For an error from [`Instruction::check`], what a device would report.
    pub fn fault(&self) -> Fault {
        self.fault
    }
}

impl fmt::Display for IsaError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for IsaError {}

fn refuse_if(broken: bool, fault: Fault, message: impl FnOnce() -> String) -> Result<(), IsaError> {
    if broken { Err(IsaError { fault, message: message() }) } else { Ok(()) }
}

fn check_run(what: &str, first: usize, length: usize, limit: usize, fault: Fault) -> Result<(), IsaError> {
    refuse_if(first + length > limit, fault, || {
        format!("{what} {first} to {} run past the last, {}", first + length - 1, limit - 1)
    })
}

impl Instruction {
    /// Refuses what would stop the first of 32 devices of 32 channels, a routine's own faults apart.
    pub fn check(&self) -> Result<(), IsaError> {
        let (form, count, mask) = (Form::of(self.opcode), self.count(), self.channels.to_u32());
        let (on_channels, has_target) = (form.has(Field::Channels), form.has(Field::Target));
        let subtracts = self.opcode == Opcode::Red && self.arithmetic == Arithmetic::Subtract;
        refuse_if(subtracts, Fault::Operation, || "RED cannot subtract".into())?;
        refuse_if(on_channels && has_target && !self.spread, Fault::Operation, || {
            "channels cannot share the word that they write".into()
        })?;
        refuse_if(!form.has(Field::Count) && count > 1, Fault::Operation, || "WR_ABK moves one word".into())?;
        refuse_if(on_channels && mask == 0, Fault::Channel, || "the mask names no channel".into())?;
        let reaches_nobody = form.has(Field::Devices) && !self.register.any();
        refuse_if(reaches_nobody, Fault::Device, || "the broadcast reaches no device".into())?;

        if form.has(Field::Column) {
            check_run("columns", self.column.index(), count, COLUMNS, Fault::Column)?;
        }
        if form.has(Field::Slot) || form.has(Field::By) && !self.neighbour {
            check_run("Global Buffer words", self.slot.index(), count, COLUMNS, Fault::Slot)?;
        } else if form.has(Field::Lane) {
            check_run("lanes", self.slot.index(), 1, LANES, Fault::Slot)?;
        }
        if matches!(self.opcode, Opcode::Af | Opcode::WrBias | Opcode::RdMac) {
            check_run("registers", self.register.index(), count, REGISTERS, Fault::Register)?;
        }

        let distance = self.target.index().abs_diff(self.source.index());
        let on_slices = matches!(self.opcode, Opcode::Exp | Opcode::Red | Opcode::Acc);
        refuse_if(on_slices && (1..count).contains(&distance), Fault::Overlap, || {
            "source and target must be the same words or have none in common".into()
        })?;
        let reach = if on_channels && self.spread { (mask.ilog2() - mask.trailing_zeros()) as usize } else { 0 };
        let length = (count - 1) * if on_channels { self.stride.index() } else { 1 } + reach + 1;
        [Field::Source, Field::Target].into_iter().filter(|&field| form.has(field)).try_for_each(|field| {
            check_run("Shared Buffer words", field.get(self) as usize, length, BUFFER_WORDS, Fault::BufferWord)
        })
    }
}
