//! Runs compiled kernels, wired as the design says.
//!
//! Every link between kernels is registered, so a cycle has two steps whose order among blocks does
//! not matter: apply the clock edge to each, then copy the outputs that changed.
//!
//! | Files | Hold |
//! |---|---|
//! | [`plan`], [`form`], [`wiring`] | Building a simulation: its kernels, each instance's lane, and the links |
//! | [`shard`], [`link`], [`threads`] | A cycle: clocking the groups, moving their outputs, and meeting other threads |
//! | [`governor`] | Whether threads pay at present |
//! | [`kernel`], [`simd`], [`ram`], [`cursor`] | What generated code is called through, and what it calls |
//! | [`port`], [`frame`], [`output_logic`], [`observer`], [`wave`] | Driving and watching a simulation |

mod cursor;
mod form;
mod frame;
mod governor;
mod kernel;
mod link;
mod observer;
mod output_logic;
mod plan;
mod port;
mod ram;
mod shard;
pub mod simd;
mod threads;
mod wave;
mod wiring;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

pub use cursor::Cursor;
pub use frame::Frame;
pub(crate) use kernel::{BUNDLES, OUTPUTS};
pub use kernel::{Instances, Kernel, Outcome, Simd, Variant};
pub use observer::{Observer, reborrow};
pub use port::{Io, Port, PortLanes};
pub(crate) use ram::Interleaved;
pub use ram::Ram;
pub use threads::Model;
pub use wave::{WaveFile, WaveFormat, WaveSignal};

use crate::design::Shape;
use crate::{Design, Error};

/// How to simulate. None of these changes a result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The instruction set; by default the fastest.
    pub simd: Simd,
    /// Whether to skip a block whose state and inputs have stopped changing; by default yes.
    pub skip_idle: bool,
    /// Whether even one or two instances of a block run as lanes, as [`Simulator::port_lanes`] needs; by default no.
    pub prefer_lanes: bool,
    /// How many levels of registers a [`WaveFile`] shows beside the ports; by default none. A block
    /// whose kernel lacks one of them is interpreted, which is slower.
    pub probe_depth: usize,
    /// It also shows the registers, at any depth, whose dotted paths start with one of these or are the start of one.
    pub probe_scopes: Vec<String>,
}

impl Options {
    /// Whether a [`WaveFile`] can show a register, given the path to its kernel and on from there.
    fn probes(&self, kernel: &[&str], within: &[&str], name: &str) -> bool {
        let in_scope = || {
            let path = [kernel, within, &[name]].concat().join(".");
            self.probe_scopes.iter().any(|scope| path.starts_with(scope) || scope.starts_with(&path))
        };
        kernel.len() + within.len() < self.probe_depth || self.may_probe(kernel) && in_scope()
    }

    /// False for a kernel that has no such register.
    fn may_probe(&self, kernel: &[&str]) -> bool {
        let is_near = |scope: &String| scope.split('.').zip(kernel).all(|(start, name)| name.starts_with(start));
        kernel.len() < self.probe_depth || self.probe_scopes.iter().any(is_near)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self { simd: Simd::best(), skip_idle: true, prefer_lanes: false, probe_depth: 0, probe_scopes: vec![] }
    }
}

/// A port or register that a waveform can show.
struct Probe {
    scope: Vec<String>,
    name: String,
    shape: Shape,
    words: Vec<port::Place>,
    /// Its lowest bit, in a slot that it shares.
    shift: usize,
}

/// A cycle-accurate simulation of a design. Registers, memories and inputs start at zero.
pub struct Simulator {
    shards: Vec<shard::Shard>,
    ports: HashMap<String, Port>,
    probes: Vec<Probe>,
    interpreted: BTreeSet<String>,
    output_logic: Option<output_logic::OutputLogic>,
    /// One kernel stands for the top's wiring and all its blocks, and so computes the outputs that follow an input.
    is_whole: bool,
    cycle: u64,
    /// What it has learnt in one [`Simulator::run`] holds for the next.
    governor: governor::Governor,
}

impl Simulator {
    /// A simulation in one shard. A block type that is not among the `kernels`, or has changed since, is interpreted.
    pub fn new(design: &Design, kernels: &[Kernel], options: &Options) -> Result<Self, Error> {
        plan::build(design, kernels, options, None)
    }

    /// A simulation whose shards [`Simulator::run`] gives a thread each. `shard_of` places each compiled
    /// block by its path, such as `channels_3.pus_0.readout`.
    pub fn sharded(
        design: &Design,
        kernels: &[Kernel],
        options: &Options,
        shard_of: impl Fn(&str) -> usize,
    ) -> Result<Self, Error> {
        plan::build(design, kernels, options, Some(&shard_of))
    }

    /// The block types that run on the interpreter, and so many times slower.
    pub fn interpreted(&self) -> impl Iterator<Item = &str> {
        self.interpreted.iter().map(String::as_str)
    }

    /// A port by its name in [`Design::ports`].
    pub fn port(&self, name: &str) -> Result<Port, Error> {
        self.ports.get(name).cloned().ok_or_else(|| Error::new("simulator", format!("the design has no port `{name}`")))
    }

    /// Elements of an array port, as vectors. They must be the first lanes of one group: see [`PortLanes::of`].
    pub fn port_lanes(&self, array: &str, elements: Range<usize>) -> Result<PortLanes, Error> {
        let ports: Result<Vec<_>, _> = elements.clone().map(|index| self.port(&format!("{array}_{index}"))).collect();
        let problem = || format!("elements {elements:?} of `{array}` are not the lanes of one group");
        PortLanes::of(&ports?).ok_or_else(|| Error::new("simulator", problem()))
    }

    /// The ports, as they are between two edges. An output with logic outside the kernels follows the inputs that
    /// were set before this call.
    #[inline]
    pub fn io(&mut self) -> Io<'_> {
        self.settle_outputs();
        Io { shards: &mut self.shards }
    }

    #[inline]
    fn settle_outputs(&mut self) {
        if self.is_whole {
            self.shards[0].settle_top();
        }
        if let Some(logic) = &mut self.output_logic {
            logic.settle(&mut Io { shards: &mut self.shards });
        }
    }

    /// Clock edges so far.
    pub fn cycle(&self) -> u64 {
        self.cycle
    }

    /// Applies one clock edge, on the calling thread.
    pub fn tick(&mut self) {
        self.advance(true);
        self.cycle += 1;
    }

    fn advance(&mut self, edge: bool) {
        if self.shards.len() > 1 {
            self.shards.iter_mut().for_each(shard::Shard::send_inputs);
            self.deliver_messages();
        }
        self.shards.iter_mut().for_each(|shard| shard.advance(edge));
    }

    fn deliver_messages(&mut self) {
        for from in 0..self.shards.len() {
            for to in (0..self.shards.len()).filter(|&to| to != from) {
                let [sender, receiver] = self.shards.get_disjoint_mut([from, to]).expect("two shards");
                receiver.receive(&sender.state.outboxes[to]);
                sender.state.outboxes[to].clear();
            }
        }
    }
}
