//! The residual stream.

use nearbank_circuits::float::Arithmetic::{self, Add, Subtract};
use nearbank_circuits::isa::{Address, Instruction};

use super::program::Program;
use super::{Factor, Matrix, Operator, Output, Product, Scratch, Vectors, View, Window};

/// A running sum of every block's update.
///
/// Rounding it to BF16 twice a layer would be the largest error in a model, so it is a compensated (Kahan) sum:
/// what each addition rounds off is the *carry*, and joins the next update.
#[derive(Clone, Copy)]
pub(crate) struct Residual {
    pub sum: Vectors,
    pub carry: Vectors,
}

/// What a residual stream starts from.
#[derive(Clone, Copy)]
pub(crate) struct Start<'a> {
    pub embedding: &'a Matrix,
    /// Widens the embedding's rows, which wait in these vectors.
    pub projection: Option<(&'a Matrix, &'a Vectors)>,
    /// A word that they are multiplied by.
    pub scale: Option<Address>,
    /// Learned vectors to add. There are some if there is a projection.
    pub positions: Option<&'a Matrix>,
}

/// Copies a window of the tokens' rows of the embedding.
fn look_up(program: &mut Program, embedding: &Matrix, window: &Window, view: View) {
    for index in window.tokens.clone() {
        let id = program.microbatch.tokens[index].id;
        program.fetch_row_words(embedding, id, &window.words, view.at(index, window.words.start));
    }
}

impl Residual {
    /// Starts each token's from its row of the embedding.
    pub fn start(
        &self,
        program: &mut Program,
        Start { embedding, projection, scale, positions }: Start<'_>,
        scratch: Scratch,
    ) {
        if let Some((matrix, rows)) = projection {
            for (window, [view]) in windows([rows], scratch) {
                look_up(program, embedding, &window, view);
                program.store(rows, &window, view);
            }
            program.gemv(matrix, rows, Output { vectors: &self.sum, first_word: 0, table: None }, scratch);
        }
        for (window, [sum, carry]) in windows([&self.sum, &self.carry], scratch) {
            projection.iter().for_each(|_| program.fetch(&self.sum, &window, sum));
            for index in window.tokens.clone() {
                let (token, first) = (program.microbatch.tokens[index], window.words.start);
                if projection.is_none() {
                    program.fetch_row_words(embedding, token.id, &window.words, sum.at(index, first));
                }
                // Any finite values will do for the carry, which is then cleared.
                let (table, row) = positions.map_or((embedding, token.id), |table| (table, token.position));
                program.fetch_row_words(table, row, &window.words, carry.at(index, first));
            }
            let target = sum.start_of(&window);
            program.multiply(scale.map(|word| Product {
                target,
                source: target,
                factor: Factor::Word(word),
                words: window.size(),
            }));
            positions.iter().for_each(|_| combine(program, &window, sum, Add, carry));
            combine(program, &window, carry, Subtract, carry);
            program.store(&self.sum, &window, sum);
            program.store(&self.carry, &window, carry);
        }
    }

    /// Adds a block's update, and may overwrite it.
    pub fn add(&self, program: &mut Program, updates: &Vectors, scratch: Scratch) {
        program.label.operator = Operator::Residual;
        let operands = [&self.sum, &self.carry, updates];
        for (window, views @ [sum, carry, update]) in windows(operands, scratch) {
            operands.into_iter().zip(views).for_each(|(vectors, view)| program.fetch(vectors, &window, view));
            // Once it has joined the update, the carry holds a copy of the old sum.
            for (target, arithmetic, source) in [
                (update, Add, carry),
                (carry, Subtract, carry),
                (carry, Add, sum),
                (sum, Add, update),
                (carry, Subtract, sum),
            ] {
                combine(program, &window, target, arithmetic, source);
            }
            // The sum is ready, so the next norm can start.
            program.postpone(Instruction::acc(window.size(), carry.start_of(&window), update.start_of(&window), Add));
            program.store(&self.sum, &window, sum);
            program.store(&self.carry, &window, carry);
        }
    }

    /// Keeps a block's update in the carry, so that the next block still reads the sum without it.
    pub fn defer(&self, program: &mut Program, updates: &Vectors, scratch: Scratch) {
        add_plainly(program, &self.carry, updates, scratch);
    }

    /// Adds an update to a sum that a norm is about to replace, and that therefore has no use for a carry.
    pub fn add_rounded(&self, program: &mut Program, updates: &Vectors, scratch: Scratch) {
        add_plainly(program, &self.sum, updates, scratch);
    }

    /// Sends each token's sum to the host.
    pub fn report(&self, program: &mut Program, scratch: Scratch) {
        for (window, [sum]) in windows([&self.sum], scratch) {
            program.fetch(&self.sum, &window, sum);
            window.tokens.for_each(|token| program.send_to_host(token, self.sum.words, sum.at(token, 0)));
        }
    }
}

fn add_plainly(program: &mut Program, targets: &Vectors, updates: &Vectors, scratch: Scratch) {
    program.label.operator = Operator::Residual;
    for (window, [target, update]) in windows([targets, updates], scratch) {
        program.fetch(targets, &window, target);
        program.fetch(updates, &window, update);
        combine(program, &window, target, Add, update);
        program.store(targets, &window, target);
    }
}

/// Windows of vectors of one shape that fit the scratch together, each with every operand's view of it.
fn windows<const N: usize>(operands: [&Vectors; N], scratch: Scratch) -> Vec<(Window, [View; N])> {
    let spilled = operands.iter().filter(|vectors| vectors.is_spilled()).count();
    let with_views = |window: Window| {
        let mut left = scratch;
        let views = operands.map(|vectors| vectors.view_from(&window, &mut left));
        (window, views)
    };
    let room = scratch.words.checked_div(spilled).unwrap_or(usize::MAX);
    operands[0].whole().split(room).into_iter().map(with_views).collect()
}

fn combine(program: &mut Program, window: &Window, target: View, arithmetic: Arithmetic, source: View) {
    program.push(Instruction::acc(window.size(), target.start_of(window), source.start_of(window), arithmetic));
}
