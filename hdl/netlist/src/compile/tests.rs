//! The passes keep a machine's outputs. The interpreter runs seeded random machines before and after each.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::machine::{Machine, Slot};
use crate::design::graph::{Binary, Graph, NodeId, Op, WORD_BITS};
use crate::design::layout::next_values;
use crate::interpret::lane_interpreter;
use crate::sim::Instances;
use crate::{LANES, Lanes};

const INPUTS: usize = 3;
const CYCLES: usize = 90;

/// Builds a random machine whose first slots are its inputs.
struct Builder {
    random: ChaCha8Rng,
    machine: Machine,
    /// What new logic may read.
    values: Vec<NodeId>,
}

impl Builder {
    fn new(seed: u64) -> Self {
        let (graph, slots, ports, registers, clocked, memories, derived) = Default::default();
        let machine = Machine { graph, slots, ports, registers, clocked, memories, derived };
        let mut builder = Self { random: ChaCha8Rng::seed_from_u64(seed), machine, values: vec![] };
        builder.machine.ports = (0..INPUTS).map(|_| builder.slot(WORD_BITS).0).collect();
        builder
    }

    fn graph(&mut self) -> &mut Graph {
        &mut self.machine.graph
    }

    fn up_to(&mut self, most: usize) -> usize {
        self.random.random_range(1..=most)
    }

    fn slot(&mut self, width: usize) -> (usize, NodeId) {
        let slot = self.machine.slots.len();
        self.machine.slots.push(Slot { class: slot, bundle: None, start: vec![0] });
        self.values.push(self.machine.graph.add(Op::Leaf(slot), width));
        (slot, self.values[self.values.len() - 1])
    }

    fn register(&mut self, next: NodeId) -> (usize, NodeId) {
        let (slot, value) = self.slot(self.machine.graph[next].width);
        self.machine.clocked.push((slot, next));
        (slot, value)
    }

    /// Bits of a value, most often of a recent one, so that pipelines grow deep.
    fn bits(&mut self, width: usize) -> NodeId {
        let reach = if self.random.random_ratio(7, 8) { 2 } else { self.values.len() };
        let value = *self.values[self.values.len() - reach..].choose(&mut self.random).unwrap();
        let offset = self.random.random_range(0..=self.machine.graph[value].width.saturating_sub(width));
        self.graph().slice(value, offset, width)
    }

    /// `value << shift`, cut or filled to a width.
    fn placed(&mut self, value: NodeId, shift: usize, width: usize) -> NodeId {
        let (value, shift) = (self.graph().slice(value, 0, width), self.graph().constant(shift, 8));
        self.graph().binary(Binary::Shl, value, shift)
    }

    fn logic(&mut self, width: usize) -> NodeId {
        let [a, b, select] = [width, width, 1].map(|width| self.bits(width));
        match self.up_to(6) {
            1 => a,
            2 => self.graph().not(a),
            3 => self.graph().mux(select, a, b),
            4 => self.graph().binary(Binary::Add, a, b),
            _ => self.graph().binary(Binary::Xor, a, b),
        }
    }

    /// Pipelines with side branches, twins, registers that feed themselves, and one loop round them all.
    fn pipelines(mut self) -> Machine {
        let (returning, _) = self.slot(WORD_BITS);
        for _ in 0..self.up_to(80) {
            let width = self.up_to(12) + 8;
            if self.random.random_ratio(1, 25) {
                let ((slot, own), other) = (self.slot(width), self.logic(width));
                let next = self.graph().binary(Binary::Sub, other, own);
                self.machine.clocked.push((slot, next));
                continue;
            }
            let next = self.logic(width);
            let (slot, _) = self.register(next);
            match self.up_to(20) {
                1 => self.machine.ports.push(slot),
                2 => drop(self.register(next)),
                _ => {}
            }
        }
        let last = self.logic(WORD_BITS);
        self.machine.clocked.push((returning, last));
        self.with_output(last)
    }

    fn with_output(mut self, value: NodeId) -> Machine {
        let (slot, _) = self.slot(self.machine.graph[value].width);
        self.machine.ports.push(slot);
        self.machine.derived.push((slot, value));
        self.machine
    }

    /// Two partial products, which may overlap or overflow.
    fn products(mut self) -> Machine {
        let (width, common) = (self.up_to(WORD_BITS), self.up_to(16));
        let common = self.bits(common);
        let [a, b] = [(); 2].map(|()| {
            let (bits, shift) = (self.up_to(6), self.up_to(9) - 1);
            let factor = self.bits(bits);
            let [common, factor] = [common, factor].map(|value| self.placed(value, 0, 16));
            let product = self.graph().binary(Binary::Mul, common, factor);
            self.placed(product, shift, width)
        });
        let sum = self.graph().binary(Binary::Add, a, b);
        self.with_output(sum)
    }

    /// A coarse shift that far amounts clear, and a fine one.
    fn shifts(mut self) -> Machine {
        let (width, fine_bits, coarse_bits) = (self.up_to(WORD_BITS), self.up_to(3), self.up_to(3));
        let [value, fine, coarse, far] = [width, fine_bits, coarse_bits, 1 + width % 2].map(|width| self.bits(width));
        let step = self.up_to(3);
        let coarse = self.placed(coarse, step, step + coarse_bits);
        let graph = self.graph();
        let (zero, limit) = (graph.constant(0u32, width), graph.constant(width % 3 / 2, graph[far].width));
        let (shifted, is_near) = (graph.binary(Binary::Shr, value, coarse), graph.binary(Binary::Eq, far, limit));
        let cleared = graph.mux(is_near, shifted, zero);
        let result = graph.binary(Binary::Shr, cleared, fine);
        self.with_output(result)
    }

