//! The BF16 values of a data directive.

use std::fmt;

use anyhow::{Context, Result, ensure};
use nearbank_circuits::float::LANES;

use crate::Word;
use crate::text::quoted;

const INFINITY: u16 = 0x7f80;

/// Rounds to nearest even, once.
fn to_bf16(number: f64) -> u16 {
    // An FP32 that is cut towards zero and made odd when inexact keeps all that the rounding needs.
    let near = number as f32;
    let cut = near.to_bits() - u32::from(f64::from(near).abs() > number.abs());
    let odd = cut | u32::from(f64::from(near) != number);
    ((odd + 0x7fff + (odd >> 16 & 1)) >> 16) as u16
}

fn parse_value(text: &str) -> Option<u16> {
    if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return u16::from_str_radix(digits, 16).ok();
    }
    let value = to_bf16(text.parse().ok()?);
    let overflows = value & 0x7fff == INFINITY && text.contains(|c: char| c.is_ascii_digit());
    (!overflows).then_some(value)
}

/// Whole words, `most` of them at most. `N*value` repeats a value.
pub(super) fn parse_words<'a>(texts: impl Iterator<Item = &'a str>, most: usize) -> Result<Vec<Word>> {
    let mut values = Vec::with_capacity(LANES);
    for text in texts {
        let parsed = match text.split_once('*') {
            Some((times, value)) => times.parse().ok().zip(parse_value(value)),
            None => parse_value(text).map(|value| (1usize, value)),
        };
        let (times, value) = parsed.with_context(|| {
            format!("{} is not a BF16; write a decimal such as -1.5, bits such as 0xbfc0, or 4*1.5", quoted(text))
        })?;
        ensure!(times <= most * LANES - values.len(), "there are more values than the {most} words that fit here");
        values.extend(std::iter::repeat_n(value, times));
    }
    let (words, rest) = values.as_chunks();
    ensure!(rest.is_empty() && !words.is_empty(), "a word needs {LANES} values, and the line has {}", values.len());
    Ok(words.to_vec())
}

/// Ends a line with a word's bits.
pub(super) fn write_word(out: &mut fmt::Formatter<'_>, word: &Word) -> fmt::Result {
    for run in word.chunk_by(|a, b| a == b) {
        match run.len() {
            1 => write!(out, " {:#06x}", run[0]),
            times => write!(out, " {times}*{:#06x}", run[0]),
        }?;
    }
    writeln!(out)
}
