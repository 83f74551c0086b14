//! Gives each vector of a microbatch its home: words of the Shared Buffer as far as they go, and else DRAM.
//!
//! The buffer holds constants, the residual stream and a *workspace*. A phase reads a vector at one end of the workspace
//! and makes one at the other, and what lies between them is its scratch.

use nearbank_circuits::isa::Address;

use super::shapes::{Shapes, TokenWords, projected_words};
use super::task::{LayerKind, Task};
use crate::operators::memory::{Allocator, BankAddress};
use crate::operators::{Attention, HeadLayout, Home, Norm, Phase, Residual, Scratch, Tiling, Vectors, View, Window};

/// The vectors that are in DRAM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Spills {
    pub inner: bool,
    pub carry: bool,
    pub others: bool,
}

/// Where the vectors lie if they are in DRAM.
#[derive(Clone, Copy, Default)]
pub(super) struct Homes {
    sum: BankAddress,
    carry: BankAddress,
    /// A block's update takes the place of its normed vectors.
    normed: BankAddress,
    projected: BankAddress,
    attended: BankAddress,
    inner: BankAddress,
    embedded: BankAddress,
}

pub(super) struct Frame {
    pub spills: Spills,
    pub floor: Address,
    pub ones: Address,
    pub scalars: Address,
    pub routing: Address,
    /// Each token's masks and factors, unless attention must fetch them itself.
    pub positions: Option<Address>,
    pub position_words: usize,
    pub residual: Residual,
    pub normed: Vectors,
    pub projected: Vectors,
    pub attended: Vectors,
    pub attention_update: Vectors,
    /// Those of one network, and those of the chosen experts.
    inner: [Vectors; 2],
    pub network_update: Vectors,
    /// Vectors of the embedding's width, if that is another.
    pub embedded: Option<Vectors>,
    pub workspace: Scratch,
}

/// The Shared Buffer while one section attends for some tokens.
pub(super) struct AttentionRoom {
    /// The section's queries, keys and values.
    pub window: Window,
    pub view: View,
    /// The first token's masks and factors.
    pub positions: Address,
    pub rope: Scratch,
    pub scores: Scratch,
}

impl Spills {
    const NONE: Self = Self { inner: false, carry: false, others: false };
    const ALL: Self = Self { inner: true, carry: true, others: true };
    /// The cheapest first.
    const CHOICES: [Self; 5] = [
        Self::NONE,
        Self { inner: true, ..Self::NONE },
        Self { carry: true, ..Self::NONE },
        Self { others: false, ..Self::ALL },
        Self::ALL,
    ];

    /// The cheapest with which so many tokens fit. The error is the words that would do.
    pub fn choose(shapes: &Shapes, tokens: usize) -> Result<Self, usize> {
        let fits = |spills: &Self| spills.needed_words(shapes, tokens) <= shapes.allotment.buffer_words;
        Self::CHOICES.into_iter().find(fits).ok_or_else(|| Self::ALL.needed_words(shapes, tokens))
    }

    fn needed_words(self, shapes: &Shapes, tokens: usize) -> usize {
        let (architecture, head_staging) = (shapes.architecture, 2 * shapes.allotment.channels);
        let layouts = shapes.sections.iter().flat_map(|own| own.iter().enumerate().map(move |item| (own, item)));
        if self.others {
            let attention = layouts.map(|(_, (_, layout))| spilled_attention_words(shapes.each_token, layout, 1));
            let norm = shapes.hidden * (1 + usize::from(architecture.layer_norm));
            return constant_words(shapes.each_token, tokens)
                + attention.chain([norm, head_staging]).max().unwrap_or(0);
        }
        let inner = shapes.kinds.iter().map(|&(kind, _)| shapes.inner(kind).iter().product()).max().unwrap_or(0);
        let [hidden, projected, attended, inner, embedded] =
            [shapes.hidden, shapes.projected, shapes.attended, inner, shapes.embedding.unwrap_or(0)]
                .map(|words| tokens * words);
        let attention = layouts.flat_map(|(own, (index, layout))| {
            let overwritten = if own.len() == 1 { shapes.projected - layout.offsets().keys } else { 0 };
            let earlier_outputs = if index > 0 { attended } else { 0 };
            let scoring = projected - overwritten + Attention::least_scratch(layout, tokens) + attended;
            [projected + layout.offsets().values + earlier_outputs, scoring]
        });
        let norm = hidden * (1 + usize::from(architecture.layer_norm));
        let inner = if self.inner { 0 } else { inner };
        // A carry passes through the workspace at a cut, whatever else is live there.
        let carry = if self.carry { head_staging } else { 0 };
        let beside_norm = [projected + carry, inner + carry, hidden, head_staging].map(|words| words + norm);
        let workspace = attention
            .chain(beside_norm)
            .chain([attended + hidden + carry, embedded + norm.max(head_staging)])
            .max()
            .unwrap_or(0);
        let stream = hidden * (1 + usize::from(!self.carry));
        constant_words(shapes.each_token, tokens) + tokens * shapes.position_words() + stream + workspace
    }
}

