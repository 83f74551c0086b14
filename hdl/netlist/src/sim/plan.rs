//! Builds the shards of a simulation, and their wiring, from a design's own connections.

use std::collections::{BTreeMap, HashMap};

use num_traits::ToPrimitive;

use super::form::{Form, Pin, are_few};
use super::kernel::Detected;
use super::link::Run;
use super::output_logic::OutputLogic;
use super::port::{Place, Port, Readers};
use super::shard::{Bundle, Shard};
use super::wiring::{End, Wire, connect};
use super::{Kernel, Options, Probe, Simulator};
use crate::design::flatten::Flattener;
use crate::design::graph::{NodeId, Op};
use crate::design::layout::Register;
use crate::design::{Direction, Driver};
use crate::{Design, Error, LANES};

/// One instance of a compiled block.
#[derive(Clone, Copy)]
struct Unit {
    shard: usize,
    group: usize,
    lane: usize,
    /// The slots of its group.
    slots: Run,
}

impl Unit {
    fn end(self, owner: usize, slot: usize) -> End {
        End {
            shard: self.shard,
            owner,
            run: Run { first: self.slots.word(slot) as u32, ..self.slots },
            lane: self.lane,
        }
    }
}

impl From<End> for Place {
    fn from(end: End) -> Self {
        let word = end.run.word(0) + end.lane;
        Self { shard: end.shard, slot: word / LANES, lane: word % LANES, bundle: end.owner }
    }
}

/// A word of a unit's input, and the leaf word that drives it.
struct Input {
    leaf_word: usize,
    to: End,
    dirties: u64,
}

struct Planner<'a> {
    flat: Flattener<'a>,
    /// By module.
    forms: HashMap<usize, Form<'a>>,
    /// By scope.
    units: BTreeMap<usize, Unit>,
    shards: Vec<Shard>,
    /// The words of the top's outputs that are logic, and where each is kept.
    computed: Vec<(NodeId, Place)>,
}

/// Without `shard_of`, there is one shard, and a kernel may stand for the whole design.
pub(super) fn build(
    design: &Design,
    kernels: &[Kernel],
    options: &Options,
    shard_of: Option<&dyn Fn(&str) -> usize>,
) -> Result<Simulator, Error> {
    let whole = if shard_of.is_none() { Form::of_wiring(design, kernels, options)? } else { None };
    let is_whole = whole.is_some();
    let flat = Flattener::new(design, design.top_index(), &|module| is_whole || module.style.is_some());
    let forms = HashMap::from_iter(whole.map(|form| (design.top_index(), form)));
    let mut planner = Planner { flat, forms, units: BTreeMap::new(), shards: vec![], computed: vec![] };
    if !is_whole {
        planner.choose_forms(design, kernels, options)?;
    }
    planner.place_units(options, shard_of.unwrap_or(&|_| 0))?;
    // A top that is scalar code has its inputs set where it reads them.
    let is_in_place = planner.units.get(&0).is_some_and(|top| top.slots.stride == 1) && !options.prefer_lanes;
    let inputs = planner.trace_inputs()?;
    let nets = design.top().nets.iter().enumerate().filter(|(_, net)| net.direction().is_some());
    let port_words = nets.clone().map(|(net, _)| planner.flat.net_words(0, net)).collect::<Result<Vec<_>, _>>()?;
    let sources = planner.place_leaves(&inputs, is_in_place)?;
    let wire = |input: &Input| Wire { from: sources[input.leaf_word], to: input.to, dirties: input.dirties };
    connect(&mut planner.shards, inputs.iter().filter(|_| !is_in_place).map(wire));

    let (mut ports, mut probes) = (HashMap::new(), vec![]);
    for ((index, net), words) in nets.zip(port_words) {
        let words = words
            .into_iter()
            .map(|word| planner.port_word(word, &sources, &net.name))
            .collect::<Result<Vec<_>, _>>()?;
        let (name, shape) = (net.name.clone(), net.shape.clone());
        probes.push(Probe { scope: vec![], name, shape, words: words.clone(), shift: 0 });
        let readers = match net.direction() {
            Some(Direction::Input) if is_in_place => {
                Readers::Top(planner.top_pins(index).iter().map(|pin| pin.dirties).collect())
            }
            Some(Direction::Input) => Readers::Links,
            _ => Readers::None,
        };
        ports.insert(net.name.clone(), Port { first: words[0], words, readers });
    }
    probes.extend(planner.register_probes(options));
    let interpreted = planner.forms.values().filter(|form| form.kernel.is_none());
    let interpreted = interpreted.map(|form| form.layout.module.rust_type.clone()).collect();
    let Planner { flat, shards, computed, .. } = planner;
    let output_logic = (!computed.is_empty()).then(|| {
        let leaves: Vec<_> = sources.into_iter().map(Place::from).collect();
        OutputLogic::new(&flat.graph, &leaves, &computed)
    });
    let mut simulator = Simulator {
        shards,
        ports,
        probes,
        interpreted,
        output_logic,
        is_whole,
        cycle: 0,
        governor: Default::default(),
    };
    simulator.advance(false);
    Ok(simulator)
}

