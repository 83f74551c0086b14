//! Gives every weight, table, cache and vector of a model its place, from the shapes alone.

use anyhow::{Result, bail, ensure};
use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::Words;
use nearbank_circuits::pim::{BANKS, COLUMNS, MAX_BEATS, REGISTERS, ROWS};
use nearbank_circuits::pnm::{BUFFER_WORDS, PORTS};
use nearbank_engine::Word;

use crate::memory::{Address, Allocator, Matrix, runs, words_for};
use crate::model::Config;
use crate::operators::{Attention, Centring, HeadLayout, KvCache, Norm, Residual, Rope};

/// The table of constant words starts with an attention mask for each lane. These follow.
pub(super) const FLOOR_ROW: usize = LANES;
pub(super) const ONES_ROW: usize = LANES + 1;
pub(super) const QUERY_SCALE_ROW: usize = LANES + 2;

/// The longest dot product that an accumulator is sure to hold.
const MAX_TERMS: usize = MAX_BEATS * LANES;

/// As many of the feed-forward network's hidden values as the Shared Buffer holds at once.
pub(super) struct FeedForwardSlice {
    pub first_value: usize,
    pub gate: Option<Matrix>,
    pub up: Matrix,
    pub down: Matrix,
}

pub(super) struct Layer {
    pub query_key_value: Matrix,
    pub caches: Vec<KvCache>,
    pub output: Matrix,
    pub feed_forward: Vec<FeedForwardSlice>,
}

pub(super) enum Positioning {
    Rotary(Rope),
    /// The word holds the queries' scale, which RoPE's table would have carried.
    Learned {
        query_scale: usize,
    },
}

pub(crate) struct Placement {
    pub(super) channels: usize,
    pub(super) positions: usize,
    pub(super) heads: HeadLayout,
    pub(super) scratch_row: Address,
    pub(super) activation_table: Address,
    pub(super) constants: Matrix,
    /// Each position's RoPE table or learned vector.
    pub(super) position_table: Matrix,
    /// The same matrix as `head` when the two are tied.
    pub(super) embedding: Matrix,
    pub(super) head: Matrix,
    pub(super) layers: Vec<Layer>,
    pub(super) residual: Residual,
    pub(super) norm: Norm,
    pub(super) positioning: Positioning,
    pub(super) attention: Attention,
    /// A Shared Buffer word of ones.
    pub(super) ones: usize,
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
        let (heads, architecture) = (HeadLayout::new(config, channels), config.architecture);
        let learned = architecture.learned_positions;
        let (hidden, mixed) = (words_for(config.hidden), heads.heads * heads.value_words());
        let [_, rotated, projected] = heads.offsets();

        let mut next_word = 0;
        let factor_words = if learned { 1 } else { Rope::table_words(&heads) };
        let [residual, normed, floor, ones, scalar, mask, factors] =
            [hidden, hidden.max(mixed), 1, 1, 2, 1, factor_words].map(|words| {
                next_word += words;
                next_word - words
            });
        let needs = [projected + rotated.max(Attention::least_spare(&heads)), hidden + 1, 2 * channels];
        let needed = next_word + needs.into_iter().max().unwrap_or_default();
        ensure!(
            needed <= BUFFER_WORDS,
            "one layer's vectors need {} KB of Shared Buffer, and the device has 64 KB; choose a smaller model",
            (needed * size_of::<Word>()).div_ceil(1024)
        );
        let carry = (needed + hidden <= BUFFER_WORDS).then_some(next_word);
        let workspace = next_word + carry.map_or(0, |_| hidden);
        let (spare, free) = (workspace + projected, BUFFER_WORDS - workspace);

        let mut dram = Allocator::default();
        let [scratch_row, activation_table, ones_row] = [(); 3].map(|()| dram.row());
        let mut table = |rows: usize, words: usize| Matrix::new(&mut dram, channels, words_for(rows), words);
        let constants = table(QUERY_SCALE_ROW + 1, 1);
        let position_table = table(positions, if learned { hidden } else { factor_words });
        let norm_weights = table(2 * config.layers + 1, hidden);
        let centring = architecture.layer_norm.then(|| Centring {
            minus_mean: table(config.hidden, hidden),
            biases: table(2 * config.layers + 1, hidden),
            spare: workspace,
        });
        let mut head = table(config.vocabulary, hidden);
        head.batch = (free / (2 * channels)).min(REGISTERS);
        let embedding = if config.tied { head } else { table(config.vocabulary, hidden) };

        // A slice's gate sits beside its up projection, and later beside its share of the output.
        let slice_words = (free / 2).min(free - hidden);
        let layer = |dram: &mut Allocator| Layer {
            query_key_value: Matrix::projection(dram, channels, [projected, hidden], architecture.query_key_value_bias),
            caches: heads.rounds.iter().map(|_| KvCache::new(dram, &heads, positions)).collect(),
            output: Matrix::projection(dram, channels, [hidden, mixed], architecture.output_bias),
            feed_forward: runs(words_for(config.ffn), slice_words)
                .map(|words| {
                    let mut projection = |shape, biased| Matrix::projection(dram, channels, shape, biased);
                    FeedForwardSlice {
                        first_value: words.start * LANES,
                        gate: architecture.gated.then(|| projection([words.len(), hidden], architecture.ffn_bias)),
                        up: projection([words.len(), hidden], architecture.ffn_bias),
                        down: projection([hidden, words.len()], architecture.ffn_bias && words.start == 0),
                    }
                })
                .collect(),
        };
        Ok(Self {
            layers: (0..config.layers).map(|_| layer(&mut dram)).collect(),
            rows: dram.rows_used(),
            residual: Residual { words: hidden, sum: residual, carry, spare: normed },
            norm: Norm {
                size: config.hidden,
                weights: norm_weights,
                centring,
                floor,
                scalar,
                source: residual,
                target: normed,
            },
            positioning: match learned {
                true => Positioning::Learned { query_scale: factors },
                false => Positioning::Rotary(Rope { vectors: workspace, table: factors, spare }),
            },
            attention: Attention {
                vectors: workspace,
                output: normed,
                mask,
                spare: spare..BUFFER_WORDS,
                ones: ones_row,
            },
            channels,
            positions,
            heads,
            scratch_row,
            activation_table,
            constants,
            position_table,
            ones,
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