/// The floor, the ones, a norm's scalars and the routing.
fn constant_words(each_token: TokenWords, tokens: usize) -> usize {
    2 + Norm::scalar_words(tokens) + tokens * each_token.routing
}

/// The workspace in which a section attends for so many tokens whose vectors are in DRAM.
fn spilled_attention_words(each_token: TokenWords, layout: &HeadLayout, tokens: usize) -> usize {
    let offsets = layout.offsets();
    let scoring = Attention::least_scratch(layout, tokens).saturating_sub(offsets.end - offsets.keys);
    tokens * (each_token.position(layout) + offsets.end) + offsets.values.max(scoring)
}

impl Homes {
    /// For microbatches of up to so many tokens, of which the largest has these spills.
    pub fn new(dram: &mut Allocator, shapes: &Shapes, tokens: usize, spills: Spills) -> Self {
        let channels = shapes.allotment.channels;
        let mut rows = |is_needed: bool, words: usize| {
            Vectors::rows_for(dram, channels, if is_needed { tokens } else { 0 }, words)
        };
        let inner = shapes.kinds.iter().map(|&(kind, _)| shapes.inner(kind));
        let inner = inner.map(|[count, words]| count * words.next_multiple_of(channels)).max().unwrap_or(0);
        Self {
            sum: rows(spills.others, shapes.hidden),
            carry: rows(spills != Spills::NONE, shapes.hidden),
            normed: rows(spills.others, shapes.hidden),
            projected: rows(spills.others, shapes.projected),
            attended: rows(spills.others, shapes.attended),
            inner: rows(spills != Spills::NONE, inner),
            embedded: rows(spills.others, shapes.embedding.unwrap_or(0)),
        }
    }
}

impl Frame {
    /// Whether a buffer of so many words can attend for a section, if only with all vectors in DRAM.
    pub fn holds_section(each_token: TokenWords, layout: &HeadLayout, tokens: usize, words: usize) -> bool {
        constant_words(each_token, tokens) + spilled_attention_words(each_token, layout, 1) <= words
    }

    /// For a stage whose words start at `first`, and that is known to have room for the plan's largest microbatch.
    pub fn new(shapes: &Shapes, homes: &Homes, first: Address, tokens: usize) -> Self {
        let spills = Spills::choose(shapes, tokens).expect("fewer tokens need no more words");
        let (mut left, position_words) =
            (Scratch { start: first, words: shapes.allotment.buffer_words }, shapes.position_words());
        let [floor, ones, scalars, routing] =
            [1, 1, Norm::scalar_words(tokens), tokens * shapes.each_token.routing].map(|words| left.take(words));
        let positions = (!spills.others).then(|| left.take(tokens * position_words));
        let vectors =
            |is_spilled: bool, place: BankAddress, words: usize, address: &mut dyn FnMut(usize) -> Address| Vectors {
                home: if is_spilled { Home::Dram(place) } else { Home::Buffer(address(tokens * words)) },
                tokens,
                words,
            };
        let residual = Residual {
            sum: vectors(spills.others, homes.sum, shapes.hidden, &mut |words| left.take(words)),
            carry: vectors(spills.carry, homes.carry, shapes.hidden, &mut |words| left.take(words)),
        };
        let front = |is_spilled, place, words| vectors(is_spilled, place, words, &mut |_| left.start);
        let back = |place, words| vectors(spills.others, place, words, &mut |words| left.end() - words);
        let inner = |has_experts: bool| {
            let [count, words] = shapes.inner(LayerKind { has_experts, ..LayerKind::default() });
            Vectors { tokens: count * tokens, ..front(spills.inner, homes.inner, words) }
        };
        Self {
            spills,
            floor,
            ones,
            scalars,
            routing,
            positions,
            position_words,
            residual,
            normed: back(homes.normed, shapes.hidden),
            projected: front(spills.others, homes.projected, shapes.projected),
            attended: back(homes.attended, shapes.attended),
            attention_update: front(spills.others, homes.normed, shapes.hidden),
            inner: [false, true].map(inner),
            embedded: shapes.embedding.map(|words| front(spills.others, homes.embedded, words)),
            network_update: back(homes.normed, shapes.hidden),
            workspace: left,
        }
    }

