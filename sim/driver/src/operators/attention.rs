//! Grouped-query attention over a [`KvCache`], with one head, or a part of one, on each channel.

use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::{Address, Instruction};
use nearbank_circuits::pim::REGISTERS;
use nearbank_engine::Routines;

use super::memory::BankAddress;
use super::program::Program;
use super::softmax::{Tiling, Work};
use super::{Factor, HeadLayout, KvCache, Operator, Product, Scratch, Span};

/// One token's part in an attention.
pub(crate) struct Attendee {
    pub span: Span,
    /// Its query's, for each wave.
    pub caches: Vec<KvCache>,
    /// The queries, keys and values, as [`HeadLayout::offsets`] lays them out. They are overwritten.
    pub vectors: Address,
    /// The first of its span's masks.
    pub masks: Address,
    pub output: Address,
}

pub(crate) struct Attention<'a> {
    pub layout: &'a HeadLayout,
    /// As many words of ones in the DRAM as the Global Buffer holds.
    pub ones: BankAddress,
    /// A word in each bank for each block of the longest context.
    pub spilled_scores: BankAddress,
    /// The table of a cap on the scores.
    pub cap: Option<BankAddress>,
    pub global_buffer_words: usize,
}

impl Attention<'_> {
    /// The largest head: its output words, a sum and a score each need a register.
    pub const MAX_DIMENSION: usize = (REGISTERS - 2) * LANES;

    /// The high and the low half of each head's sum of weights, which come first in the scratch.
    pub fn sum_words(layout: &HeadLayout, tokens: usize) -> usize {
        2 * tokens * layout.heads
    }

    pub fn least_scratch(layout: &HeadLayout, tokens: usize) -> usize {
        Self::sum_words(layout, tokens) + Tiling::least_words(layout)
    }

    /// The scratch may cover keys and values, and beyond the sums also the outputs.
    pub fn emit(&self, program: &mut Program, attendees: &[Attendee], mut scratch: Scratch) {
        let Self { layout, ones, spilled_scores, cap, .. } = *self;
        program.label.operator = Operator::CacheAppend;
        for Attendee { caches, vectors, span, .. } in attendees {
            for (held, cache) in layout.waves.iter().zip(caches) {
                cache.append(program, layout, held, *vectors, span.place(cache.capacity()));
            }
        }

        let (sums, all_heads) =
            (scratch.take(Self::sum_words(layout, attendees.len())), attendees.len() * layout.heads);
        let sums_of = |index: usize| sums + index * layout.heads;
        let tiling = Tiling::new(layout, scratch.words, self.global_buffer_words);
        let works = attendees.iter().enumerate().flat_map(|(index, attendee)| {
            layout.passes.iter().map(move |pass| Work {
                layout,
                pass,
                cache: &attendee.caches[pass.wave],
                span: attendee.span,
                blocks: attendee.span.blocks(attendee.caches[pass.wave].capacity()),
                queries: attendee.vectors,
                masks: attendee.masks,
                cap,
                sums: [sums_of(index), sums_of(index) + all_heads],
                ones,
                spilled_scores,
                tiling,
                maxima: scratch.start,
            })
        });
        Work::run_all(program, works, scratch);

        // Dividing the outputs, not the weights, takes one product for each dimension.
        program.label.operator = Operator::Softmax;
        let invert = Instruction::riscv(all_heads, Routines::RECIPROCAL, sums, sums, 0);
        let quotients = attendees.iter().enumerate().flat_map(|(index, attendee)| {
            (0..layout.value_words()).map(move |word| Product {
                target: attendee.output + word * layout.heads,
                source: attendee.vectors + word * layout.heads,
                factor: Factor::Vector(sums_of(index)),
                words: layout.heads,
            })
        });
        program.multiply_around(quotients, |program| program.push(invert));
    }
}

#[cfg(test)]
mod tests {
    use half::bf16;
    use nearbank_circuits::device::DeviceSize;
    use nearbank_circuits::isa::{ChannelId, Row};
    use nearbank_circuits::pim::{BANKS, COLUMNS, Timing};
    use nearbank_engine::{Machine, MachineOptions, ScriptedHost};

    use super::*;
    use crate::model::Config;
    use crate::operators::memory::{Allocator, load_everywhere, to_bf16, words_for};
    use crate::operators::program::Microbatch;
    use crate::operators::{CacheLayout, KvCaches, TensorGroup};

