//! A model's sizes in words, with its heads dealt to the devices of a group. All stages of a plan share them.

use nearbank_circuits::device::DeviceSize;

use super::frame::Frame;
use super::plan::Plan;
use super::task::{LayerKind, Task};
use crate::model::{Architecture, Config, Experts};
use crate::operators::memory::words_for;
use crate::operators::{CacheLayout, HeadLayout, Phase, Rope, Routing, Shape, Span};

/// What a stage has of each device of its group.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allotment {
    pub channels: usize,
    pub buffer_words: usize,
    pub global_buffer_words: usize,
    pub rows: usize,
    pub banks_per_pu: usize,
}

impl Allotment {
    /// For one of so many stages side by side.
    pub fn new(size: DeviceSize, beside: usize) -> Self {
        Self {
            channels: size.channels() / beside,
            buffer_words: size.buffer_words() / beside,
            global_buffer_words: size.global_buffer_words(),
            rows: size.rows(),
            banks_per_pu: size.banks_per_pu(),
        }
    }
}

/// What each token has in the Shared Buffer besides its vectors.
#[derive(Clone, Copy)]
pub(crate) struct TokenWords {
    pub masks: usize,
    /// None with learned positions, and two where the layers with a window have their own.
    pub rope_tables: usize,
    pub routing: usize,
}

impl TokenWords {
    /// A position's RoPE tables, or the queries' scale.
    pub fn factors(self, layout: &HeadLayout) -> usize {
        (self.rope_tables * Rope::table_words(layout)).max(1)
    }

    /// Its masks, and then those.
    pub fn position(self, layout: &HeadLayout) -> usize {
        self.masks + self.factors(layout)
    }
}

pub(crate) struct Shapes {
    pub allotment: Allotment,
    pub architecture: Architecture,
    pub experts: Option<Experts>,
    /// Only if a sequence can outgrow it.
    pub window: Option<usize>,
    /// Those of a layer without a window, and with one.
    caches: [CacheLayout; 2],
    /// Each layer's.
    pub layers: Vec<LayerKind>,
    /// Each of those once, with the number of its layers.
    pub kinds: Vec<(LayerKind, usize)>,
    pub each_token: TokenWords,
    pub positions: usize,
    /// The positions of a sequence that takes LongRoPE's short factors, if there can also be one that does not.
    pub short_positions: Option<usize>,
    /// Whether the scores have a cap, and whether the logits have.
    pub caps: [bool; 2],
    pub hidden: usize,
    /// If projections join it to the residual stream.
    pub embedding: Option<usize>,
    inner: usize,
    pub vocabulary: usize,
    /// The outputs of all heads.
    pub attended: usize,
    /// The queries, keys and values of the device with the most. Its sections' lie one after another.
    pub projected: usize,
    /// Those of each device of a group that has heads.
    pub sections: Vec<Vec<HeadLayout>>,
}

fn counted(layers: &[LayerKind]) -> Vec<(LayerKind, usize)> {
    let mut kinds: Vec<(LayerKind, usize)> = vec![];
    for &kind in layers {
        match kinds.iter_mut().find(|known| known.0 == kind) {
            Some((_, count)) => *count += 1,
            None => kinds.push((kind, 1)),
        }
    }
    kinds
}

