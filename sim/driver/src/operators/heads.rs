//! Which device and channel attends for which head, and how heads lie in the Shared Buffer.
//!
//! Vectors of heads are stored word by word: word `w` of head `h` is at `w * heads + h`. One access
//! then gives every channel the same word of its own head. The projections' rows and columns are
//! loaded in that order, so nothing is reordered at run time.

use std::ops::Range;

use nearbank_circuits::float::LANES;
use nearbank_circuits::pim::COLUMNS;

use super::memory::{runs, words_for};
use crate::model::Config;

/// A head whose values take no more words than this in a bank is read too soon to gain from being in parts.
const SHORT_CACHE_WORDS: usize = 2 * COLUMNS;

fn largest_divisor(whole: usize, most: usize) -> usize {
    (1..=most).rfind(|&divisor| whole.is_multiple_of(divisor)).unwrap_or(1)
}

/// Query heads that run at once, one on each of the first channels.
pub(crate) struct Pass {
    /// Which group of KV heads the channels hold.
    pub wave: usize,
    /// The heads' positions in the query and output vectors.
    pub heads: Range<usize>,
}

/// Where the keys and the values start after the queries, and where all end, in words.
#[derive(Clone, Copy)]
pub(crate) struct Offsets {
    pub keys: usize,
    pub values: usize,
    pub end: usize,
}

/// What the channels that a KV head leaves spare are used for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CacheLayout {
    /// Copies make the fewest passes, and parts need less DRAM. With a limit, parts take the rest.
    pub most_copies: Option<usize>,
    /// Tokens in each cache. Parts speed up only a long one.
    pub positions: usize,
}

impl CacheLayout {
    /// Those that share a KV head's `group` of query heads evenly, in so many places.
    fn copies(self, group: usize, places: usize) -> usize {
        largest_divisor(group, places.min(self.most_copies.unwrap_or(places)))
    }
}

/// A *section* of the heads, which one device attends for at one time: whole KV heads with their query heads, or some of
/// the query heads of one.
pub(crate) struct HeadLayout {
    pub heads: usize,
    pub kv_heads: usize,
    pub dimension: usize,
    first_head: usize,
    first_kv_head: usize,
    /// RoPE pairs the halves of a query or key, so each half is padded to whole words.
    key_halves: usize,
    /// It turns so many of each half. The elements that it leaves follow them, and meet an angle of zero.
    rotated_pairs: usize,
    /// The KV heads on the channels in each wave.
    pub waves: Vec<Range<usize>>,
    /// With channels to spare, this many hold each KV head and share its query heads.
    pub copies: usize,
    /// And this many each hold a part of a copy: its keys by position, and its values by dimension.
    pub parts: usize,
    pub passes: Vec<Pass>,
    /// The query head at each of those positions.
    order: Vec<usize>,
}

impl HeadLayout {
    /// The query heads of each device of a group that has any. With more devices than KV heads, several keep a copy of
    /// one and share its query heads.
    pub fn deal(config: &Config, devices: usize, caches: CacheLayout) -> Vec<Range<usize>> {
        let group = config.heads / config.kv_heads;
        let sharing = caches.copies(group, devices / config.kv_heads);
        runs(config.heads, config.kv_heads.div_ceil(devices) * group / sharing).collect()
    }

    /// A device's heads in the fewest sections that each `fit`, if one KV head's does. A short last wave is a section of
    /// its own if it gains parts by that.
    pub fn sections(
        config: &Config,
        channels: usize,
        heads: &Range<usize>,
        caches: CacheLayout,
        fit: impl Fn(&Self) -> bool,
    ) -> Vec<Self> {
        let group = (config.heads / config.kv_heads).min(heads.len());
        let of = |held: Range<usize>| {
            Self::new(config, channels, heads.start + held.start * group..heads.start + held.end * group, caches)
        };
        let kv_heads = heads.len() / group;
        let most = (1..=kv_heads).rfind(|&count| fit(&of(0..count))).unwrap_or(1);
        let each = match kv_heads.div_ceil(most) {
            1 => kv_heads,
            sections if most < channels => kv_heads.div_ceil(sections),
            _ => most - most % channels,
        };
        let with_last_wave_apart = |held: Range<usize>| {
            let last = held.end - held.len() % channels;
            match last > held.start && last < held.end && of(last..held.end).parts > 1 {
                true => vec![of(held.start..last), of(last..held.end)],
                false => vec![of(held)],
            }
        };
        runs(kv_heads, each).flat_map(with_last_wave_apart).collect()
    }

