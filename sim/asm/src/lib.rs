//! The code that the RISC-V cores run. docs/riscv.md describes it.
//!
//! [`Routines`] come from `builtin.s` and `choose.s`, which `assembler` turns into words by [`rv32`], or from an ELF file. This crate
//! uses only `nearbank-spec`: it has no circuit and simulates nothing.

mod assembler;
mod elf_file;
pub mod rv32;
mod tables;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use nearbank_spec::{BUILT_IN_BYTES, LOCAL_BYTES};

use assembler::Assembly;

/// What every core's memory is loaded with, and the names of the routines in it.
///
/// The default holds the built-in routines. The first two take, for call `i` of `count`, the FP32 `x` whose high
/// half is lane 0 of word `source + i` and whose low half is lane 0 of word `source + count + i`. They
/// fill word `target + i` with a correctly rounded BF16.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Routines {
    /// By byte address.
    words: BTreeMap<u32, u32>,
    symbols: Vec<(String, u32)>,
}

static BUILT_IN: LazyLock<Routines> = LazyLock::new(|| {
    let assembly = Assembly::of(include_str!("builtin.s")).expect("the built-in routines assemble");
    let symbols = ["reciprocal", "inverse_root"].map(|name| (name.to_owned(), assembly.symbols[name]));
    let mut routines = Routines { words: (0..).step_by(4).zip(assembly.words).collect(), symbols: symbols.into() };
    for (name, table) in tables::all() {
        let address = assembly.symbols[name];
        assert!(routines.words.range(address..).next().is_none(), "{name} overlaps what comes before it");
        routines.write(address, &table);
    }
    let choose = Assembly::of(include_str!("choose.s")).expect("the built-in routines assemble");
    assert!(routines.words.range(Routines::CHOOSE..).next().is_none(), "choose overlaps what comes before it");
    routines.words.extend((Routines::CHOOSE..).step_by(4).zip(choose.words));
    routines.symbols.push(("choose".into(), Routines::CHOOSE));
    routines
});

impl Default for Routines {
    fn default() -> Self {
        BUILT_IN.clone()
    }
}

impl Routines {
    /// The address of the routine for `1 / x`.
    pub const RECIPROCAL: u32 = 0;
    /// The address of the routine for `sqrt(argument / x)`, the argument being an FP32.
    pub const INVERSE_ROOT: u32 = 0x100;
    /// The address of the routine that finds the highest of some FP32 values.
    pub const CHOOSE: u32 = 0x1800;
    /// The most values that it can choose from.
    pub const MAX_CANDIDATES: usize = 1024;
    /// The most that it can choose.
    pub const MAX_CHOSEN: usize = 16;
    /// The addresses below this one are kept for built-in routines.
    pub const FIRST_FREE: u32 = BUILT_IN_BYTES;

    /// The argument of [`Routines::CHOOSE`] for so many of the values in so many words.
    pub fn choose_argument(chosen: usize, words: usize) -> u32 {
        (chosen << 16 | words) as u32
    }

    /// Adds code or data at an address of [`Routines::FIRST_FREE`] or more. It replaces what was there.
    pub fn add(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        Self::check_room(address.into(), bytes.len() as u64)?;
        self.write(address, bytes);
        Ok(())
    }

    /// Each named routine with its address.
    pub fn symbols(&self) -> &[(String, u32)] {
        &self.symbols
    }

    /// Each four bytes to load, as `(address, bytes)`.
    pub fn words(&self) -> impl Iterator<Item = (u32, u32)> {
        self.words.iter().map(|(&address, &word)| (address, word))
    }

    fn check_room(address: u64, length: u64) -> Result<()> {
        ensure!(
            address >= u64::from(Self::FIRST_FREE) && address.saturating_add(length) <= u64::from(LOCAL_BYTES),
            "{length} bytes at {address:#x} do not lie between {:#x} and {LOCAL_BYTES:#x}",
            Self::FIRST_FREE
        );
        Ok(())
    }

    fn write(&mut self, address: u32, bytes: &[u8]) {
        for (address, &byte) in (address..).zip(bytes) {
            let (word, shift) = (self.words.entry(address & !3).or_default(), 8 * (address % 4));
            *word = *word & !(0xff << shift) | u32::from(byte) << shift;
        }
    }
}
