//! The piecewise-linear tables that the PUs' `AF` instruction reads.

use half::bf16;
use nearbank_circuits::pim::{COLUMNS, table_segment};
use nearbank_engine::Word;

/// How many BF16 steps either side of the secant's slope are tried.
const SLOPE_SEARCH: i16 = 6;

/// A function with a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// `1 / (1 + e^-x)`.
    Sigmoid,
    /// `x * sigmoid(x)`.
    Silu,
    /// GELU in its tanh form.
    Gelu,
    /// GELU with the error function.
    ExactGelu,
    /// `max(x, 0)`.
    Relu,
}

impl Activation {
    /// Every function.
    pub const ALL: &[Activation] =
        &[Activation::Sigmoid, Activation::Silu, Activation::Gelu, Activation::ExactGelu, Activation::Relu];

    fn at(self, x: f64) -> f64 {
        let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
        match self {
            Activation::Sigmoid => sigmoid(x),
            Activation::Silu => x * sigmoid(x),
            Activation::Gelu => x * sigmoid((8.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3))),
            Activation::ExactGelu => 0.5 * x * libm::erfc(-x * std::f64::consts::FRAC_1_SQRT_2),
            Activation::Relu => x.max(0.0),
        }
    }

    /// The 64 words of the table's row.
    pub fn table(self) -> Vec<Word> {
        table_of(|x| self.at(x))
    }
}

/// `cap * tanh(x / cap)`.
#[derive(Clone, Copy)]
pub(crate) struct SoftCap(pub f64);

impl SoftCap {
    /// A table's segments end at 32, so its input is `x` times this. A power of two rounds nothing.
    pub fn input_scale(self) -> f64 {
        (-self.0.log2().ceil()).exp2()
    }

    pub fn table(self) -> Vec<Word> {
        table_of(|x| self.0 * (x / self.input_scale() / self.0).tanh())
    }
}

fn table_of(function: impl Fn(f64) -> f64) -> Vec<Word> {
    let finite: Vec<u16> = (0..=u16::MAX).filter(|&x| bf16::from_bits(x).is_finite()).collect();
    let mut row = vec![Word::default(); COLUMNS];
    for inputs in finite.chunk_by(|&a, &b| table_segment(a) == table_segment(b)) {
        let points: Vec<_> = inputs.iter().map(|&x| bf16::from_bits(x).to_f64()).map(|x| (x, function(x))).collect();
        row.as_flattened_mut()[2 * table_segment(inputs[0])..][..2]
            .copy_from_slice(&fit_line(&points).map(bf16::to_bits));
    }
    row
}

/// The intercept and slope that best fit a segment's points, which run away from zero.
fn fit_line(points: &[(f64, f64)]) -> [bf16; 2] {
    let (first, last) = (points[0], points[points.len() - 1]);
    let secant = bf16::from_f64((last.1 - first.1) / (last.0 - first.0));
    // The end segments span many binades, and must be right at zero and towards infinity.
    if first.0 == 0.0 {
        return [bf16::from_f64(first.1), secant];
    }
    if last.0.abs() == bf16::MAX.to_f64() {
        return [bf16::from_f64(last.1 - secant.to_f64() * last.0), secant];
    }
    // Both coefficients have only eight bits, and a slightly worse slope often has a better intercept.
    let candidate = |step: i16| {
        let slope = bf16::from_bits(secant.to_bits().wrapping_add_signed(step));
        let offsets = points.iter().map(|(x, y)| y - slope.to_f64() * x);
        let (low, high) = (offsets.clone().fold(f64::MAX, f64::min), offsets.fold(f64::MIN, f64::max));
        let intercept = bf16::from_f64((low + high) / 2.0);
        let error = (high - intercept.to_f64()).abs().max((low - intercept.to_f64()).abs());
        slope.is_finite().then_some((error, [intercept, slope]))
    };
    let best = (-SLOPE_SEARCH..=SLOPE_SEARCH).filter_map(candidate).min_by(|a, b| a.0.total_cmp(&b.0));
    best.expect("the secant is finite").1
}
