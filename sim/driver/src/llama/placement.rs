//! Gives every weight, table, cache and vector of a Llama model its place, from the shapes alone.

use anyhow::{Result, bail, ensure};
use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::Words;
use nearbank_circuits::pim::{BANKS, COLUMNS, MAX_BEATS, REGISTERS, ROWS};
use nearbank_circuits::pnm::{BUFFER_WORDS, PORTS};
use nearbank_engine::Word;

use crate::memory::{Address, Allocator, Matrix, runs, words_for};
use crate::model::Config;
use crate::operators::{Attention, HeadLayout, KvCache, Norm, Rope};

/// The constants are one attention mask for each lane, and then the norm's floor.
pub(super) const FLOOR_ROW: usize = LANES;

/// The longest dot product that an accumulator is sure to hold.
const MAX_TERMS: usize = MAX_BEATS * LANES;

/// As many of the feed-forward network's hidden values as the Shared Buffer holds at once.
pub(super) struct FeedForwardSlice {
    pub first_value: usize,
    pub gate: Matrix,
    pub up: Matrix,
    pub down: Matrix,
}

pub(super) struct Layer {
    pub query_key_value: Matrix,
    pub caches: Vec<KvCache>,
    pub output: Matrix,
    pub feed_forward: Vec<FeedForwardSlice>,
}

pub(crate) struct Placement {
    pub(super) channels: usize,
    pub(super) positions: usize,
    pub(super) heads: HeadLayout,
    pub(super) scratch_row: Address,
    pub(super) silu_table: Address,
    pub(super) constants: Matrix,
    pub(super) rope_tables: Matrix,
    /// The same matrix as `head` when the two are tied.
    pub(super) embedding: Matrix,
    pub(super) head: Matrix,
    pub(super) layers: Vec<Layer>,
    /// Its source is the residual stream.
    pub(super) norm: Norm,
    pub(super) rope: Rope,
    pub(super) attention: Attention,
    /// The Shared Buffer from here on is free between one block and the next.
    pub(super) workspace: usize,
    rows: usize,
}

impl Placement {
    /// Places a model with a KV cache for `positions` tokens, or says why it does not fit.
    pub fn new(config: &Config, channels: usize, positions: usize) -> Result<Self> {
        let longest = config.context.min(MAX_TERMS);
        ensure!(
            positions <= longest,
            "{positions} tokens do not fit the model's context of {longest}; shorten the prompt or ask for fewer tokens"
        );
        ensure!(
            config.heads <= Words::MAX_STRIDE && config.head_dim <= Attention::MAX_DIMENSION,
            "{} heads of {} are past the device's limit of {} heads of {}; choose a smaller model",
            config.heads,
            config.head_dim,
            Words::MAX_STRIDE,
            Attention::MAX_DIMENSION
        );
        let placement = Self::lay_out(config, channels, positions)?;
        if placement.rows > ROWS {
            let gigabytes = |rows: usize| (rows * COLUMNS * BANKS * channels * size_of::<Word>()) as f64 / 1e9;
            let fits =
                |more: &usize| Self::lay_out(config, *more, positions).is_ok_and(|placement| placement.rows <= ROWS);
            let remedy =
                (channels + 1..=PORTS).find(fits).map_or("choose a smaller model or fewer tokens".into(), |more| {
                    format!("use --channels {more} or more")
                });
            bail!(
                "the model and its KV cache need {:.2} GB of DRAM, and the device has {:.2} GB; {remedy}",
                gigabytes(placement.rows),
                gigabytes(ROWS)
            );
        }
        Ok(placement)
    }

    fn lay_out(config: &Config, channels: usize, positions: usize) -> Result<Self> {
        let heads = HeadLayout::new(config, channels);
        let (hidden, mixed) = (words_for(config.hidden), heads.heads * heads.value_words());
        let [_, rotated, projected] = heads.offsets();

        let mut next_word = 0;
        let [residual, normed, floor, scalar, mask, rope_table] =
            [hidden, hidden.max(mixed), 1, 2, 1, Rope::table_words(&heads)].map(|words| {
                next_word += words;
                next_word - words
            });
        let (workspace, spare) = (next_word, next_word + projected);
        let needs = [projected + rotated.max(Attention::least_spare(&heads)), hidden + 1, 2 * channels];
        let needed = workspace + needs.into_iter().max().unwrap_or_default();
        ensure!(
            needed <= BUFFER_WORDS,
            "one layer's vectors need {} KB of Shared Buffer, and the device has 64 KB; choose a smaller model",
            (needed * size_of::<Word>()).div_ceil(1024)
        );
        let free = BUFFER_WORDS - workspace;

        let mut dram = Allocator::default();
        let [scratch_row, silu_table, ones] = [(); 3].map(|()| dram.row());
        let mut table = |rows: usize, words: usize| Matrix::new(&mut dram, channels, words_for(rows), words);
        let constants = table(FLOOR_ROW + 1, 1);
        let rope_tables = table(positions, Rope::table_words(&heads));
        let norm_weights = table(2 * config.layers + 1, hidden);
        let mut head = table(config.vocabulary, hidden);
        head.batch = (free / (2 * channels)).min(REGISTERS);
        let embedding = if config.tied { head } else { table(config.vocabulary, hidden) };

        // A slice's gate sits beside its up projection, and later beside its share of the output.
        let slice_words = (free / 2).min(free - hidden);
        let layer = |dram: &mut Allocator| Layer {
            query_key_value: Matrix::new(dram, channels, projected, hidden),
            caches: heads.rounds.iter().map(|_| KvCache::new(dram, &heads, positions)).collect(),
            output: Matrix::new(dram, channels, hidden, mixed),
            feed_forward: runs(words_for(config.ffn), slice_words)
                .map(|words| FeedForwardSlice {
                    first_value: words.start * LANES,
                    gate: Matrix::new(dram, channels, words.len(), hidden),
                    up: Matrix::new(dram, channels, words.len(), hidden),
                    down: Matrix::new(dram, channels, hidden, words.len()),
                })
                .collect(),
        };
        Ok(Self {
            layers: (0..config.layers).map(|_| layer(&mut dram)).collect(),
            rows: dram.rows_used(),
            norm: Norm { size: config.hidden, weights: norm_weights, floor, scalar, source: residual, target: normed },
            rope: Rope { vectors: workspace, table: rope_table, spare },
            attention: Attention { vectors: workspace, output: normed, mask, spare: spare..BUFFER_WORDS, ones },
            channels,
            positions,
            heads,
            scratch_row,
            silu_table,
            constants,
            rope_tables,
            embedding,
            head,
            workspace,
        })
    }

    /// Tokens that the KV cache holds.
    pub fn positions(&self) -> usize {
        self.positions
    }
}