    /// The output for the last of some positions, of one head on one channel. The query is one in its first dimension,
    /// and `key` gives the keys' there. The last position's own key and value are zero.
    fn attend(
        positions: usize,
        scratch_words: usize,
        key: impl Fn(usize) -> f64,
        value: impl Fn(usize, usize) -> f64,
    ) -> anyhow::Result<Vec<f64>> {
        let mut config = Config::tiny();
        [config.heads, config.kv_heads, config.head_dim] = [1, 1, 4 * LANES];
        let caches = CacheLayout { most_copies: None, positions };
        let layout = &HeadLayout::sections(&config, 1, &(0..1), caches, |_| true)[0];
        let mut dram = Allocator::from_row(Row(0), COLUMNS);
        let [scratch_row, ones, spilled_scores] =
            [COLUMNS, COLUMNS, words_for(positions)].map(|words| dram.rows_for(words));
        let cache = KvCaches::new(layout, 1, caches, 40).place(&mut dram, 1).get(0);

        let first_lane = |value: f64| std::array::from_fn(|lane| if lane == 0 { to_bf16(value) } else { 0 });
        let mut machine =
            Machine::new(&MachineOptions::new(DeviceSize::new(1, 1).unwrap(), Timing::gddr6(250.0).unwrap()))?;
        load_everywhere(
            &mut |_, cell, word| machine.cells(0).write(cell, word),
            1,
            ones,
            &[[to_bf16(1.0); LANES]; COLUMNS],
        );
        for (block, bank) in (0..words_for(positions)).flat_map(|block| (0..BANKS).map(move |bank| (block, bank))) {
            let values = std::array::from_fn(|lane| to_bf16(value(block * LANES + lane, bank)));
            machine.cells(0).write(cache.values(layout, 0, block).in_bank(bank), &values);
            machine.cells(0).write(cache.keys(layout, block).in_bank(bank), &first_lane(key(block * LANES + bank)));
        }

        let (group, microbatch) = (TensorGroup { master: 0, rank: 0, width: 1 }, Microbatch::new(vec![], false));
        let mut program = Program::new(0, &microbatch, group, &(ChannelId(0)..ChannelId(1)), scratch_row, Address(0));
        let (position, mask, vectors) = (positions - 1, Address(0), Address(1));
        let masked = |lane: usize| to_bf16(if lane <= position % LANES { 0.0 } else { f64::NEG_INFINITY });
        let mut host =
            ScriptedHost { outgoing: [std::array::from_fn(masked), first_lane(1.0)].into(), received: vec![] };
        program.push(Instruction::wr_host(2, mask));
        let attendee =
            Attendee { span: Span::new(position, None), caches: vec![cache], vectors, masks: mask, output: vectors };
        let scratch = Scratch { start: vectors + layout.offsets().end, words: scratch_words };
        Attention { layout, ones, spilled_scores, cap: None, global_buffer_words: COLUMNS }.emit(
            &mut program,
            &[attendee],
            scratch,
        );
        program.push(Instruction::rd_host(1, vectors));
        machine.run(&program.instructions, &mut host, None)?;
        Ok(host.received[0].map(|bits| bf16::from_bits(bits).to_f64()).into())
    }

    #[test]
    fn scores_that_are_kept_spilled_or_made_twice_give_the_float_softmax() -> anyhow::Result<()> {
        const POSITIONS: usize = 3000;
        let key = |position: usize| (position * 37 % 64) as f64 / 8.0;
        let value = |position: usize, dimension: usize| ((position * (dimension + 1)) % 16 + position / 300) as f64;
        let kept = attend(POSITIONS, 500, key, value)?;
        // Tiles of 48 blocks, and of 8.
        assert_eq!(
            [attend(POSITIONS, 150, key, value)?, attend(POSITIONS, 30, key, value)?],
            [kept.clone(), kept.clone()]
        );
        let weights = || (0..POSITIONS - 1).map(|position| (position, key(position).exp()));
        for (dimension, &output) in kept.iter().enumerate() {
            let weighted: f64 = weights().map(|(position, weight)| weight * value(position, dimension)).sum();
            approx::assert_relative_eq!(
                output,
                weighted / weights().map(|(_, weight)| weight).sum::<f64>(),
                max_relative = 0.015
            );
        }
        Ok(())
    }

    /// With keys of zero, attention gives the mean of the values.
    #[test]
    fn the_longest_context_overflows_no_register() -> anyhow::Result<()> {
        const POSITIONS: usize = 1 << 17;
        // A dimension for each place in the accumulators' bins. The first quarter of the context has half the value.
        let largest = |dimension: usize| 1.984375 * f64::from(1 << dimension);
        let value = |position: usize, dimension| largest(dimension) * if position < POSITIONS / 4 { 0.5 } else { 1.0 };
        for (dimension, mean) in attend(POSITIONS, 500, |_| 0.0, value)?.into_iter().enumerate() {
            approx::assert_relative_eq!(mean, 0.875 * largest(dimension), max_relative = 0.015);
        }
        Ok(())
    }
}
