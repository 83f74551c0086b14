//! One stage's instructions for a microbatch. Every device of its group walks the same tasks, and those other than the
//! master skip all but their own rows and heads.
//!
//! The host must hear which experts a router has chosen before it can name their rows. So routers divide a stage's work
//! into *legs*, each a program of its own. A model without experts has one.

use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::Address;

use super::frame::{AttentionRoom, Frame};
use super::placement::{
    EMBEDDING_SCALE_ROW, FLOOR_ROW, HEAD_FLOOR_ROW, ONES_ROW, Operation, Placement, QUERY_SCALE_ROW, WINDOW_MASK_ROWS,
};
use super::task::Task;
use crate::Operator;
use crate::model::ResidualOrder;
use crate::operators::program::{Microbatch, Program, Token};
use crate::operators::{
    Attendee, Attention, Factor, HeadLayout, HeadNorm, Norm, Output, Phase, Product, Rope, Routing, Scratch, Span,
    Start, Vectors, Window,
};

/// A stage's program under construction.
pub(super) struct Stage<'a> {
    pub placement: &'a Placement,
    pub frame: Frame,
    pub program: Program,
    /// The one whose instructions it keeps.
    pub leg: usize,
}

impl<'a> Stage<'a> {
    pub fn new(placement: &'a Placement, microbatch: &Microbatch) -> Self {
        let (partition, frame) = (&placement.partition, placement.frame(microbatch.tokens.len()));
        let (stage, group, scratch_row) = (partition.stage, partition.group, placement.scratch_row);
        let program = Program::new(stage, microbatch, group, &partition.channels, scratch_row, frame.ones);
        Self { placement, frame, program, leg: 0 }
    }

    /// In the first leg, fetches the constants that the tasks use.
    pub fn prologue(&mut self) {
        let Self { placement, frame, program, leg: 0 } = self else { return };
        program.label.operator = Operator::Embedding;
        program.fetch_row(&placement.constants, ONES_ROW, frame.ones);
        if placement.partition.group.is_master() {
            program.fetch_row(&placement.constants, FLOOR_ROW, frame.floor);
        }
        if let Some(first) = frame.positions.filter(|_| !placement.sections().is_empty()) {
            let tokens = program.microbatch.tokens.clone();
            self.fetch_positions(&tokens, first);
        }
    }

    fn fetch_positions(&mut self, tokens: &[Token], first: Address) {
        let Self { placement, frame, program, .. } = self;
        let (shapes, constants) = (&placement.shapes, &placement.constants);
        for (index, token) in tokens.iter().enumerate() {
            let masks = first + index * frame.position_words;
            let first_lane = Span::new(token.position, shapes.window).first_lane();
            let rows = [token.position % LANES, WINDOW_MASK_ROWS + first_lane, WINDOW_MASK_ROWS + LANES];
            (0..shapes.each_token.masks).for_each(|mask| program.fetch_row(constants, rows[mask], masks + mask));
            let first_row = if token.is_short && shapes.short_positions.is_some() { shapes.positions } else { 0 };
            let factors = masks + shapes.each_token.masks;
            match shapes.architecture.learned_positions {
                true => program.fetch_row(constants, QUERY_SCALE_ROW, factors),
                false => program.fetch_row(&placement.position_table, first_row + token.position, factors),
            }
        }
    }

    /// In the first leg of the first stage, starts the residual streams.
    pub fn embed(&mut self) {
        let Self { placement, frame, program, leg: 0 } = self else { return };
        let embedding = placement.embedding.as_ref().or(placement.operations.last().map(|head| &head.matrix));
        if let Some(embedding) = embedding.filter(|_| placement.partition.embeds()) {
            let architecture = placement.shapes.architecture;
            let scale = architecture.scaled_embedding.then_some(frame.scalars);
            scale.into_iter().for_each(|word| program.fetch_row(&placement.constants, EMBEDDING_SCALE_ROW, word));
            let start = Start {
                embedding,
                projection: placement.projection.as_ref().zip(frame.embedded.as_ref()),
                scale,
                positions: architecture.learned_positions.then_some(&placement.position_table),
            };
            frame.residual.start(program, start, frame.beside(&frame.embedded));
        }
    }

