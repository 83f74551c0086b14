//! A decoder-only transformer as programs. Every device of a team walks the same steps, and those
//! other than the master skip all but the matrix products.

mod listing;
mod load;
mod mapping;
mod placement;
mod vectors;

use nearbank_circuits::float::{Arithmetic, LANES};
use nearbank_circuits::isa::Instruction;

pub use listing::SavedLayer;
pub(crate) use mapping::Mapping;
pub use mapping::Share;
use placement::{FLOOR_ROW, Layer, ONES_ROW, Placement, Positioning, QUERY_SCALE_ROW};

use crate::operators::{Factor, Product};
use crate::program::{Operator, Program};

/// One token's pass through a stage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    pub query: usize,
    pub token: usize,
    pub position: usize,
    /// Without logits, it only extends the KV cache.
    pub wants_logits: bool,
}

impl Placement {
    fn program(&self, turn: Turn) -> Program {
        let mut program = self.opening(turn);
        (0..self.layers.len()).for_each(|layer| self.layer(&mut program, layer, turn));
        if let Some(head) = self.head.as_ref().filter(|_| turn.wants_logits) {
            self.normalise(&mut program, 2 * self.layers.len());
            program.operator = Operator::Head;
            program.broadcast(head, self.norm.target);
            program.gemv_to_host(&head.matrix, self.norm.target, self.workspace);
        }
        program
    }

    fn empty_program(&self) -> Program {
        Program::new(self.site.team, &self.site.channels, self.scratch_row, self.ones)
    }

    /// Fetches the constants that the layers use and, in the first stage, starts the residual stream.
    fn opening(&self, Turn { token, position, .. }: Turn) -> Program {
        let mut program = self.empty_program();
        program.fetch_row(&self.constants, ONES_ROW, self.ones);
        if !self.site.team.is_master() {
            return program;
        }
        program.fetch_row(&self.constants, FLOOR_ROW, self.norm.floor);
        program.fetch_row(&self.constants, position % LANES, self.attention.mask);
        match &self.positioning {
            Positioning::Rotary(rope) => program.fetch_row(&self.position_table, position, rope.table),
            Positioning::Learned { query_scale } => program.fetch_row(&self.constants, QUERY_SCALE_ROW, *query_scale),
        }
        let embedding = self.embedding.as_ref().or(self.head.as_ref().map(|head| &head.matrix));
        if let Some(embedding) = embedding.filter(|_| self.site.embeds()) {
            self.residual.start(&mut program, embedding, token);
            if let Positioning::Learned { .. } = self.positioning {
                program.fetch_row(&self.position_table, position, self.workspace);
                program.push(Instruction::acc(self.residual.words, self.residual.sum, self.workspace, Arithmetic::Add));
            }
        }
        program
    }

    /// `index` counts from the stage's first layer.
    fn layer(&self, program: &mut Program, index: usize, turn: Turn) {
        let layer = &self.layers[index];
        self.normalise(program, 2 * index);
        program.operator = Operator::QueryKeyValue;
        program.project(&layer.query_key_value, self.norm.target, self.attention.vectors);
        if self.site.team.is_master() {
            self.position_queries_and_keys(program);
            self.attention.emit(program, &self.heads, &self.caches[turn.query][index], turn.position);
        }
        program.operator = Operator::AttentionOutput;
        program.project(&layer.output, self.attention.output, self.workspace);
        self.add_update(program, self.workspace, true);

        self.normalise(program, 2 * index + 1);
        self.feed_forward(program, layer);
    }

    fn position_queries_and_keys(&self, program: &mut Program) {
        program.operator = Operator::Rope;
        match &self.positioning {
            Positioning::Rotary(rope) => rope.emit(program, &self.heads),
            Positioning::Learned { query_scale } => {
                let (queries, factor) = (self.attention.vectors, Factor::Word(*query_scale));
                program.multiply([Product {
                    target: queries,
                    source: queries,
                    factor,
                    words: self.heads.offsets()[0],
                }]);
            }
        }
    }

    fn feed_forward(&self, program: &mut Program, layer: &Layer) {
        for (index, slice) in layer.feed_forward.iter().enumerate() {
            let (inner, spare) = (self.workspace, self.workspace + slice.up.output_words);
            let (own, words) = (inner + slice.up.own.start, slice.up.own.len());
            program.operator = Operator::GateUp;
            program.broadcast(&slice.up, self.norm.target);
            let activated = slice.gate.as_ref().unwrap_or(&slice.up);
            program.gemv(&activated.matrix, self.norm.target, false, Some(self.activation_table), own);
            if slice.gate.is_some() && words > 0 {
                program.gemv(&slice.up.matrix, self.norm.target, true, None, spare);
                program.multiply([Product { target: own, source: own, factor: Factor::Vector(spare), words }]);
            }
            program.gather(&slice.up, inner);
            program.operator = Operator::Down;
            program.project(&slice.down, inner, spare);
            self.add_update(program, spare, index + 1 == layer.feed_forward.len());
        }
    }

    fn normalise(&self, program: &mut Program, weight_row: usize) {
        if self.site.team.is_master() {
            self.norm.emit(program, weight_row);
        }
    }

    fn add_update(&self, program: &mut Program, update: usize, ends_block: bool) {
        if self.site.team.is_master() {
            self.residual.add(program, update, ends_block);
        }
    }
}
