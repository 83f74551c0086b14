//! Builds the shards of a simulation, and their wiring, from a design's own connections.

use std::collections::{BTreeMap, HashMap};

use num_traits::ToPrimitive;

use super::kernel::Detected;
use super::port::{Place, Port};
use super::ram::Ram;
use super::shard::{Fanout, Group, Shard, Shuffle, Sink};
use super::{Kernel, Options, Probe, Simulator};
use crate::compile::{Layout, Register};
use crate::design::{Direction, Driver, Module};
use crate::flatten::Flattener;
use crate::graph::{NodeId, Op};
use crate::{Design, Error, LANES, Lanes};

/// A pair of slots joined by this many lanes or more is copied as a vector.
const VECTOR_LANES: usize = 4;

/// One instance of a compiled block.
#[derive(Clone, Copy)]
struct Unit {
    shard: usize,
    group: usize,
    lane: usize,
}

/// A word of a unit's input, and the leaf word that drives it.
struct Wire {
    leaf_word: usize,
    to: Unit,
    slot: usize,
}

struct Planner<'a> {
    flat: Flattener<'a>,
    layouts: HashMap<usize, Layout<'a>>,
    /// By scope.
    units: BTreeMap<usize, Unit>,
    shards: Vec<Shard>,
}

pub(super) fn build(
    design: &Design,
    kernels: &[Kernel],
    options: &Options,
    shard_of: &dyn Fn(&str) -> usize,
) -> Result<Simulator, Error> {
    let is_compiled = |module: &Module| kernels.iter().any(|kernel| kernel.rust_type == module.rust_type);
    let flat = Flattener::new(design, design.top_index(), &is_compiled);
    let mut planner = Planner { flat, layouts: HashMap::new(), units: BTreeMap::new(), shards: vec![] };
    planner.place_units(design, kernels, options, shard_of)?;
    let wires = planner.trace_inputs()?;
    let nets = design.top().nets.iter().enumerate().filter(|(_, net)| net.direction().is_some());
    let port_words = nets.clone().map(|(net, _)| planner.flat.net_words(0, net)).collect::<Result<Vec<_>, _>>()?;
    let sources = planner.place_leaves(&wires)?;
    planner.connect(&wires, &sources);

    let (mut ports, mut probes) = (HashMap::new(), vec![]);
    for ((_, net), words) in nets.zip(port_words) {
        let words = words
            .into_iter()
            .map(|word| planner.port_word(word, &sources, &net.name))
            .collect::<Result<Vec<_>, _>>()?;
        probes.push(Probe {
            scope: vec![],
            name: net.name.clone(),
            shape: net.shape.clone(),
            words: words.clone(),
            shift: 0,
        });
        ports.insert(net.name.clone(), Port { words, is_input: net.direction() == Some(Direction::Input) });
    }
    let mut simulator = Simulator { shards: vec![], ports, probes, cycle: 0 };
    if options.probe_depth > 0 {
        simulator.probes.extend(planner.register_probes(options.probe_depth));
    }
    simulator.shards = planner.shards;
    simulator.advance(false);
    Ok(simulator)
}

fn not_wiring(block: &str, signal: &str) -> Error {
    Error::at_signal(block, signal, "is logic between compiled blocks; move it into one, or compile its parent")
}

