//! Assembles the built-in routines, so that building needs no cross compiler. It knows the part of the GNU
//! assembler's syntax that their files use.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use nearbank_spec::isa::parse_number;

use crate::rv32::{LOAD, LUI, OP_IMM, RETURN, branch, jump, on_registers, store, with_constant, with_upper};

const REGISTERS: &str =
    "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";

// Each major opcode's mnemonics, in the order of `funct3`.
const ON_REGISTERS: &str = "add sll slt sltu xor srl or and";
const ON_CONSTANTS: &str = "addi slli slti sltiu xori srli ori andi";
const PRODUCTS: &str = "mul mulh mulhsu mulhu div divu rem remu";
const LOADS: &str = "lb lh lw - lbu lhu";
const STORES: &str = "sb sh sw";
const BRANCHES: &str = "beq bne - - blt bge bltu bgeu";

fn position(names: &str, name: &str) -> Option<u32> {
    names.split(' ').position(|known| known == name).map(|index| index as u32)
}

fn register(name: &str) -> Result<u32> {
    position(REGISTERS, name).with_context(|| format!("there is no register {name}"))
}

/// A value that fits `width` bits as a signed number.
fn signed(value: u32, width: u32) -> Result<i32> {
    ensure!(value.wrapping_add(1 << (width - 1)) >> width == 0, "{} needs over {width} bits", value.cast_signed());
    Ok(value.cast_signed())
}

/// Code for address 0, with its labels and constants.
#[derive(Default)]
pub(super) struct Assembly<'a> {
    pub words: Vec<u32>,
    pub symbols: HashMap<&'a str, u32>,
    /// The first pass is over.
    knows_labels: bool,
}

impl<'a> Assembly<'a> {
    pub fn of(source: &'a str) -> Result<Self> {
        let mut assembly = Self::default();
        for knows_labels in [false, true] {
            (assembly.words, assembly.knows_labels) = (vec![], knows_labels);
            for (number, line) in (1..).zip(source.lines()) {
                let code = line.split('#').next().unwrap_or_default();
                let words: Vec<_> = code.split([' ', ',', '(', ')']).filter(|word| !word.is_empty()).collect();
                assembly.line(&words).with_context(|| format!("line {number}"))?;
            }
        }
        Ok(assembly)
    }

    fn here(&self) -> u32 {
        4 * self.words.len() as u32
    }

    fn value(&self, text: &str) -> Result<u32> {
        let number =
            text.strip_prefix('-').map_or_else(|| parse_number(text), |rest| parse_number(rest).map(u32::wrapping_neg));
        number.or(self.symbols.get(text).copied()).with_context(|| format!("{text} is not defined"))
    }

    fn distance_to(&self, label: &str, width: u32) -> Result<i32> {
        if self.knows_labels { signed(self.value(label)?.wrapping_sub(self.here()), width) } else { Ok(0) }
    }

    fn line(&mut self, words: &[&'a str]) -> Result<()> {
        match *words {
            [] => {}
            [label] if label.ends_with(':') => drop(self.symbols.insert(label.trim_end_matches(':'), self.here())),
            [".equ", name, value] => drop(self.symbols.insert(name, self.value(value)?)),
            [".org", address] => {
                ensure!(self.here() <= self.value(address)?, "the code has passed {address}");
                self.words.resize(self.value(address)? as usize / 4, 0);
            }
            ["li", rd, value] => self.load_constant(register(rd)?, self.value(value)?),
            ["mv", rd, rs] => self.line(&["addi", rd, rs, "0"])?,
            ["ret"] => self.words.push(RETURN),
            ["j", label] => self.words.push(jump(0, self.distance_to(label, 21)?)),
            [mnemonic, a, b, c] => self.words.push(self.instruction(mnemonic, register(a)?, b, c)?),
            _ => bail!("cannot assemble {words:?}"),
        }
        Ok(())
    }

    fn load_constant(&mut self, rd: u32, value: u32) {
        let (upper, lower) = (value.wrapping_add(0x800) & !0xfff, value & 0xfff);
        if upper != 0 {
            self.words.push(with_upper(LUI, rd, upper));
        }
        if lower != 0 || upper == 0 {
            self.words.push(with_constant(OP_IMM, 0, rd, if upper == 0 { 0 } else { rd }, lower.cast_signed()));
        }
    }

    fn instruction(&self, mnemonic: &str, a: u32, b: &str, c: &str) -> Result<u32> {
        Ok(if let Some(function) = position(ON_REGISTERS, mnemonic) {
            on_registers(0, function, a, register(b)?, register(c)?)
        } else if mnemonic == "sub" {
            on_registers(0x20, 0, a, register(b)?, register(c)?)
        } else if mnemonic == "srai" {
            with_constant(OP_IMM, 5, a, register(b)?, 0x400 | signed(self.value(c)?, 6)?)
        } else if let Some(function) = position(PRODUCTS, mnemonic) {
            on_registers(1, function, a, register(b)?, register(c)?)
        } else if let Some(function) = position(ON_CONSTANTS, mnemonic) {
            with_constant(OP_IMM, function, a, register(b)?, signed(self.value(c)?, 12)?)
        } else if let Some(function) = position(LOADS, mnemonic) {
            with_constant(LOAD, function, a, register(c)?, signed(self.value(b)?, 12)?)
        } else if let Some(function) = position(STORES, mnemonic) {
            store(function, a, register(c)?, signed(self.value(b)?, 12)?)
        } else if let Some(function) = position(BRANCHES, mnemonic) {
            branch(function, a, register(b)?, self.distance_to(c, 13)?)
        } else {
            bail!("there is no instruction {mnemonic}")
        })
    }
}
