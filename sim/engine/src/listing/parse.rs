//! Reads a listing.

use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use nearbank_circuits::isa::{Cell, Instruction, Opcode, parse_number};
use nearbank_circuits::pim::{BANKS, COLUMNS, ROWS};
use nearbank_circuits::pnm::{BUFFER_WORDS, PORTS};

use super::Listing;
use super::values::parse_words;
use crate::Routines;

fn without_comment(line: &str) -> &str {
    let code = line.split(['#', ';']).next().unwrap_or_default();
    code.split_once("//").map_or(code, |(code, _)| code)
}

fn is_separator(c: char) -> bool {
    c == ',' || c.is_whitespace()
}

/// `argument=576` gives `inverse_root` a subnormal, which is never what was meant.
fn check_argument(instruction: &Instruction, code: &str) -> Result<()> {
    let argument = instruction.channels.to_u32();
    let takes_fp32 = instruction.opcode == Opcode::Riscv && 4 * instruction.row.to_u32() == Routines::INVERSE_ROOT;
    let is_decimal = || {
        let words = code.split(|c| is_separator(c) || c == '=').filter(|word| !word.is_empty());
        words
            .skip_while(|word| !word.eq_ignore_ascii_case("argument"))
            .nth(1)
            .is_some_and(|word| word.parse::<u32>().is_ok())
    };
    ensure!(
        !(takes_fp32 && f32::from_bits(argument).is_subnormal() && is_decimal()),
        "inverse_root takes an FP32; write argument={argument}.0"
    );
    Ok(())
}

impl Listing {
    /// Assembles a text whose `RISCV` instructions may name any of `routines`. Comments are dropped.
    /// An error gives the line and the cause.
    pub fn parse(text: &str, routines: &Routines) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let lines = text.lines().flat_map(|line| line.split('\r'));
        let mut listing = Self::default();
        for (number, line) in (1..).zip(lines) {
            let code = without_comment(line).trim_matches(is_separator);
            if code.starts_with('.') {
                listing.add_data(code).with_context(|| format!("line {number}"))?;
            } else if !code.is_empty() {
                listing.add_instruction(code, routines).with_context(|| format!("line {number}"))?;
                listing.lines.push(number);
            }
        }
        Ok(listing)
    }

    fn add_instruction(&mut self, code: &str, routines: &Routines) -> Result<()> {
        let instruction = Instruction::parse(code, routines.symbols())?;
        check_argument(&instruction, code)?;
        self.push(instruction);
        Ok(())
    }

    fn add_data(&mut self, code: &str) -> Result<()> {
        let mut words = code.split(is_separator).filter(|word| !word.is_empty());
        let directive = words.next().unwrap_or_default();
        if directive.eq_ignore_ascii_case(".input") {
            self.input.extend(parse_words(words, BUFFER_WORDS)?);
        } else if directive.eq_ignore_ascii_case(".bank") {
            let mut place = |name: &str, limit: usize| {
                let number = words.next().and_then(parse_number).map(|number| number as usize);
                number.filter(|&number| number < limit).with_context(|| {
                    format!("`.bank channel bank row column values` needs a {name} from 0 to {}", limit - 1)
                })
            };
            let (channel, bank) = (place("channel", PORTS)?, place("bank", BANKS)?);
            let (row, first) = (place("row", ROWS)?, place("column", COLUMNS)?);
            for (column, word) in (first..).zip(parse_words(words, COLUMNS - first)?) {
                self.store(channel, Cell { bank, row, column }, word);
            }
        } else {
            let shown: String = directive.chars().take(40).collect();
            bail!("there is no directive {shown:?}; choose from .bank, .input");
        }
        Ok(())
    }
}

/// With the built-in routines.
impl FromStr for Listing {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, &Routines::default())
    }
}