    fn new(config: &Config, channels: usize, held: Range<usize>, caches: CacheLayout) -> Self {
        let (heads, dimension, whole_group) = (held.len(), config.head_dim, config.heads / config.kv_heads);
        let group = whole_group.min(heads);
        let kv_heads = heads / group;
        let copies = caches.copies(group, channels / kv_heads);
        let is_long = words_for(caches.positions) * words_for(dimension) > SHORT_CACHE_WORDS;
        let spare = if caches.most_copies.is_some() || is_long { channels / (kv_heads * copies) } else { 1 };
        let waves: Vec<_> = runs(kv_heads, channels).collect();
        let (mut passes, mut order) = (vec![], vec![]);
        for (wave, held) in waves.iter().enumerate() {
            for member in 0..group / copies {
                let first = order.len();
                for copy in 0..copies {
                    order.extend(held.clone().map(|kv_head| kv_head * group + member * copies + copy));
                }
                passes.push(Pass { wave, heads: first..order.len() });
            }
        }
        Self {
            heads,
            kv_heads,
            dimension,
            first_head: held.start,
            first_kv_head: held.start / whole_group,
            key_halves: if config.architecture.learned_positions { 1 } else { 2 },
            rotated_pairs: config.rotated_pairs(),
            waves,
            copies,
            parts: largest_divisor(words_for(dimension), spare),
            passes,
            order,
        }
    }

    /// Its words among the outputs of all heads.
    pub fn outputs(&self) -> Range<usize> {
        self.first_head * self.value_words()..(self.first_head + self.heads) * self.value_words()
    }

    pub fn key_words(&self) -> usize {
        self.key_halves * words_for(self.dimension / self.key_halves)
    }

    pub fn value_words(&self) -> usize {
        words_for(self.dimension)
    }

    /// The heads of the widest pass.
    pub fn heads_at_once(&self) -> usize {
        self.passes[0].heads.len()
    }

    pub fn offsets(&self) -> Offsets {
        let keys = self.heads * self.key_words();
        let values = keys + self.kv_heads * self.key_words();
        Offsets { keys, values, end: values + self.kv_heads * self.value_words() }
    }

    /// The checkpoint's index for a position in a vector of `count` heads; `None` for padding.
    fn index(&self, position: usize, count: usize, head: impl Fn(usize) -> usize, halves: usize) -> Option<usize> {
        let (word, half_size) = (position / LANES, self.dimension / halves);
        let within_head = word / count * LANES + position % LANES;
        let padded = words_for(half_size) * LANES;
        let (half, element) = (within_head / padded, within_head % padded);
        let pairs = self.rotated_pairs;
        let first = if element < pairs { half * pairs } else { half * (half_size - pairs) + (halves - 1) * pairs };
        (element < half_size).then(|| head(word % count) * self.dimension + first + element)
    }

    /// Within one query or key.
    pub fn element_index(&self, position: usize) -> Option<usize> {
        self.index(position, 1, |_| 0, self.key_halves)
    }

    pub fn query_index(&self, position: usize) -> Option<usize> {
        self.index(position, self.heads, |place| self.first_head + self.order[place], self.key_halves)
    }

    pub fn key_index(&self, position: usize) -> Option<usize> {
        self.index(position, self.kv_heads, |head| self.first_kv_head + head, self.key_halves)
    }

    pub fn value_index(&self, position: usize) -> Option<usize> {
        self.index(position, self.kv_heads, |head| self.first_kv_head + head, 1)
    }

    pub fn output_index(&self, position: usize) -> Option<usize> {
        self.index(position, self.heads, |place| self.first_head + self.order[place], 1)
    }
}