impl<'a> Planner<'a> {
    /// Gives each compiled instance a lane, filling groups in the order of the hierarchy.
    fn place_units(
        &mut self,
        design: &'a Design,
        kernels: &[Kernel],
        options: &Options,
        shard_of: &dyn Fn(&str) -> usize,
    ) -> Result<(), Error> {
        let mut members: BTreeMap<(usize, usize), Vec<usize>> = BTreeMap::new();
        for (index, scope) in self.flat.scopes.iter().enumerate().filter(|(_, scope)| scope.opaque) {
            members.entry((shard_of(&scope.path.join(".")), scope.module_index)).or_default().push(index);
        }
        let count = members.keys().map(|key| key.0 + 1).max().unwrap_or(1);
        let simd = Detected::new(options.simd)
            .ok_or_else(|| Error::new("simulator", format!("this processor does not run {}", options.simd)))?;
        self.shards = (0..count).map(|index| Shard::new(index, count, simd, options.skip_idle)).collect();

        for ((shard_index, module), scopes) in members {
            let is_compact =
                kernels.iter().any(|kernel| kernel.is_compact && kernel.rust_type == design.modules[module].rust_type);
            let layout = Layout::new(design, module, is_compact)?;
            let (name, fingerprint) = (&layout.module.rust_type, layout.fingerprint());
            if let Some(input) = layout.combinational_input().filter(|_| module != design.top_index()) {
                return Err(Error::at_signal(
                    name,
                    input,
                    "reaches an output without a register; links between compiled blocks must be registered",
                ));
            }
            let kernel = kernels.iter().find(|kernel| kernel.fingerprint == fingerprint);
            let kernel = kernel.ok_or_else(|| {
                Error::in_block(name, "differs from the compiled block of that name; compile this variant too")
            })?;
            let kernel = simd.select(kernel);

            let shard = &mut self.shards[shard_index];
            for scopes in scopes.chunks(LANES) {
                let (first_slot, first_fanout, count) = (shard.state.slots.len(), shard.fanouts.len(), scopes.len());
                let unit = |lane| Unit { shard: shard_index, group: shard.groups.len(), lane };
                self.units.extend(scopes.iter().enumerate().map(|(lane, &scope)| (scope, unit(lane))));
                let rams = layout.memories.iter().map(|memory| Ram::new(memory.depth * memory.words, count)).collect();
                shard.groups.push(Group {
                    kernel,
                    first_slot,
                    count,
                    rams,
                    first_fanout,
                    stirred: u64::MAX,
                    changed: vec![0; layout.published.len()],
                });
                shard.fanouts.extend(
                    layout.published.iter().map(|slot| Fanout { slot: first_slot + slot, ..Fanout::default() }),
                );
                shard.state.slots.resize(first_slot + layout.slots, Lanes::default());
                shard.state.awake.push(true);
            }
            self.layouts.insert(module, layout);
        }
        Ok(())
    }

    fn group(&self, unit: Unit) -> &Group {
        &self.shards[unit.shard].groups[unit.group]
    }

    /// Follows every input of every unit to its source. Constant inputs are set here and now.
    fn trace_inputs(&mut self) -> Result<Vec<Wire>, Error> {
        let mut wires = vec![];
        for (&scope, &to) in &self.units {
            let layout = &self.layouts[&self.flat.scopes[scope].module_index];
            for (index, net) in layout.module.nets.iter().enumerate().filter(|(_, net)| net.driver == Driver::Input) {
                for (word, slot) in self.flat.net_words(scope, index)?.into_iter().zip(&layout.ports[index]) {
                    let slot = self.group(to).first_slot + slot;
                    match &self.flat.graph[word].op {
                        &Op::Leaf(leaf_word) => wires.push(Wire { leaf_word, to, slot }),
                        Op::Const(value) => {
                            self.shards[to.shard].state.slots[slot].0[to.lane] = value.to_u32().expect("a word")
                        }
                        _ => return Err(not_wiring(&layout.module.rust_type, &net.name)),
                    }
                }
            }
        }
        Ok(wires)
    }

    fn new_slot(&mut self, shard: usize) -> Place {
        let Shard { state, fanouts, .. } = &mut self.shards[shard];
        let place = Place { shard, slot: state.slots.len(), lane: 0, fanout: fanouts.len() };
        fanouts.push(Fanout { slot: place.slot, ..Fanout::default() });
        state.slots.push(Lanes::default());
        place
    }

