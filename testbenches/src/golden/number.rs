//! The number rules of docs/numbers.md, on BF16 bit patterns.

use nearbank_circuits::float::Arithmetic;
use nearbank_engine::Word;
use rustc_apfloat::ieee::{BFloat, Double, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};

pub const SIGN: u16 = 0x8000;
pub const ONE: u16 = 0x3f80;
pub const INFINITY: u16 = 0x7f80;
pub const NAN: u16 = 0x7fc0;
pub const BIAS: i32 = 127;
/// `2^-126`.
pub const LEAST_NORMAL: f64 = f32::MIN_POSITIVE as f64;

/// The number that a pattern stands for. A subnormal is a zero of its sign.
pub fn value(x: u16) -> f64 {
    let flushed = if x & INFINITY == 0 { x & SIGN } else { x };
    f32::from_bits(u32::from(flushed) << 16).into()
}

/// The unbiased exponent.
pub fn exponent(x: u16) -> i32 {
    i32::from((x & INFINITY) >> 7) - BIAS
}

/// A result before rounding.
#[derive(Clone, Copy)]
pub struct Exact(Quad);

impl Exact {
    pub fn of(x: f64) -> Self {
        Self(Double::from_bits(x.to_bits().into()).convert(&mut false).value)
    }

    /// `units * 2^unit_exponent`.
    pub fn scaled(units: i128, unit_exponent: i32) -> Self {
        Self(Quad::from_i128(units).value.scalbn(unit_exponent))
    }

    fn rounded<F: Float>(self) -> u128
    where
        Quad: FloatConvert<F>,
    {
        if self.0.is_nan() {
            return F::NAN.to_bits();
        }
        let flushed = if self.0.abs() < Self::of(LEAST_NORMAL).0 { Quad::ZERO.copy_sign(self.0) } else { self.0 };
        flushed.convert(&mut false).value.to_bits()
    }

    pub fn to_bf16(self) -> u16 {
        self.rounded::<BFloat>() as u16
    }

    pub fn to_fp32(self) -> u32 {
        self.rounded::<Single>() as u32
    }
}

/// Terms that were cut to a common unit and then added exactly.
#[derive(Clone, Copy, Debug)]
pub struct CutSum {
    pub units: i128,
    pub unit_exponent: i32,
    /// The sum of the terms that are infinite or NaN; zero if there are none.
    pub special: f64,
}

impl CutSum {
    /// Cuts each `(value, exponent)` towards zero, `kept_bits` below the greatest exponent of a non-zero term.
    pub fn of(terms: &[(f64, i32)], kept_bits: i32) -> Self {
        let ordinary = terms.iter().filter(|(term, _)| term.is_normal());
        let unit_exponent = ordinary.clone().map(|&(_, exponent)| exponent).max().unwrap_or(-2 * BIAS) - kept_bits;
        let per_unit = 2f64.powi(-unit_exponent);
        Self {
            units: ordinary.map(|(term, _)| (term * per_unit).trunc() as i64).sum::<i64>().into(),
            unit_exponent,
            special: terms.iter().map(|&(term, _)| term).filter(|term| !term.is_finite()).sum(),
        }
    }

    pub fn exact(self) -> Exact {
        if self.special == 0.0 { Exact::scaled(self.units, self.unit_exponent) } else { Exact::of(self.special) }
    }
}

fn max(a: u16, b: u16) -> u16 {
    match [a, b].map(value) {
        [a, b] if a.is_nan() || b.is_nan() => NAN,
        [a, b] => Exact::of(std::cmp::max_by(a, b, f64::total_cmp)).to_bf16(),
    }
}

/// `ACC`. Rounding to float64 first is harmless, as it has more than twice BF16's bits plus two.
pub fn combine(a: &Word, b: &Word, arithmetic: Arithmetic) -> Word {
    std::array::from_fn(|lane| match arithmetic {
        Arithmetic::Add => Exact::of(value(a[lane]) + value(b[lane])).to_bf16(),
        Arithmetic::Subtract => Exact::of(value(a[lane]) - value(b[lane])).to_bf16(),
        Arithmetic::Max => max(a[lane], b[lane]),
        other => unimplemented!("{other:?} has no golden model"),
    })
}

/// `EW_MUL`.
pub fn multiply(a: &Word, b: &Word) -> Word {
    std::array::from_fn(|lane| Exact::of(value(a[lane]) * value(b[lane])).to_bf16())
}

/// `RED`.
pub fn reduce(word: &Word, take_max: bool, fill: bool) -> Word {
    let answer = match take_max {
        true => word.iter().copied().fold(SIGN | INFINITY, max),
        false => CutSum::of(&word.map(|x| (value(x), exponent(x))), 23).exact().to_bf16(),
    };
    std::array::from_fn(|lane| if fill || lane == 0 { answer } else { 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_round_to_even() {
        let rounded = [257, 259, 513, 515].map(|units| Exact::scaled(units, -8).to_bf16());
        assert_eq!(rounded, [ONE, ONE + 2, 0x4000, 0x4001]);
    }

    #[test]
    fn underflow_is_judged_before_rounding() {
        assert_eq!(Exact::of(-LEAST_NORMAL * (1.0 - 1e-9)).to_bf16(), SIGN);
        assert_eq!(Exact::of(LEAST_NORMAL).to_fp32(), 0x0080_0000);
    }

    #[test]
    fn every_nan_is_the_quiet_one() {
        assert_eq!((Exact::of(-f64::NAN).to_bf16(), Exact::of(-f64::NAN).to_fp32()), (NAN, 0x7fc0_0000));
    }

    #[test]
    fn the_maximum_ranks_zeros_and_keeps_nan() {
        assert_eq!([max(SIGN, 0), max(1, SIGN), max(SIGN | 1, SIGN), max(0xffff, INFINITY)], [0, 0, SIGN, NAN]);
    }
}