    /// Its leg of some tasks. Legs count from the first of those.
    pub fn run(&mut self, is_wanted: impl Fn(&Task) -> bool) {
        let mut leg = 0;
        for operation in self.placement.operations.iter().filter(|operation| is_wanted(&operation.task)) {
            let Task { layer, phase, .. } = operation.task;
            (self.program.label.layer, self.program.label.phase) =
                ((phase != Phase::Head).then_some(layer), Some(phase));
            if leg == self.leg {
                if phase == Phase::Attention { self.attend(operation) } else { self.supply(operation) }
            }
            leg += usize::from(operation.task.routes());
            if leg == self.leg && phase != Phase::Attention {
                self.multiply(operation);
            }
        }
        self.program.catch_up();
        self.program.pauses = leg > self.leg;
        (self.program.label.layer, self.program.label.phase) = (None, None);
    }

    /// Gives the group a product's input, from the norm before it. With experts, it also chooses them.
    fn supply(&mut self, operation @ Operation { task, split, lead, .. }: &Operation) {
        let Self { placement, frame, program, .. } = self;
        let (input, output) = frame.operands(task);
        if placement.partition.group.is_master() && task.phase.starts_with_norm() {
            let (sum, normed) = (&frame.residual.sum, &frame.normed);
            let scratch = frame.beside([normed].into_iter().chain(output));
            program.label.operator = Operator::Norm;
            match placement.norm(frame, operation) {
                Some(norm) => norm.emit(program, sum, normed, scratch),
                None => program.copy_vectors(normed, sum, scratch),
            }
            if let Some(projection) = lead.as_ref().filter(|_| task.phase == Phase::Head) {
                let output = Output { vectors: input, first_word: 0, table: None };
                program.gemv(projection, normed, output, frame.beside([normed, input]));
            }
        }
        let scratch = frame.beside([input].into_iter().chain(output));
        program.label.operator = task.phase.operator();
        program.broadcast(split.members, input, scratch);
        if let Some((routing, router)) = placement.routing(frame, task).zip(lead.as_ref()) {
            routing.choose(program, router, input, scratch);
        }
    }

    /// A matrix product, with the addition after it.
    fn multiply(&mut self, operation @ Operation { task, split, matrix, .. }: &Operation) {
        let Self { placement, frame, program, .. } = self;
        let ((input, output), is_master) = (frame.operands(task), placement.partition.group.is_master());
        let (scratch, routing) = (frame.beside([input].into_iter().chain(output)), placement.routing(frame, task));
        program.label.operator = task.phase.operator();
        let Some(vectors) = output else {
            return program.gemv_to_host(matrix, input, placement.logit_cap_table, scratch);
        };
        let table = (task.phase == Phase::Inward).then_some(placement.activation_table);
        let output = Output { vectors, first_word: split.own.start, table };
        match &routing {
            Some(routing) if task.routes() => routing.run_experts(program, matrix, input, output, scratch),
            Some(_) => program.gemv_sums(matrix, &program.microbatch.experts.clone(), input, output, scratch),
            None => program.gemv(matrix, input, output, scratch),
        }
        // Each device attends with the projections that it has made.
        if task.phase != Phase::Projections {
            program.gather(split, vectors, scratch);
        }
        if let Some(routing) = routing.filter(|_| is_master && task.routes()) {
            routing.weigh(program, vectors, &task.words, scratch);
        }
        if is_master && task.phase.ends_with_addition() && placement.shapes.ends_phase(task) {
            placement.end_block(program, frame, operation, vectors);
        }
    }

    fn attend(&mut self, operation: &Operation) {
        let (shapes, sections) = (&self.placement.shapes, self.placement.sections());
        for section in 0..sections.len() {
            for room in self.frame.attention_rooms(shapes, sections, section) {
                self.attend_in(&room, section, operation);
            }
        }
        let attended = &self.frame.attended;
        self.program.gather(&operation.split, attended, self.frame.beside([attended]));
    }

