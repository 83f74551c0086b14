//! Identities that join what a circuit splits up to meet its clock: products, shifts and sign extensions.
//!
//! Only the simulator's graph gets them. The Verilog keeps the structure of the source.

use crate::design::flatten::rebuild;
use crate::design::graph::{Binary, Graph, NodeId, Op, WORD_BITS};

/// A value without the constant zeros around it, and the number of those below it.
#[derive(Clone, Copy)]
struct Field {
    value: NodeId,
    shift: usize,
}

/// Like [`rebuild`], for leaves too.
pub(super) fn build(graph: &mut Graph, op: &Op, width: usize, operands: &[NodeId]) -> NodeId {
    let shorter = match (op, operands) {
        (Op::Leaf(_), _) => Some(graph.add(op.clone(), width)),
        (Op::Binary(Binary::Mul, ..), &[a, b]) => product(graph, a, b, width),
        (Op::Binary(Binary::Add, ..), &[a, b]) => sum_of_products(graph, a, b),
        (Op::Binary(Binary::Shr, ..), &[a, by]) => second_shift(graph, a, by),
        (&Op::Slice { offset, .. }, &[of]) => field_of_choice(graph, of, offset, width),
        (Op::Concat(_), &[low, high]) => sign_extension(graph, low, high),
        _ => None,
    };
    shorter.unwrap_or_else(|| rebuild(graph, op, width, operands))
}

fn field(graph: &mut Graph, id: NodeId) -> Field {
    let (trimmed, parts) = (graph.trim(id), graph.parts(id));
    let shift = if parts.len() > 1 && graph.is_zero(parts[0]) { graph[parts[0]].width } else { 0 };
    Field { value: graph.slice(trimmed, shift, graph[trimmed].width - shift), shift }
}

/// The sum of two fields, if they have no bit in common.
fn joined(graph: &mut Graph, a: Field, b: Field) -> Option<NodeId> {
    let (low, high) = if a.shift <= b.shift { (a, b) } else { (b, a) };
    let gap = high.shift.checked_sub(low.shift + graph[low.value].width)?;
    let mut zeros = |width| (width > 0).then(|| graph.constant(0u32, width));
    let parts = [zeros(low.shift), Some(low.value), zeros(gap), Some(high.value)];
    Some(graph.concat(parts.into_iter().flatten())).filter(|&sum| graph[sum].width <= WORD_BITS)
}

/// A product no wider than its factors need, so that the slices taken of it fall away.
fn product(graph: &mut Graph, a: NodeId, b: NodeId, width: usize) -> Option<NodeId> {
    let (a, b) = (graph.trim(a), graph.trim(b));
    let product = (graph[a].width + graph[b].width <= WORD_BITS).then(|| graph.binary(Binary::Mul, a, b))?;
    Some(graph.slice(product, 0, width))
}

/// `(a * x << i) + (a * y << j)` is `a * ((x << i) + (y << j))`.
fn sum_of_products(graph: &mut Graph, first: NodeId, second: NodeId) -> Option<NodeId> {
    let mut factors = |term: NodeId| {
        let Field { value, shift } = field(graph, term);
        let Op::Binary(Binary::Mul, a, b) = graph[value].op else { return None };
        Some([(a, Field { value: b, shift }), (b, Field { value: a, shift })])
    };
    let (ours, theirs) = (factors(first)?, factors(second)?);
    let mut pairings = ours.into_iter().flat_map(|ours| theirs.map(|theirs| (ours, theirs)));
    let ((common, x), (_, y)) = pairings.find(|(ours, theirs)| ours.0 == theirs.0)?;
    let sum = joined(graph, x, y)?;
    product(graph, common, sum, graph[first].width)
}

/// `a >> x >> y` is `a >> (x + y)`, also if the first result may be cleared.
fn second_shift(graph: &mut Graph, shifted: NodeId, by: NodeId) -> Option<NodeId> {
    match graph[shifted].op {
        Op::Binary(Binary::Shr, a, first) => {
            let [first, by] = [first, by].map(|amount| field(graph, amount));
            joined(graph, first, by).map(|sum| graph.binary(Binary::Shr, a, sum))
        }
        Op::Mux { select, then, otherwise } if graph.is_zero(otherwise) => {
            let then = second_shift(graph, then, by)?;
            Some(unbounded_shift(graph, select, then).unwrap_or_else(|| graph.mux(select, then, otherwise)))
        }
        _ => None,
    }
}

/// A shift by the low bits of an amount, which counts only if the rest `is_small`, is a shift by all of it.
fn unbounded_shift(graph: &mut Graph, is_small: NodeId, shifted: NodeId) -> Option<NodeId> {
    let (Op::Binary(Binary::Eq, rest, zero), Op::Binary(Binary::Shr, a, low)) =
        (graph[is_small].op.clone(), graph[shifted].op.clone())
    else {
        return None;
    };
    let low_bits = graph[low].width;
    let shifts_all_out = low_bits >= graph[a].width.next_power_of_two().ilog2() as usize;
    (graph.is_zero(zero) && shifts_all_out && low_bits + graph[rest].width <= WORD_BITS).then(|| {
        let amount = graph.concat([low, rest]);
        graph.binary(Binary::Shr, a, amount)
    })
}

/// A field of a struct that may be replaced by a constant is had without packing the struct.
fn field_of_choice(graph: &mut Graph, of: NodeId, offset: usize, width: usize) -> Option<NodeId> {
    let Op::Mux { select, then, otherwise } = graph[of].op else { return None };
    let [then, otherwise] = [then, otherwise].map(|arm| graph.slice(arm, offset, width));
    let is_free = |arm: NodeId| !matches!(graph[arm].op, Op::Slice { .. } | Op::Concat(_));
    let has_constant = graph.value(then).or(graph.value(otherwise)).is_some();
    (has_constant && is_free(then) && is_free(otherwise)).then(|| graph.mux(select, then, otherwise))
}

/// `low` under copies of its top bit is `low` computed at the full width, if it cannot overflow.
fn sign_extension(graph: &mut Graph, low: NodeId, high: NodeId) -> Option<NodeId> {
    let Op::Mux { select, then, otherwise } = graph[high].op else { return None };
    let is_sign = graph[select].op == Op::Slice { of: low, offset: graph[low].width - 1 };
    (is_sign && graph.is_ones(then) && graph.is_zero(otherwise)).then_some(())?;
    widened(graph, low, graph[low].width + graph[high].width)
}

/// A two's complement number at a greater width.
fn widened(graph: &mut Graph, id: NodeId, width: usize) -> Option<NodeId> {
    let positive = |graph: &mut Graph, id: NodeId| {
        let sign = graph.slice(id, graph[id].width - 1, 1);
        graph.is_zero(sign).then(|| graph.slice(id, 0, width))
    };
    match graph[id].op {
        Op::Mux { select, then, otherwise } => {
            let (then, otherwise) = (widened(graph, then, width)?, widened(graph, otherwise, width)?);
            Some(graph.mux(select, then, otherwise))
        }
        Op::Binary(Binary::Sub, a, b) => {
            let (a, b) = (positive(graph, a)?, positive(graph, b)?);
            Some(graph.binary(Binary::Sub, a, b))
        }
        _ => positive(graph, id),
    }
}