fn not_wiring(block: &str, signal: &str) -> Error {
    Error::at_signal(
        block,
        signal,
        "is logic between compiled blocks; move it into one, or do not mark their parent as wiring",
    )
}

/// `data_3` is element 3 of `data`, and `data_03` is a port of its own.
fn array_element(port: &str) -> Option<(&str, usize)> {
    let (array, digits) = port.rsplit_once('_')?;
    Some((array, digits.parse().ok().filter(|index: &usize| index.to_string() == digits)?))
}

impl<'a> Planner<'a> {
    fn choose_forms(&mut self, design: &'a Design, kernels: &'a [Kernel], options: &Options) -> Result<(), Error> {
        let mut instances: BTreeMap<usize, Vec<&[&str]>> = BTreeMap::new();
        for scope in self.flat.scopes.iter().filter(|scope| scope.opaque) {
            instances.entry(scope.module_index).or_default().push(&scope.path);
        }
        for (module, mut paths) in instances {
            let is_few = are_few(paths.len(), options);
            paths.retain(|path| options.may_probe(path));
            let is_probed =
                |register: &Register| paths.iter().any(|path| options.probes(path, &register.path, &register.net.name));
            self.forms.insert(module, Form::new(design, module, kernels, is_few, is_probed)?);
        }
        Ok(())
    }

    /// Gives each compiled instance a lane, filling groups in the order of the hierarchy.
    fn place_units(&mut self, options: &Options, shard_of: &dyn Fn(&str) -> usize) -> Result<(), Error> {
        let mut members: BTreeMap<(usize, usize), Vec<usize>> = BTreeMap::new();
        for (index, scope) in self.flat.scopes.iter().enumerate().filter(|(_, scope)| scope.opaque) {
            members.entry((shard_of(&scope.path.join(".")), scope.module_index)).or_default().push(index);
        }
        let count = members.keys().map(|key| key.0 + 1).max().unwrap_or(1);
        let simd = Detected::new(options.simd)
            .ok_or_else(|| Error::new("simulator", format!("this processor does not run {}", options.simd)))?;
        self.shards = (0..count).map(|index| Shard::new(index, count, simd, options.skip_idle)).collect();

        for ((shard, module), scopes) in members {
            let form = &self.forms[&module];
            let goes_alone =
                |kernel: &Kernel| kernel.lone.is_some() && (kernel.paths.is_empty() || are_few(scopes.len(), options));
            let is_lone = form.kernel.is_some_and(goes_alone);
            for scopes in scopes.chunks(if is_lone { 1 } else { LANES }) {
                let group = self.shards[shard].groups.len();
                let slots = form.add_group(&mut self.shards[shard], simd, scopes.len(), is_lone);
                let unit = |(lane, &scope)| (scope, Unit { shard, group, lane, slots });
                self.units.extend(scopes.iter().enumerate().map(unit));
            }
        }
        Ok(())
    }

    fn top_pins(&self, net: usize) -> &[Pin] {
        &self.forms[&self.flat.scopes[0].module_index].pins[net]
    }

    /// Follows every input of every unit to its source. Constant inputs are set here and now.
    fn trace_inputs(&mut self) -> Result<Vec<Input>, Error> {
        let mut inputs = vec![];
        for (&scope, &unit) in &self.units {
            let Form { layout, pins, .. } = &self.forms[&self.flat.scopes[scope].module_index];
            for (index, net) in layout.module.nets.iter().enumerate().filter(|(_, net)| net.driver == Driver::Input) {
                let words = self.flat.net_words(scope, index)?;
                for (word, &Pin { slot, dirties, .. }) in words.into_iter().zip(&pins[index]) {
                    let to = unit.end(unit.group, slot);
                    match &self.flat.graph[word].op {
                        &Op::Leaf(leaf_word) => inputs.push(Input { leaf_word, to, dirties }),
                        Op::Const(value) => {
                            let Place { shard, slot, lane, .. } = to.into();
                            self.shards[shard].state.slots[slot].0[lane] = value.to_u32().expect("a word")
                        }
                        _ => return Err(not_wiring(&layout.module.rust_type, &net.name)),
                    }
                }
            }
        }
        Ok(inputs)
    }