    /// A difference or its second operand, which may overflow, under copies of one of its top bits.
    fn extensions(mut self) -> Machine {
        let (width, extra, bit) = (self.up_to(20) + 2, self.up_to(9) + 1, self.up_to(4) / 4);
        let [a, b] = [(); 2].map(|()| {
            let bits = width - self.up_to(3) / 2;
            let value = self.bits(bits);
            self.placed(value, 0, width)
        });
        let (select, graph) = (self.bits(1), self.graph());
        let difference = graph.binary(Binary::Sub, a, b);
        let low = graph.mux(select, difference, b);
        let sign = graph.slice(low, width - 1 - bit, 1);
        let [ones, zeros] = [u32::MAX, 0].map(|value| graph.constant(value, extra));
        let high = graph.mux(sign, ones, zeros);
        let result = graph.concat([low, high]);
        self.with_output(result)
    }

    /// Some bits of a choice between a struct and a constant.
    fn fields(mut self) -> Machine {
        let (widths, constant) = ([(); 2].map(|()| self.up_to(2) + 1), self.random.random::<u32>());
        let (parts, select) = (widths.map(|width| self.logic(width)), self.bits(1));
        let (offset, width, graph) = (self.up_to(4) - 1, self.up_to(2) + 1, self.graph());
        let (packed, constant) = (graph.concat(parts), graph.constant(constant, widths[0] + widths[1]));
        let choice = graph.mux(select, constant, packed);
        let result = graph.slice(choice, offset, width);
        self.with_output(result)
    }
}

/// The same machine with each delay line as registers in a row.
fn unrolled(mut machine: Machine) -> Machine {
    for (slot, mut next) in std::mem::take(&mut machine.clocked) {
        for value in machine.slots[slot].start.split_off(1).into_iter().rev() {
            machine.clocked.push((machine.slots.len(), next));
            next = machine.graph.add(Op::Leaf(machine.slots.len()), machine.graph[next].width);
            machine.slots.push(Slot { class: 0, bundle: None, start: vec![value] });
        }
        machine.clocked.push((slot, next));
    }
    machine
}

/// The ports after each edge.
fn run(machine: &Machine) -> Vec<Lanes> {
    let (machine, mut random) = (unrolled(machine.clone()), ChaCha8Rng::seed_from_u64(0));
    let mut slots: Vec<_> = machine.slots.iter().map(|slot| Lanes([slot.start[0]; _])).collect();
    let mut instances = Instances::new(LANES, vec![], vec![]);
    let (ports, mut interpreter, mut seen) = (machine.ports.clone(), lane_interpreter(machine, crate::LANES), vec![]);
    for cycle in 0..CYCLES {
        slots[..INPUTS].fill_with(|| Lanes(random.random()));
        interpreter.tick(&mut instances, &mut slots, cycle > 0);
        seen.extend(ports.iter().map(|&slot| slots[slot]));
    }
    seen
}

/// Checks a pass on 300 machines, and that it has the `effect` on some of them and not on all.
fn check(build: fn(Builder) -> Machine, pass: fn(Machine) -> Machine, effect: fn(&Machine, &Machine) -> bool) {
    let affected = (0..300).filter(|&seed| {
        let before = build(Builder::new(seed));
        let after = pass(before.clone());
        assert!(run(&before) == run(&after), "seed {seed}");
        effect(&before, &after)
    });
    let affected = affected.count();
    assert!((10..300).contains(&affected), "{affected} machines were affected");
}

fn count(machine: &Machine, is_wanted: fn(&Op) -> bool) -> usize {
    let operations = machine.cone(next_values(&machine.derived)).operations;
    operations.into_iter().filter(|&id| is_wanted(&machine.graph[id].op)).count()
}

#[test]
fn retiming_keeps_every_output_from_the_first_cycle() {
    let has_busy_line = |slot: &Slot| slot.start.len() > 1 && slot.start.iter().any(|&value| value != 0);
    check(
        Builder::pipelines,
        |machine| machine.retimed(),
        |_, after| after.slots.iter().any(|slot| slot.start.len() > 1),
    );
    assert!((0..50).any(|seed| Builder::new(seed).pipelines().retimed().slots.iter().any(has_busy_line)));
}

#[test]
fn twins_and_unread_registers_can_go() {
    let has_fewer = |before: &Machine, after: &Machine| after.clocked.len() < before.clocked.len();
    check(Builder::pipelines, Machine::simplified, has_fewer);
    check(Builder::pipelines, |machine| machine.simplified().retimed().simplified(), has_fewer);
}

#[test]
fn partial_products_join() {
    check(Builder::products, Machine::simplified, |before, after| {
        [before, after].map(|machine| count(machine, |op| matches!(op, Op::Binary(Binary::Mul, ..)))) == [2, 1]
    });
}

#[test]
fn shifts_join() {
    check(Builder::shifts, Machine::simplified, |_, after| count(after, |op| matches!(op, Op::Mux { .. })) == 0);
}

#[test]
fn sign_extensions_fall_away() {
    check(Builder::extensions, Machine::simplified, |_, after| count(after, |op| matches!(op, Op::Mux { .. })) == 1);
}

#[test]
fn fields_skip_their_struct() {
    check(Builder::fields, Machine::simplified, |before, after| {
        [before, after].map(|machine| count(machine, |op| matches!(op, Op::Concat(_)))) == [1, 0]
    });
}
