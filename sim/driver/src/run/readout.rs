//! All that the host does with a device's words during a step: sorting them into logits, layer outputs and choices of experts.

use anyhow::{Result, ensure};
use half::bf16;
use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::Opcode;
use nearbank_engine::Word;

use crate::model::Experts;
use crate::operators::program::{DeviceProgram, Label, Token};

/// The residual stream after one layer, which [`crate::Runner::report_layers`] asks for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LayerOutput {
    /// The KV cache that the token belongs to.
    pub query: usize,
    /// The token's id.
    pub token: u32,
    /// Its place in its sequence.
    pub position: usize,
    /// The layer.
    pub layer: usize,
    /// The stream as the next norm reads it, with zeros up to a whole word.
    pub values: Vec<f32>,
}

/// The values of one `RD_HOST`.
#[derive(Clone, Copy)]
pub(crate) struct Readout<'a>(&'a [u16]);

impl<'a> Readout<'a> {
    pub fn new(words: &'a [Word]) -> Self {
        Self(words.as_flattened())
    }

    /// `words` are all that one device's `program` sent. Those with a layer are its output or its
    /// router's, and the others logits.
    pub fn of(program: &'a DeviceProgram, mut words: &'a [Word]) -> impl Iterator<Item = (Label, Self)> {
        let reads = program.instructions.iter().zip(&program.labels).filter(|(read, _)| read.opcode == Opcode::RdHost);
        reads.map(move |(read, &label)| {
            (label, Self(words.split_off(..read.count()).expect("a run ends with all its words").as_flattened()))
        })
    }

    /// FP32 values come as their high halves, and then their low ones.
    pub fn logits(self) -> impl Iterator<Item = f32> {
        let (high, low) = self.0.split_at(self.0.len() / 2);
        high.iter().zip(low).map(|(&high, &low)| f32::from_bits(u32::from(high) << 16 | u32::from(low)))
    }

    /// A router sends a word for each token.
    pub fn experts(self, &Experts { count, chosen, .. }: &Experts) -> Result<Vec<Vec<usize>>> {
        let of_token = |word: &[u16]| {
            let own = Vec::from_iter(word[..chosen].iter().map(|&number| usize::from(number)));
            let is_sound = |(rank, number): (usize, &usize)| *number < count && !own[..rank].contains(number);
            ensure!(
                own.iter().enumerate().all(is_sound),
                "a router chose {own:?} of {count} experts; check the device"
            );
            Ok(own)
        };
        self.0.chunks(LANES).map(of_token).collect()
    }

    pub fn layer_output(self, Token { query, id, position, .. }: Token, layer: usize) -> LayerOutput {
        let values = self.0.iter().map(|&bits| bf16::from_bits(bits).to_f32()).collect();
        LayerOutput { query, token: id as u32, position, layer, values }
    }
}
