//! A PU's accumulator register, as the list of its beats.

use nearbank_circuits::pim::{Format, MAX_BEATS};
use nearbank_engine::Word;

use super::number::{BIAS, CutSum, ONE, exponent, value};

/// How far below its greatest exponent a beat keeps bits.
const KEPT_BITS: i32 = 22;
/// The exponent of bin 0's unit.
const LEAST_UNIT: i32 = -2 * BIAS - KEPT_BITS;
const BIN_BITS: i32 = 16;
const BINS_KEPT: i32 = 3;

fn product(a: u16, b: u16) -> (f64, i32) {
    (value(a) * value(b), exponent(a) + exponent(b))
}

fn bin(beat: &CutSum) -> i32 {
    (beat.unit_exponent - LEAST_UNIT) / BIN_BITS
}

/// Which of an activation table's 512 segments serves `x`.
fn segment(x: u16) -> usize {
    let within_sign = match value(x).abs() {
        magnitude if magnitude < 2f64.powi(-11) => 0,
        magnitude if magnitude < 32.0 => {
            let sixteenths = (magnitude / 2f64.powi(exponent(x)) - 1.0) * 16.0;
            16 * (exponent(x) + 11) as usize + sixteenths as usize
        }
        _ => 255,
    };
    within_sign + if value(x).is_sign_negative() { 256 } else { 0 }
}

/// The default is a register just after a fresh start.
#[derive(Clone, Debug, Default)]
pub struct Register {
    beats: Vec<CutSum>,
}

impl Register {
    fn add(&mut self, products: &[(f64, i32)]) {
        assert!(self.beats.len() < MAX_BEATS, "the traffic gave a register more than {MAX_BEATS} beats");
        self.beats.push(CutSum::of(products, KEPT_BITS));
    }

    pub fn mac(&mut self, a: &Word, b: &Word) {
        self.add(&std::array::from_fn::<_, 16, _>(|lane| product(a[lane], b[lane])));
    }

    pub fn load(&mut self, bias: u16) {
        self.add(&[product(bias, ONE)]);
    }

    /// Returns which word of the table it needed.
    pub fn activate(&mut self, table_word: impl FnOnce(usize) -> Word) -> usize {
        let x = self.read(Format::Rounded);
        let (column, pair) = (segment(x) / 8, segment(x) % 8);
        let word = table_word(column);
        let (intercept, slope) = (word[2 * pair], word[2 * pair + 1]);
        let cancelled = value(x) == 0.0 || (value(slope) == 0.0 && value(x).is_infinite());
        self.beats.clear();
        self.add(&[product(intercept, ONE), if cancelled { product(0, 0) } else { product(slope, x) }]);
        column
    }

    pub fn read(&self, format: Format) -> u16 {
        let greatest_bin = self.beats.iter().map(bin).max().unwrap_or(0);
        let unit_exponent = LEAST_UNIT + BIN_BITS * greatest_bin;
        let rounded_down = |beat: &CutSum| match beat.unit_exponent - unit_exponent {
            shift @ 0.. => beat.units << shift,
            shift => beat.units >> -shift,
        };
        let units = self.beats.iter().filter(|beat| bin(beat) > greatest_bin - BINS_KEPT).map(rounded_down).sum();
        let total = CutSum { units, unit_exponent, special: self.beats.iter().map(|beat| beat.special).sum() }.exact();
        match format {
            Format::Rounded => total.to_bf16(),
            Format::High => (total.to_fp32() >> 16) as u16,
            Format::Low => total.to_fp32() as u16,
            other => unimplemented!("{other:?} has no golden model"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_agree_with_the_function_that_tables_are_built_with() {
        for x in 0..=u16::MAX {
            assert_eq!(segment(x), nearbank_circuits::pim::table_segment(x), "{x:04x}");
        }
    }
}
