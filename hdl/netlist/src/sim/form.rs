//! Chooses what runs a block type: one of its kernels, or the interpreter.

use super::kernel::Detected;
use super::link::Run;
use super::shard::{Bundle, Group, Runner, Shard};
use super::{Cursor, Instances, Kernel, Options, Ram, Variant};
use crate::compile::Machine;
use crate::design::layout::{Layout, Register};
use crate::interpret::lane_interpreter;
use crate::{Design, Error, LANES};

/// One or two instances are faster one by one than as lanes.
pub(super) fn are_few(instances: usize, options: &Options) -> bool {
    instances <= 2 && !options.prefer_lanes
}

/// A word of a block's port.
#[derive(Clone, Copy)]
pub(super) struct Pin {
    pub slot: usize,
    /// For an input, the flags that a new value raises.
    pub dirties: u64,
    /// For an output.
    pub bundle: Option<usize>,
}

/// A block type, in the form in which this simulation runs it.
pub(super) struct Form<'a> {
    pub layout: Layout<'a>,
    machine: Machine,
    /// `None` if it is interpreted.
    pub kernel: Option<&'a Kernel>,
    /// By net, then by word.
    pub pins: Vec<Vec<Pin>>,
}

impl<'a> Form<'a> {
    /// The block is interpreted if it has no kernel with every register that `is_probed`.
    pub fn new(
        design: &'a Design,
        module: usize,
        kernels: &'a [Kernel],
        is_few: bool,
        is_probed: impl Fn(&Register) -> bool,
    ) -> Result<Self, Error> {
        let layout = Layout::new(design, module)?;
        let (name, fingerprint) = (&layout.module.rust_type, layout.fingerprint());
        let is_top = module == design.top_index();
        if let Some(input) = layout.combinational_input().filter(|_| !is_top) {
            return Err(Error::at_signal(
                name,
                input,
                "reaches an output without a register; links between compiled blocks must be registered",
            ));
        }
        let needed = Vec::from_iter(layout.registers.iter().flat_map(|register| {
            let is_probed = is_probed(register);
            register.words().map(move |_| is_probed)
        }));
        let is_enough = |kernel: &Kernel| {
            needed.iter().zip(kernel.variant.registers).all(|(needed, word)| !needed || word.is_some())
        };
        let may_run = |kernel: &&Kernel| {
            kernel.fingerprint == fingerprint && is_enough(kernel) && (kernel.whole.is_none() || is_top && is_few)
        };
        let suits = |kernel: &&Kernel| if is_few { kernel.lone.is_some() } else { !kernel.paths.is_empty() };
        let kernel = kernels.iter().filter(may_run).max_by_key(|kernel| (suits(kernel), kernel.whole.is_some()));
        let machine = Machine::of(&layout);

        let mut compiled = kernel.into_iter().flat_map(|kernel| kernel.variant.ports);
        let mut pin = |&plain: &usize| {
            let (slot, dirties) = compiled.next().copied().unwrap_or((plain, 1));
            Pin { slot, dirties, bundle: machine.slots[plain].bundle }
        };
        let pins = layout.ports.iter().map(|slots| slots.iter().map(&mut pin).collect()).collect();
        Ok(Self { layout, machine, kernel, pins })
    }

    /// The form of a top that is wiring, if it has a whole kernel that shows what the options probe.
    pub fn of_wiring(design: &'a Design, kernels: &'a [Kernel], options: &Options) -> Result<Option<Self>, Error> {
        let top = design.top();
        // Its name spares a large design from being laid out in vain.
        let is_named = kernels.iter().any(|kernel| kernel.whole == Some(&top.rust_type));
        if top.style.is_some() || !is_named || !are_few(1, options) {
            return Ok(None);
        }
        let is_probed = |register: &Register| options.probes(&[], &register.path, &register.net.name);
        Ok(Some(Self::new(design, design.top_index(), kernels, true, is_probed)?).filter(|form| form.kernel.is_some()))
    }

    /// Adds a group of `count` instances to a shard, and gives its slots.
    pub fn add_group(&self, shard: &mut Shard, simd: Detected, count: usize, is_lone: bool) -> Run {
        let plain = Variant { slots: self.layout.slots, ports: &[], registers: &[], initial: &[], lines: &[] };
        let variant = self.kernel.map_or(plain, |kernel| kernel.variant);
        let stride = if is_lone { 1 } else { LANES };
        let first_slot = shard.add_slots((variant.slots * stride).div_ceil(LANES));
        let words: &mut [u32] = bytemuck::must_cast_slice_mut(&mut shard.state.slots[first_slot..]);
        variant.initial.iter().for_each(|&(slot, value)| words[slot * stride..][..stride].fill(value));

        let first_bundle = shard.bundles.len();
        let bundles = self.pins.iter().flatten().filter_map(|pin| Some(pin.bundle? + 1)).max().unwrap_or(0);
        shard.bundles.resize_with(first_bundle + bundles, Bundle::default);
        let rams = self.layout.memories.iter().map(|memory| Ram::new(memory.depth * memory.words, count)).collect();
        let instances = Instances::new(count, rams, variant.lines.iter().copied().map(Cursor::new).collect());
        let runner = match self.kernel {
            Some(kernel) => Runner::Compiled(simd.select(kernel, is_lone)),
            None => Runner::Interpreted(lane_interpreter(self.machine.clone(), count)),
        };
        shard.add_group(Group { runner, first_slot, first_bundle, instances });
        Run { first: (first_slot * LANES) as u32, stride: stride as u32 }
    }
}