    /// Finds the place of each leaf word: a unit's output, or a new slot for an input of the top.
    fn place_leaves(&mut self, wires: &[Wire]) -> Result<Vec<Place>, Error> {
        // An input lives with its readers if they share a shard, and otherwise in the first.
        let mut homes = HashMap::new();
        for wire in wires {
            homes
                .entry(wire.leaf_word)
                .and_modify(|home| *home *= usize::from(*home == wire.to.shard))
                .or_insert(wire.to.shard);
        }
        let mut array_slots = HashMap::new();
        let mut places = vec![];
        for leaf in self.flat.leaves.clone() {
            let net = self.flat.declaration(leaf);
            for word in 0..net.shape.words() {
                places.push(match (&net.driver, self.units.get(&leaf.scope)) {
                    (Driver::Input, _) => {
                        // The elements of an array port are the lanes of shared slots.
                        let element =
                            net.name.rsplit_once('_').and_then(|(array, index)| Some((array, index.parse().ok()?)));
                        let (array, index): (_, usize) = element.unwrap_or((&net.name, 0));
                        let shard = homes.get(&leaf.first_word).copied().unwrap_or(0);
                        let key = (array, element.map(|_| index / LANES), word, shard);
                        Place { lane: index % LANES, ..*array_slots.entry(key).or_insert_with(|| self.new_slot(shard)) }
                    }
                    (_, Some(&unit)) => {
                        let (layout, group) =
                            (&self.layouts[&self.flat.scopes[leaf.scope].module_index], self.group(unit));
                        let slot = layout.ports[leaf.net][word];
                        let output =
                            layout.published.iter().position(|&known| known == slot).expect("outputs are published");
                        Place {
                            shard: unit.shard,
                            slot: group.first_slot + slot,
                            lane: unit.lane,
                            fanout: group.first_fanout + output,
                        }
                    }
                    _ => return Err(not_wiring(&self.flat.scopes[leaf.scope].module.rust_type, &net.name)),
                });
            }
        }
        Ok(places)
    }

    /// Bundles the wires between each pair of slots into vector copies or broadcasts.
    fn connect(&mut self, wires: &[Wire], sources: &[Place]) {
        let mut bundles: BTreeMap<_, BTreeMap<usize, u16>> = BTreeMap::new();
        for &Wire { leaf_word, to, slot } in wires {
            let from = sources[leaf_word];
            *bundles
                .entry((from.shard, from.fanout, to.shard, to.group, slot))
                .or_default()
                .entry(from.lane)
                .or_default() |= 1 << to.lane;
        }
        for ((shard, fanout, to_shard, group, slot), lanes) in bundles {
            let fanout = &mut self.shards[shard].fanouts[fanout];
            let sink = |lanes| Sink { slot: slot as u32, group: group as u32, shard: to_shard as u16, lanes };
            if lanes.iter().map(|(&from, &to)| (from, to)).eq((0..LANES).map(|lane| (lane, 1 << lane)))
                && shard == to_shard
            {
                fanout.copies.push(sink(u16::MAX));
            } else if lanes.len() >= VECTOR_LANES && shard == to_shard {
                let source_of = |to: usize| {
                    lanes.iter().find(|(_, mask)| *mask >> to & 1 == 1).map_or(LANES + to, |(&from, _)| from) as u32
                };
                let (order, sources) =
                    (Lanes(std::array::from_fn(source_of)), lanes.keys().map(|from| 1 << from).sum());
                fanout.shuffles.push(Shuffle { sink: sink(lanes.values().sum()), sources, order });
            } else {
                for (from, to) in lanes {
                    fanout.scalar_lanes |= 1 << from;
                    fanout.scalars[from].push(sink(to));
                }
            }
        }
    }

    fn port_word(&mut self, word: NodeId, sources: &[Place], port: &str) -> Result<Place, Error> {
        match self.flat.graph[word].op.clone() {
            Op::Leaf(leaf_word) => Ok(sources[leaf_word]),
            Op::Const(value) => {
                let place = self.new_slot(0);
                self.shards[0].state.slots[place.slot].0[0] = value.to_u32().expect("a word");
                Ok(place)
            }
            _ => Err(not_wiring(&self.flat.scopes[0].module.rust_type, port)),
        }
    }

    /// The registers of blocks fewer than `depth` levels below the top.
    fn register_probes(&self, depth: usize) -> Vec<Probe> {
        let mut probes = vec![];
        for (&scope, &unit) in &self.units {
            let scope = &self.flat.scopes[scope];
            for Register { path, net, slot, shift } in &self.layouts[&scope.module_index].registers {
                if scope.path.len() + path.len() < depth {
                    let first = self.group(unit).first_slot + slot;
                    let place = |word| Place { shard: unit.shard, slot: first + word, lane: unit.lane, fanout: 0 };
                    probes.push(Probe {
                        scope: scope.path.iter().chain(path).map(|name| name.to_string()).collect(),
                        name: net.name.clone(),
                        shape: net.shape.clone(),
                        words: (0..net.shape.words()).map(place).collect(),
                        shift: *shift,
                    });
                }
            }
        }
        probes
    }
}
