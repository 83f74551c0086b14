//! A view of stored values as rows of BF16.

use std::fmt;

use half::{bf16, f16};

/// How a value is stored, always little-endian.
#[derive(Clone, Copy, Debug)]
pub(super) enum Format {
    Bf16,
    F16,
    F32,
}

/// Where a weight's outputs lie among those of a tensor that may hold others: from `first` on, in runs that are a
/// `period` apart.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outputs {
    pub first: usize,
    pub run: usize,
    pub period: usize,
}

impl Outputs {
    pub fn from(first: usize) -> Self {
        Self { first, run: 1, period: 1 }
    }

    fn place(self, output: usize) -> usize {
        self.first + output / self.run * self.period + output % self.run
    }
}

/// Where values lie among those stored.
#[derive(Clone, Copy, Debug)]
pub(super) enum Layout {
    /// Its columns are the outputs.
    Vector(Outputs),
    /// Its rows are.
    Matrix { outputs: Outputs, output_step: usize, input_step: usize },
}

impl Layout {
    pub fn row_major(columns: usize) -> Self {
        Self::Matrix { outputs: Outputs::from(0), output_step: columns, input_step: 1 }
    }
}

/// A matrix of `[outputs, inputs]`, as in PyTorch. A norm vector is one row.
#[derive(Clone, Copy)]
pub struct Tensor<'a> {
    bytes: &'a [u8],
    format: Format,
    layout: Layout,
    rows: usize,
    columns: usize,
}

impl<'a> Tensor<'a> {
    pub(super) fn new(bytes: &'a [u8], format: Format, layout: Layout, [rows, columns]: [usize; 2]) -> Self {
        Self { bytes, format, layout, rows, columns }
    }

    /// The number of outputs.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of inputs.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row as BF16 bit patterns. F16 and F32 values are rounded to nearest, ties to even.
    ///
    /// # Panics
    /// If `row` is not below [`rows`](Self::rows).
    pub fn row(&self, row: usize) -> Vec<u16> {
        let round = |value| bf16::from_f32(value).to_bits();
        match self.format {
            Format::Bf16 => self.convert(row, u16::from_le_bytes),
            Format::F16 => self.convert(row, |bytes| round(f16::from_le_bytes(bytes).to_f32())),
            Format::F32 => self.convert(row, |bytes| round(f32::from_le_bytes(bytes))),
        }
    }

    fn convert<const N: usize>(&self, row: usize, to_bf16: impl Fn([u8; N]) -> u16) -> Vec<u16> {
        assert!(row < self.rows, "row {row} of a tensor with {} rows", self.rows);
        let (values, _) = self.bytes.as_chunks::<N>();
        match self.layout {
            Layout::Vector(outputs) => (0..self.columns).map(|column| to_bf16(values[outputs.place(column)])).collect(),
            Layout::Matrix { outputs, output_step, input_step } => {
                let inputs = &values[outputs.place(row) * output_step..];
                match input_step {
                    1 => inputs[..self.columns].iter().map(|&bytes| to_bf16(bytes)).collect(),
                    _ => (0..self.columns).map(|column| to_bf16(inputs[column * input_step])).collect(),
                }
            }
        }
    }
}

impl fmt::Debug for Tensor<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Tensor({:?} [{}, {}])", self.format, self.rows, self.columns)
    }
}