impl Shapes {
    pub fn new(config: &Config, plan: &Plan, allotment: Allotment, most_copies: Option<usize>) -> Self {
        let (architecture, positions) = (config.architecture, plan.positions);
        let window = config.window.as_ref().map(|window| window.tokens).filter(|&tokens| tokens < positions);
        let layers = Vec::from_iter((0..config.layers).map(|layer| LayerKind {
            is_windowed: config.window_of(layer).is_some() && (window.is_some() || config.has_window_rope()),
            has_experts: config.experts_of(layer).is_some(),
        }));
        let ring = window.map_or(positions, |window| Span::ring_positions(window, plan.batch, positions));
        let caches = [positions, ring].map(|positions| CacheLayout { most_copies, positions });
        let each_token = TokenWords {
            masks: if window.is_some() { Span::MASKS } else { 1 },
            rope_tables: if architecture.learned_positions { 0 } else { 1 + usize::from(config.has_window_rope()) },
            routing: config.experts.as_ref().map_or(0, Routing::token_words),
        };

        let longest = caches[usize::from(layers.iter().all(|kind| kind.is_windowed))];
        let fits = |layout: &HeadLayout| Frame::holds_section(each_token, layout, plan.batch, allotment.buffer_words);
        let sections = HeadLayout::deal(config, plan.width, longest).into_iter();
        let sections: Vec<_> =
            sections.map(|heads| HeadLayout::sections(config, allotment.channels, &heads, longest, fits)).collect();
        let [hidden, inner, vocabulary] = [config.hidden, config.ffn, config.vocabulary].map(words_for);
        Self {
            allotment,
            architecture,
            experts: config.experts.clone(),
            window,
            caches,
            kinds: counted(&layers),
            layers,
            each_token,
            positions,
            short_positions: config.short_context().filter(|&short| short < positions),
            caps: [config.score_cap, config.logit_cap].map(|cap| cap.is_some()),
            hidden,
            embedding: config.embedding_width.map(words_for),
            inner,
            vocabulary,
            attended: config.heads * words_for(config.head_dim),
            projected: sections.iter().map(|own| projected_words(own)).max().unwrap_or(0),
            sections,
        }
    }

    pub fn caches(&self, is_windowed: bool) -> CacheLayout {
        self.caches[usize::from(is_windowed)]
    }

    pub fn experts_of(&self, kind: LayerKind) -> Option<&Experts> {
        self.experts.as_ref().filter(|_| kind.has_experts)
    }

    /// How many inner vectors a token has, and the words of each.
    pub fn inner(&self, kind: LayerKind) -> [usize; 2] {
        self.experts_of(kind).map_or([1, self.inner], |experts| [experts.chosen, words_for(experts.ffn)])
    }

    pub fn sections_of(&self, rank: usize) -> &[HeadLayout] {
        self.sections.get(rank).map_or(&[], |own| own)
    }

    pub fn position_words(&self) -> usize {
        self.each_token.position(&self.sections[0][0])
    }

    /// The words that a phase makes.
    pub fn outputs(&self, kind: LayerKind, phase: Phase) -> usize {
        match phase {
            Phase::Projections => self.projected,
            Phase::Attention => self.attended,
            Phase::Output | Phase::Down => self.hidden,
            Phase::Inward => self.inner(kind)[1],
            Phase::Head => self.vocabulary,
        }
    }

    /// What the busiest device of a group makes of so many of a phase's words. The projections are counted for one already.
    pub fn busiest_share(phase: Phase, words: usize, width: usize) -> usize {
        if phase == Phase::Projections { words } else { words.div_ceil(width) }
    }

    /// The rows of a task's matrix, or of one expert's, that make so many words. Attention has none.
    pub fn matrix(&self, &Task { kind, phase, .. }: &Task, output_words: usize) -> Shape {
        let Architecture { query_key_value_bias, output_bias, ffn_bias, gated, .. } = self.architecture;
        let (input_words, biased) = match phase {
            Phase::Projections => (self.hidden, query_key_value_bias),
            Phase::Attention => return Shape::plain(0, 0),
            Phase::Output => (self.attended, output_bias),
            Phase::Inward => (self.hidden, ffn_bias),
            Phase::Down => (self.inner(kind)[1], ffn_bias),
            Phase::Head => (self.embedding.unwrap_or(self.hidden), false),
        };
        Shape { output_words, input_words, biased, planes: 1 + usize::from(gated && phase == Phase::Inward) }
    }

    /// The experts that have such a matrix each, if a task is theirs.
    pub fn experts_in(&self, task: &Task) -> Option<&Experts> {
        self.experts_of(task.kind).filter(|_| matches!(task.phase, Phase::Inward | Phase::Down))
    }

    /// What a master multiplies the normed vectors by before a task's own matrix: a router, or the projection to the head.
    pub fn lead_matrix(&self, task: &Task) -> Option<Shape> {
        match task.phase {
            Phase::Inward => self.experts_of(task.kind).map(|experts| Routing::router(experts, self.hidden)),
            Phase::Head => self.embedding.map(|words| Shape::plain(words, self.hidden)),
            _ => None,
        }
    }
}

pub(super) fn projected_words(sections: &[HeadLayout]) -> usize {
    sections.iter().map(|layout| layout.offsets().end).sum()
}
