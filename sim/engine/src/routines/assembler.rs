//! Assembles builtin.s, so that building needs no cross compiler. It knows the part of the GNU
//! assembler's syntax that the file uses.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use nearbank_circuits::isa::parse_number;

const REGISTERS: &str =
    "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";

// The major opcodes, by their names in the RISC-V manual.
const LOAD: u32 = 0x03;
const OP_IMM: u32 = 0x13;
const STORE: u32 = 0x23;
const OP: u32 = 0x33;
const LUI: u32 = 0x37;
const BRANCH: u32 = 0x63;
const JALR: u32 = 0x67;
const JAL: u32 = 0x6f;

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

/// The low `width` bits of a value that fits them as a signed number.
fn signed(value: u32, width: u32) -> Result<u32> {
    ensure!(value.wrapping_add(1 << (width - 1)) >> width == 0, "{} needs over {width} bits", value.cast_signed());
    Ok(value & ((1 << width) - 1))
}

/// `high` is `rs2` with `funct7` above it, or a constant.
fn fields(opcode: u32, rd: u32, function: u32, rs1: u32, high: u32) -> u32 {
    opcode | rd << 7 | function << 12 | rs1 << 15 | high << 20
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

    fn distance_to(&self, label: &str, width: u32) -> Result<u32> {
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
            ["ret"] => self.words.push(fields(JALR, 0, 0, 1, 0)),
            ["j", label] => {
                let by = self.distance_to(label, 21)?;
                self.words.push(JAL | by & 0xff000 | (by & 0x800) << 9 | (by & 0x7fe) << 20 | by >> 20 << 31);
            }
            [mnemonic, a, b, c] => self.words.push(self.instruction(mnemonic, register(a)?, b, c)?),
            _ => bail!("cannot assemble {words:?}"),
        }
        Ok(())
    }

    fn load_constant(&mut self, rd: u32, value: u32) {
        let (upper, lower) = (value.wrapping_add(0x800) & !0xfff, value & 0xfff);
        if upper != 0 {
            self.words.push(LUI | rd << 7 | upper);
        }
        if lower != 0 || upper == 0 {
            self.words.push(fields(OP_IMM, rd, 0, if upper == 0 { 0 } else { rd }, lower));
        }
    }

    fn instruction(&self, mnemonic: &str, a: u32, b: &str, c: &str) -> Result<u32> {
        Ok(if let Some(function) = position(ON_REGISTERS, mnemonic) {
            fields(OP, a, function, register(b)?, register(c)?)
        } else if mnemonic == "sub" {
            fields(OP, a, 0, register(b)?, 0x400 | register(c)?)
        } else if let Some(function) = position(PRODUCTS, mnemonic) {
            fields(OP, a, function, register(b)?, 0x20 | register(c)?)
        } else if let Some(function) = position(ON_CONSTANTS, mnemonic) {
            fields(OP_IMM, a, function, register(b)?, signed(self.value(c)?, 12)?)
        } else if let Some(function) = position(LOADS, mnemonic) {
            fields(LOAD, a, function, register(c)?, signed(self.value(b)?, 12)?)
        } else if let Some(function) = position(STORES, mnemonic) {
            let offset = signed(self.value(b)?, 12)?;
            fields(STORE, offset & 0x1f, function, register(c)?, offset & 0xfe0 | a)
        } else if let Some(function) = position(BRANCHES, mnemonic) {
            let by = self.distance_to(c, 13)?;
            fields(BRANCH, by & 0x1e | by >> 11 & 1, function, a, by >> 12 << 11 | by & 0x7e0 | register(b)?)
        } else {
            bail!("there is no instruction {mnemonic}")
        })
    }
}