    /// A bundle of new slots that no group owns, with a lane for each of sixteen ports.
    fn new_bundle(&mut self, shard: usize, words: usize) -> (usize, Unit) {
        let slots = Run { first: (self.shards[shard].add_slots(words) * LANES) as u32, stride: LANES as u32 };
        self.shards[shard].bundles.push(Bundle::default());
        (self.shards[shard].bundles.len() - 1, Unit { shard, group: 0, lane: 0, slots })
    }

    /// Finds the place of each leaf word: a unit's output, or a new slot for an input of the top.
    fn place_leaves(&mut self, inputs: &[Input], is_in_place: bool) -> Result<Vec<End>, Error> {
        // An input lives with its readers if they share a shard, and otherwise in the first.
        let mut homes = HashMap::new();
        for Input { leaf_word, to, .. } in inputs {
            let home = homes.entry(*leaf_word).or_insert(to.shard);
            if *home != to.shard {
                *home = 0;
            }
        }
        let mut arrays = HashMap::new();
        let mut ends = vec![];
        for leaf in self.flat.leaves.clone() {
            let net = self.flat.declaration(leaf);
            let words = net.shape.words();
            match (&net.driver, self.units.get(&leaf.scope)) {
                (Driver::Input, Some(top)) if is_in_place => {
                    ends.extend(self.top_pins(leaf.net).iter().map(|pin| top.end(0, pin.slot)));
                }
                (Driver::Input, _) => {
                    // The elements of an array port are the lanes of shared slots.
                    let element = array_element(&net.name);
                    let (array, index) = element.unwrap_or((&net.name, 0));
                    let shard = homes.get(&leaf.first_word).copied().unwrap_or(0);
                    let key = (array, element.map(|_| index / LANES), words, shard);
                    let (bundle, unit) = *arrays.entry(key).or_insert_with(|| self.new_bundle(shard, words));
                    ends.extend((0..words).map(|word| Unit { lane: index % LANES, ..unit }.end(bundle, word)));
                }
                (_, Some(&unit)) => {
                    let pins = &self.forms[&self.flat.scopes[leaf.scope].module_index].pins[leaf.net];
                    let first_bundle = self.shards[unit.shard].groups[unit.group].first_bundle;
                    let end = |pin: &Pin| unit.end(first_bundle + pin.bundle.expect("outputs are published"), pin.slot);
                    ends.extend(pins.iter().map(end));
                }
                _ => return Err(not_wiring(&self.flat.scopes[leaf.scope].module.rust_type, &net.name)),
            }
        }
        Ok(ends)
    }

    fn port_word(&mut self, word: NodeId, sources: &[End], port: &str) -> Result<Place, Error> {
        match self.flat.graph[word].op.clone() {
            Op::Leaf(leaf_word) => Ok(sources[leaf_word].into()),
            Op::Const(value) => {
                let (bundle, unit) = self.new_bundle(0, 1);
                let place = Place::from(unit.end(bundle, 0));
                self.shards[0].state.slots[place.slot].0[0] = value.to_u32().expect("a word");
                Ok(place)
            }
            // A thread reaches only its own shard, so none could compute it.
            _ if self.shards.len() == 1 => {
                let (bundle, unit) = self.new_bundle(0, 1);
                let place = Place::from(unit.end(bundle, 0));
                self.computed.push((word, place));
                Ok(place)
            }
            _ => Err(not_wiring(&self.flat.scopes[0].module.rust_type, port)),
        }
    }

    fn register_probes(&self, options: &Options) -> Vec<Probe> {
        let mut probes = vec![];
        let units = self.units.iter().map(|(&scope, &unit)| (&self.flat.scopes[scope], unit));
        for (scope, unit) in units.filter(|(scope, _)| options.may_probe(&scope.path)) {
            let Form { layout, kernel, .. } = &self.forms[&scope.module_index];
            let mut compiled = kernel.iter().flat_map(|kernel| kernel.variant.registers).copied();
            for register @ Register { path, net, .. } in &layout.registers {
                let words: Vec<_> =
                    register.words().filter_map(|plain| compiled.next().unwrap_or(Some(plain))).collect();
                if options.probes(&scope.path, path, &net.name) {
                    probes.push(Probe {
                        scope: scope.path.iter().chain(path).map(|name| name.to_string()).collect(),
                        name: net.name.clone(),
                        shape: net.shape.clone(),
                        words: words.iter().map(|&(slot, _)| unit.end(0, slot).into()).collect(),
                        shift: words[0].1,
                    });
                }
            }
        }
        probes
    }
}