    fn attend_in(&mut self, room: &AttentionRoom, section: usize, operation: &Operation) {
        let (placement, AttentionRoom { window, view, .. }) = (self.placement, room);
        let (layout, tokens) =
            (&placement.sections()[section], self.program.microbatch.tokens[window.tokens.clone()].to_vec());
        self.program.label.operator = Operator::Rope;
        self.program.fetch(&self.frame.projected, window, *view);
        if self.frame.positions.is_none() {
            self.fetch_positions(&tokens, room.positions);
        }

        let Self { frame, program, .. } = self;
        let is_windowed = operation.task.kind.is_windowed;
        let caches = &placement.caches[usize::from(is_windowed)][section];
        // An output that is bound for DRAM replaces its queries.
        let output_of = |index: usize| {
            let outputs = Window { tokens: index..index + 1, words: layout.outputs() };
            (frame.attended.view(&outputs, view.at(index, window.words.start)), outputs)
        };
        let attendee = |(index, token): (usize, &Token)| {
            let first_cache = (operation.earlier_caches * placement.queries + token.query) * layout.waves.len();
            Attendee {
                span: Span::new(token.position, placement.shapes.window.filter(|_| is_windowed)),
                caches: (0..layout.waves.len()).map(|wave| caches.get(first_cache + wave)).collect(),
                vectors: view.at(index, window.words.start),
                masks: room.positions + (index - window.tokens.start) * frame.position_words,
                output: output_of(index).0.at(index, layout.outputs().start),
            }
        };
        let attendees: Vec<_> = window.tokens.clone().zip(&tokens).map(attendee).collect();
        if let Some(gains) = &placement.head_gains {
            program.fetch_row(&placement.constants, HEAD_FLOOR_ROW, frame.scalars);
            let norm = HeadNorm { layout, gains: (gains, operation.earlier_attentions), floor: frame.scalars };
            norm.emit(program, &Vec::from_iter(attendees.iter().map(|token| token.vectors)), room.rope);
        }
        position_queries_and_keys(program, placement, layout, &attendees, is_windowed, room.rope);
        let (Placement { ones, spilled_scores, .. }, allotment) = (placement, placement.shapes.allotment);
        Attention {
            layout,
            ones: *ones,
            spilled_scores: *spilled_scores,
            cap: placement.score_cap_table,
            global_buffer_words: allotment.global_buffer_words,
        }
        .emit(program, &attendees, room.scores);
        for (view, outputs) in window.tokens.clone().map(output_of) {
            program.store(&frame.attended, &outputs, view);
        }
    }
}

impl Placement {
    fn norm(&self, frame: &Frame, operation: &Operation) -> Option<Norm<'_>> {
        self.shapes.norm_of(&operation.task).map(|_| Norm {
            size: self.hidden_size,
            weights: &self.norm_weights,
            centring: self.centring.as_ref(),
            index: operation.earlier_norms,
            floor: frame.floor,
            scalars: frame.scalars,
        })
    }

    fn routing(&self, frame: &Frame, task: &Task) -> Option<Routing<'_>> {
        self.shapes.experts_in(task).map(|experts| Routing { experts, tokens: frame.tokens(), start: frame.routing })
    }

    /// Brings a block's updates into the residual stream.
    fn end_block(&self, program: &mut Program, frame: &Frame, operation: &Operation, updates: &Vectors) {
        let (residual, scratch, phase) = (&frame.residual, frame.beside([updates]), operation.task.phase);
        match (self.shapes.architecture.order, self.norm(frame, operation)) {
            (ResidualOrder::Parallel, _) if phase == Phase::Output => residual.defer(program, updates, scratch),
            (ResidualOrder::PostNorm, Some(norm)) => {
                residual.add_rounded(program, updates, scratch);
                norm.emit(program, &residual.sum, &residual.sum, frame.workspace);
            }
            (_, norm) => {
                norm.into_iter().for_each(|norm| norm.emit(program, updates, updates, scratch));
                residual.add(program, updates, scratch);
            }
        }
        if phase == Phase::Down && program.microbatch.reports_layers {
            residual.report(program, frame.workspace);
        }
    }
}

/// A token's factors follow its masks. With learned positions they are only the queries' scale.
fn position_queries_and_keys(
    program: &mut Program,
    placement: &Placement,
    layout: &HeadLayout,
    attendees: &[Attendee],
    is_windowed: bool,
    scratch: Scratch,
) {
    program.label.operator = Operator::Rope;
    let words = placement.shapes.each_token;
    let offset = words.masks + if is_windowed && words.rope_tables > 1 { Rope::table_words(layout) } else { 0 };
    let ropes: Vec<_> =
        attendees.iter().map(|token| Rope { vectors: token.vectors, table: token.masks + offset }).collect();
    if placement.shapes.architecture.learned_positions {
        let words = layout.offsets().keys;
        let scaled =
            |&Rope { vectors, table }| Product { target: vectors, source: vectors, factor: Factor::Word(table), words };
        program.multiply(ropes.iter().map(scaled));
    } else {
        Rope::emit(program, layout, &ropes, scratch);
    }
}
