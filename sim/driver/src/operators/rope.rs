//! Rotary position embedding, in the rotate-half form.

use nearbank_circuits::float::{Arithmetic, LANES};
use nearbank_circuits::isa::{Address, Instruction};

use super::memory::to_bf16;
use super::program::Program;
use super::{Factor, HeadLayout, Product, Scratch};
use crate::model::Rotation;

/// The parts of a position's table, for the queries and then again for the keys.
const COSINE: usize = 0;
const SINE: usize = 1;
const MINUS_SINE: usize = 2;
const PARTS: usize = 3;

/// Rotates one token's queries and keys in place.
#[derive(Clone, Copy)]
pub(crate) struct Rope {
    /// The queries, followed by the keys.
    pub vectors: Address,
    /// This position's table.
    pub table: Address,
}

impl Rope {
    pub fn table_words(layout: &HeadLayout) -> usize {
        PARTS * layout.key_words()
    }

    /// A position's table. The queries' part also carries the scores' scale.
    pub fn table(layout: &HeadLayout, rotation: &Rotation, query_scale: f64, position: usize) -> Vec<u16> {
        let turned = rotation.frequencies.iter().map(|frequency| (rotation.gain, position as f64 * frequency));
        let pairs = turned.chain(std::iter::repeat((1.0, 0.0))).take(layout.dimension / 2);
        let mut table = vec![];
        for scale in [query_scale, 1.0] {
            for part in [f64::cos, f64::sin, |angle: f64| -angle.sin()] {
                table.extend(pairs.clone().map(|(gain, angle)| to_bf16(scale * gain * part(angle))));
                table.resize(table.len().next_multiple_of(LANES), 0);
            }
        }
        table
    }

    /// The scratch holds a copy of the vectors of one token or more.
    pub fn emit(program: &mut Program, layout: &HeadLayout, tokens: &[Self], scratch: Scratch) {
        let words = layout.offsets().values;
        for together in tokens.chunks(scratch.words / words) {
            let with_spares = || together.iter().enumerate().map(|(index, rope)| (rope, scratch.start + index * words));
            program.multiply(with_spares().flat_map(|(rope, spare)| rope.products(layout, spare)));
            for (rope, spare) in with_spares() {
                program.push(Instruction::acc(words, rope.vectors, spare, Arithmetic::Add));
            }
        }
    }

    /// The halves times the sines, crossed over at `spare`, and then times the cosines in place.
    fn products(&self, layout: &HeadLayout, spare: Address) -> impl Iterator<Item = Product> + use<> {
        let (half, keys) = (layout.key_words() / 2, layout.offsets().keys);
        let (mut crossed, mut straight) = (vec![], vec![]);
        for (kind, (offset, words)) in [(0, layout.heads), (keys, layout.kv_heads)].into_iter().enumerate() {
            for word in 0..2 * half {
                let factor = |part| Factor::Word(self.table + (kind * PARTS + part) * half + word % half);
                let (source, partner) = (self.vectors + offset + word * words, (word + half) % (2 * half));
                let sine = factor(if word < half { SINE } else { MINUS_SINE });
                crossed.push(Product { target: spare + offset + partner * words, source, factor: sine, words });
                straight.push(Product { target: source, source, factor: factor(COSINE), words });
            }
        }
        crossed.into_iter().chain(straight)
    }
}
