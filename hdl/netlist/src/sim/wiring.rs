//! Gathers single wires into links that move many lanes and words at once.

use std::collections::{BTreeMap, HashMap};

use super::link::{Link, Move, NEIGHBOURS, Run};
use super::shard::{Arrival, Shard, lanes_of};
use crate::{LANES, Lanes};

/// Lanes that cross to another shard go one by one, unless a link has this many.
const WHOLE_VECTOR: usize = 6;

/// One word of one instance.
#[derive(Clone, Copy)]
pub(super) struct End {
    pub shard: usize,
    /// The source's bundle, or the sink's group.
    pub owner: usize,
    /// Where this word is in the first instance of the group.
    pub run: Run,
    pub lane: usize,
}

pub(super) struct Wire {
    pub from: End,
    pub to: End,
    /// The flags that a new value raises in the sink's group.
    pub dirties: u64,
}

/// The sinks' lanes, by the source lane that drives them.
type Pattern = BTreeMap<usize, u16>;

/// Consecutive words that are wired alike.
struct Band {
    from: Run,
    to: Run,
    words: usize,
    dirties: u64,
}

pub(super) fn connect(shards: &mut [Shard], wires: impl Iterator<Item = Wire>) {
    let mut pairs: BTreeMap<_, (Pattern, u64)> = BTreeMap::new();
    for Wire { from, to, dirties } in wires.filter(|wire| wire.dirties != 0) {
        let ends = (from.shard, from.owner, to.shard, to.owner);
        let (pattern, _) = pairs.entry((ends, to.run, from.run)).or_insert((Pattern::new(), dirties));
        *pattern.entry(from.lane).or_default() |= 1 << to.lane;
    }
    let mut bands: BTreeMap<_, Vec<Band>> = BTreeMap::new();
    for ((ends, to, from), (pattern, dirties)) in pairs {
        let bands = bands.entry((ends, pattern)).or_default();
        let next_of = |band: &Band| [band.from, band.to].map(|run| run.word(band.words) as u32);
        match bands.last_mut().filter(|band| next_of(band) == [from.first, to.first] && band.words < u16::MAX.into()) {
            Some(band) => (band.words, band.dirties) = (band.words + 1, band.dirties | dirties),
            None => bands.push(Band { from, to, words: 1, dirties }),
        }
    }

    let mut linker = Linker { shards, orders: HashMap::new() };
    for (((shard, bundle, to_shard, group), pattern), bands) in bands {
        let is_whole = pattern.len() >= if shard == to_shard { 2 } else { WHOLE_VECTOR };
        let parts = match is_whole {
            true => vec![pattern],
            false => pattern.into_iter().map(|lane| Pattern::from([lane])).collect(),
        };
        for (band, pattern) in bands.iter().flat_map(|band| parts.iter().map(move |pattern| (band, pattern))) {
            let link = linker.link(to_shard, group, band, pattern);
            let link = if shard == to_shard { link } else { linker.send(to_shard, link, is_whole) };
            let Shard { bundles, links, .. } = &mut linker.shards[shard];
            let range = &mut bundles[bundle].links;
            *range = links.len() - range.len()..links.len() + 1;
            links.push(link);
        }
    }
}

struct Linker<'a> {
    shards: &'a mut [Shard],
    /// The place of each order in each shard.
    orders: HashMap<(usize, [u32; LANES]), u32>,
}

impl Linker<'_> {
    /// The link, as it would be within the sink's shard.
    fn link(&mut self, shard: usize, group: usize, band: &Band, pattern: &Pattern) -> Link {
        let mut order: [u32; LANES] = std::array::from_fn(|lane| (LANES + lane) as u32);
        pattern.iter().for_each(|(&from, &to)| lanes_of(to).for_each(|lane| order[lane] = from as u32));
        let mut order_index = || {
            let orders = &mut self.shards[shard].state.orders;
            *self.orders.entry((shard, order)).or_insert_with(|| {
                orders.push(Lanes(order));
                orders.len() as u32 - 1
            })
        };
        let Band { mut from, mut to, words, dirties } = *band;
        let (&source, &sinks) = pattern.first_key_value().expect("a wire");
        let how = if order.into_iter().eq(0..LANES as u32) {
            Move::Copy
        } else if order.iter().enumerate().all(|(lane, &source)| lane / NEIGHBOURS == source as usize / NEIGHBOURS) {
            Move::Permute(order_index())
        } else if pattern.len() > 1 {
            Move::Shuffle(order_index())
        } else {
            from.first += source as u32;
            match sinks.count_ones() as usize {
                1 => {
                    to.first += sinks.trailing_zeros();
                    Move::Single
                }
                LANES => Move::Broadcast,
                _ => Move::Spread(order_index()),
            }
        };
        let sources = pattern.keys().map(|lane| 1 << lane).sum();
        Link { from, to, words: words as u16, sources, how, group: group as u32, dirties }
    }

    /// Makes `link` an arrival of the sink's shard, and gives the link that sends its words there.
    fn send(&mut self, to_shard: usize, link: Link, is_whole: bool) -> Link {
        let (shard, stride) = (&mut self.shards[to_shard], if is_whole { LANES } else { 1 });
        let length = usize::from(link.words) * stride;
        let first = shard.add_slots(length.div_ceil(LANES)) * LANES;
        let from = Run { first: first as u32, stride: stride as u32 };
        shard.arrivals.push(Arrival { landing: first..first + length, link: Link { from, ..link } });
        Link { how: Move::Send { shard: to_shard as u16, arrival: shard.arrivals.len() as u32 - 1, is_whole }, ..link }
    }
}