    pub fn tokens(&self) -> usize {
        self.normed.tokens
    }

    /// What these leave of the workspace.
    pub fn beside<'a>(&self, live: impl IntoIterator<Item = &'a Vectors>) -> Scratch {
        let (mut start, mut end) = (self.workspace.start, self.workspace.end());
        for vectors in live {
            match vectors.home {
                Home::Buffer(first) if first == self.workspace.start => start = first + vectors.whole().size(),
                Home::Buffer(first) if first > self.workspace.start => end = first,
                _ => (),
            }
        }
        Scratch::between(start, end)
    }

    /// What a phase reads, and what it makes for later ones.
    pub fn operands(&self, task: &Task) -> (&Vectors, Option<&Vectors>) {
        let inner = &self.inner[usize::from(task.kind.has_experts)];
        match task.phase {
            Phase::Projections => (&self.normed, Some(&self.projected)),
            Phase::Attention => (&self.projected, Some(&self.attended)),
            Phase::Output => (&self.attended, Some(&self.attention_update)),
            Phase::Inward => (&self.normed, Some(inner)),
            Phase::Down => (inner, Some(&self.network_update)),
            Phase::Head => (self.embedded.as_ref().unwrap_or(&self.normed), None),
        }
    }

    /// What a stage that starts with a task needs from the one before it: vectors, and how many words of each.
    pub fn live_before(&self, task: &Task) -> Vec<(&Vectors, usize)> {
        let (Residual { sum, carry }, (input, output)) = (&self.residual, self.operands(task));
        let whole = [(sum, true), (carry, task.phase != Phase::Head), (input, !task.phase.starts_with_norm())];
        let whole = whole.into_iter().filter(|&(_, is_live)| is_live).map(|(vectors, _)| (vectors, vectors.words));
        whole.chain(output.filter(|_| task.words.start > 0).map(|made| (made, task.words.start))).collect()
    }

    /// The rooms in which one of a device's sections attends for all tokens. Tokens that come from DRAM share a room only
    /// while their vectors take at most half of it, so that long tiles of scores still fit.
    pub fn attention_rooms(&self, shapes: &Shapes, sections: &[HeadLayout], index: usize) -> Vec<AttentionRoom> {
        let (layout, first) = (&sections[index], projected_words(&sections[..index]));
        let all = Window { tokens: 0..self.tokens(), words: first..first + layout.offsets().end };
        let after_queries = |view: View, window: &Window| view.at(window.tokens.end - 1, first + layout.offsets().keys);
        if let Some(positions) = self.positions {
            let view = self.projected.view(&all, self.workspace.start);
            let rope = self.beside([&self.projected].into_iter().chain((index > 0).then_some(&self.attended)));
            let start = if sections.len() == 1 { after_queries(view, &all) } else { rope.start };
            return vec![AttentionRoom {
                window: all,
                view,
                positions,
                rope,
                scores: Scratch::between(start, rope.end()),
            }];
        }
        let fit = |&tokens: &usize| {
            spilled_attention_words(shapes.each_token, layout, tokens).max(2 * tokens * all.words.len())
                <= self.workspace.words
        };
        let room = |window: Window| {
            let mut rope = self.workspace;
            let positions = rope.take(window.tokens.len() * self.position_words);
            let view = self.projected.view_from(&window, &mut rope);
            let scores = Scratch::between(after_queries(view, &window), rope.end());
            AttentionRoom { window, view, positions, rope, scores }
        };
        let together = (1..=self.tokens()).rfind(fit).unwrap_or(1);
        all.split(together * all.words.len()).into_iter().map(room).collect()
    }
}

impl AttentionRoom {
    pub fn tiling(&self, shapes: &Shapes, layout: &HeadLayout) -> Tiling {
        let words = self.scores.words - Attention::sum_words(layout, self.window.tokens.len());
        Tiling::new(layout, words, shapes.allotment.global_buffer_words)
    }
}
