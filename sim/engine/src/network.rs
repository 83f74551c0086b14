//! A simulated torus, as its nodes see it.

use anyhow::{Result, bail, ensure};
use nearbank_circuits::torus::{
    LINKS, LinkControl, RESET_CYCLES, RouterStatus, TableWrite, TorusConfig, TreeLinks, Way,
};
use nearbank_netlist::{LANES, Lanes, Options, Pack, Port, PortLanes, Simulator};

use crate::{KERNELS, Observer};

/// Far longer than serial links take to come up through clean, aligned cables.
const LINK_UP_CYCLES: u64 = 2000;

/// One cycle of a packet at a local port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flit {
    /// Its low 64 bits. [`Network`] fills any above them with a pattern, and checks it at the other end. A head's
    /// low half is its [`nearbank_circuits::torus::Header`].
    pub data: u64,
    /// It is a packet's first.
    pub head: bool,
}

/// Where the flags of a [`LinkControl`] lie in its word.
struct Flags {
    valid: u32,
    head: u32,
    credit: u32,
    contribution_credit: u32,
}

impl Flags {
    fn new() -> Self {
        let (idle, word) = (LinkControl::default(), |control: LinkControl| control.to_words()[0]);
        Self {
            valid: word(LinkControl { valid: true, ..idle }),
            head: word(LinkControl { head: true, ..idle }),
            credit: word(LinkControl { escape_credit: true, ..idle }),
            contribution_credit: word(LinkControl { adaptive_credit: true, ..idle }),
        }
    }
}

/// The local ports of up to sixteen routers, which move as vectors.
struct PortGroup {
    routers: usize,
    inject_data: PortLanes,
    inject_control: PortLanes,
    eject_data: PortLanes,
    eject_control: PortLanes,
    status: PortLanes,
    /// Each 32 bits of a flit.
    next_data: Vec<Lanes>,
    next_control: Lanes,
    link_flits: [Lanes; LINKS],
}

impl PortGroup {
    fn new(simulator: &Simulator, routers: std::ops::Range<usize>, flit_bits: usize) -> Result<Self> {
        let lanes = |array: &str| simulator.port_lanes(array, routers.clone());
        Ok(Self {
            routers: routers.len(),
            inject_data: lanes("inject_data")?,
            inject_control: lanes("inject_control")?,
            eject_data: lanes("eject_data")?,
            eject_control: lanes("eject_control")?,
            status: lanes("status")?,
            next_data: vec![Lanes::default(); flit_bits / 32],
            next_control: Lanes::default(),
            link_flits: Default::default(),
        })
    }
}

/// A [`nearbank_circuits::torus::Torus`] on the compiled simulator, just out of reset.
///
/// In each cycle, send flits and return credits, call [`Network::tick`], and read what came out. Keeping to the
/// router's handshake is the caller's job. Methods that take a router panic if there is no such router.
pub struct Network {
    simulator: Simulator,
    groups: Vec<PortGroup>,
    flags: Flags,
    received: Vec<(usize, Flit)>,
    credited: Vec<usize>,
    contributions_credited: Vec<usize>,
    /// The routers add flits up.
    reduces: bool,
    /// For each end of a serial link, its input of bits to flip; and those of them that are set.
    flips: Vec<Port>,
    flipped: Vec<usize>,
    last_activity: u64,
}

impl Network {
    /// Builds the torus and resets it.
    pub fn new(config: &TorusConfig, options: &Options) -> Result<Self> {
        if let Some(problem) = config.problem() {
            bail!(problem);
        }
        let mut options = options.clone();
        options.prefer_lanes = true;
        let mut simulator = Simulator::new(&config.design()?, &KERNELS, &options)?;
        let group = |first: usize| {
            PortGroup::new(&simulator, first..config.routers().min(first + LANES), config.router.flit_bits())
        };
        let groups = (0..config.routers()).step_by(LANES).map(group).collect::<Result<_>>()?;
        let reset = simulator.port("reset")?;
        for (level, cycles) in [(true, 1 + config.link_delay), (false, RESET_CYCLES)] {
            simulator.io().set(&reset, level);
            (0..cycles).for_each(|_| simulator.tick());
        }
        let last_activity = simulator.cycle();
        let mut network = Self {
            simulator,
            groups,
            flags: Flags::new(),
            received: vec![],
            credited: vec![],
            contributions_credited: vec![],
            reduces: config.deep.is_some_and(|deep| deep.reduction),
            flips: vec![],
            flipped: vec![],
            last_activity,
        };
        if config.deep.is_some() {
            network.drive(&network.inputs("has_node")?, |_| 1);
        }
        if config.deep.is_some_and(|deep| deep.serial) {
            network.bring_links_up(LINKS * config.routers())?;
        }
        Ok(network)
    }

    fn bring_links_up(&mut self, ends: usize) -> Result<()> {
        let deadline = self.simulator.cycle() + LINK_UP_CYCLES;
        for end in 0..ends {
            self.flips.push(self.simulator.port(&format!("flips_{end}"))?);
            let is_up = self.simulator.port(&format!("is_up_{end}"))?;
            while self.simulator.io().words(&is_up).eq([0]) {
                ensure!(self.simulator.cycle() < deadline, "a serial link does not come up; run its testbench");
                self.simulator.tick();
            }
        }
        self.last_activity = self.simulator.cycle();
        Ok(())
    }

    /// The bits that all the serial links carry in a cycle; none, if the links are not serial.
    pub fn serial_bits(&self) -> usize {
        64 * self.flips.len()
    }

    /// Flips one of those in this cycle.
    pub fn flip(&mut self, bit: usize) {
        let (mut io, end) = (self.simulator.io(), bit / 64);
        let mut words: Vec<_> = io.words(&self.flips[end]).collect();
        words[bit / 32 % 2] ^= 1 << (bit % 32);
        io.set_words(&self.flips[end], &words);
        self.flipped.push(end);
    }

    /// How often a serial link has gone back to send frames again.
    pub fn retries(&mut self) -> Result<u64> {
        let of_end = |end| {
            let port = self.simulator.port(&format!("retries_{end}"))?;
            Ok(self.simulator.io().words(&port).map(u64::from).sum::<u64>())
        };
        (0..self.flips.len()).map(of_end).sum()
    }

    /// One of the inputs that every router has, group by group.
    fn inputs(&self, array: &str) -> Result<Vec<PortLanes>> {
        let groups = self.groups.iter().zip((0..).step_by(LANES));
        groups.map(|(group, first)| Ok(self.simulator.port_lanes(array, first..first + group.routers)?)).collect()
    }

    fn drive(&mut self, inputs: &[PortLanes], word_of: impl Fn(usize) -> u32) {
        let mut io = self.simulator.io();
        for ((group, ports), first) in self.groups.iter().zip(inputs).zip((0..).step_by(LANES)) {
            let mut words = Lanes::default();
            (0..group.routers).for_each(|lane| words.0[lane] = word_of(first + lane));
            io.set_lanes(ports, 0, &words);
        }
    }

    /// Gives each deep router its place in the tree.
    pub fn set_tree(&mut self, links_of: impl Fn(usize) -> TreeLinks) -> Result<()> {
        self.drive(&self.inputs("tree")?, |router| links_of(router).to_words()[0]);
        Ok(())
    }

    /// Tells deep routers with tables which links work, and writes an entry a cycle: its address, and the way from each
    /// node. Every plane has the same.
    pub fn load_tables(
        &mut self,
        is_up: impl Fn(usize, usize) -> bool,
        entries: impl Iterator<Item = (usize, Vec<Way>)>,
    ) -> Result<()> {
        let down = |router| (0..LINKS).filter(|&link| !is_up(router, link)).map(|link| 1 << link).sum();
        self.drive(&self.inputs("links_down")?, down);
        let table = self.inputs("load")?;
        for (address, ways) in entries {
            let address = (address as u64).into();
            self.drive(&table, |router| {
                TableWrite { address, way: ways[router % ways.len()], valid: true }.to_words()[0]
            });
            self.simulator.tick();
        }
        self.drive(&table, |_| 0);
        self.last_activity = self.simulator.cycle();
        Ok(())
    }

    /// The simulation, to make a waveform of.
    pub fn simulator(&self) -> &Simulator {
        &self.simulator
    }

    /// Offers a flit to a router in this cycle.
    #[inline]
    pub fn send(&mut self, router: usize, flit: Flit) {
        let (group, lane) = locate(&mut self.groups, router);
        group.next_data[0].0[lane] = flit.data as u32;
        group.next_data[1].0[lane] = (flit.data >> 32) as u32;
        for (index, word) in group.next_data.iter_mut().enumerate().skip(2) {
            word.0[lane] = pattern(flit, index, self.reduces);
        }
        group.next_control.0[lane] |= self.flags.valid | if flit.head { self.flags.head } else { 0 };
    }

    /// Tells a router that its node has room for one more packet. At most one counts in a cycle.
    #[inline]
    pub fn return_credit(&mut self, router: usize) {
        let (group, lane) = locate(&mut self.groups, router);
        group.next_control.0[lane] |= self.flags.credit;
    }

    /// Applies one clock edge. It fails if the observer does, or if a wide flit's pattern arrives changed.
    pub fn tick(&mut self, observer: &mut dyn Observer) -> Result<()> {
        let mut io = self.simulator.io();
        for group in &mut self.groups {
            io.set_all_lanes(&group.inject_data, &group.next_data);
            io.set_lanes(&group.inject_control, 0, &std::mem::take(&mut group.next_control));
        }
        observer.observe(&mut self.simulator)?;
        self.simulator.tick();
        self.flipped.drain(..).for_each(|end| self.simulator.io().set_words(&self.flips[end], &[0, 0]));
        self.collect()
    }

    fn collect(&mut self) -> Result<()> {
        self.received.clear();
        self.credited.clear();
        self.contributions_credited.clear();
        let (io, mut sending) = (self.simulator.io(), 0);
        for (group, first) in self.groups.iter_mut().zip((0..).step_by(LANES)) {
            let control = io.lanes(&group.eject_control, 0);
            let [low, high] = [0, 1].map(|word| io.lanes(&group.eject_data, word));
            for lane in lanes_with(control, self.flags.valid, group.routers) {
                let data = u64::from(low.0[lane]) | u64::from(high.0[lane]) << 32;
                let flit = Flit { data, head: control.0[lane] & self.flags.head != 0 };
                let is_intact =
                    |index| io.lanes(&group.eject_data, index).0[lane] == pattern(flit, index, self.reduces);
                ensure!((2..group.next_data.len()).all(is_intact), "router {} gave a corrupted flit", first + lane);
                self.received.push((first + lane, flit));
            }
            self.credited.extend(lanes_with(control, self.flags.credit, group.routers).map(|lane| first + lane));
            if self.reduces {
                let lanes = lanes_with(control, self.flags.contribution_credit, group.routers);
                self.contributions_credited.extend(lanes.map(|lane| first + lane));
            }

            // `sending` is the first field of the status.
            let status = io.lanes(&group.status, 0).0;
            for (link, counts) in group.link_flits.iter_mut().enumerate() {
                counts.0 = std::array::from_fn(|lane| counts.0[lane].wrapping_add(status[lane] >> link & 1));
            }
            sending = status[..group.routers].iter().fold(sending, |any, status| any | status);
        }
        if sending % (1 << LINKS) != 0 || !self.received.is_empty() || !self.credited.is_empty() {
            self.last_activity = self.simulator.cycle();
        }
        Ok(())
    }

    /// The flits that the last edge brought out, each with its router.
    pub fn received(&self) -> &[(usize, Flit)] {
        &self.received
    }

    /// The routers that gave their node a credit at the last edge.
    pub fn credited(&self) -> &[usize] {
        &self.credited
    }

    /// Those that gave it one for a contribution to a reduction.
    pub fn contributions_credited(&self) -> &[usize] {
        &self.contributions_credited
    }

    /// For how many cycles no flit has left any router, and no node has had a credit.
    pub fn quiet_cycles(&self) -> u64 {
        self.simulator.cycle() - self.last_activity
    }

    /// The flits that a router has sent on each link, modulo 2^32.
    pub fn link_flits(&self, router: usize) -> [u32; LINKS] {
        let group = &self.groups[router / LANES];
        std::array::from_fn(|link| group.link_flits[link].0[..group.routers][router % LANES])
    }

    /// What a router is doing.
    pub fn status(&mut self, router: usize) -> RouterStatus {
        let (group, lane) = locate(&mut self.groups, router);
        RouterStatus::from_words(&[self.simulator.io().lanes(&group.status, 0).0[lane]])
    }
}

/// One 32-bit word of a flit, above the second. It follows from the second, which routers never change. Where
/// they add followers up, those repeat their first two words, so that their sums do too.
#[inline]
fn pattern(Flit { data, head }: Flit, index: usize, reduces: bool) -> u32 {
    if reduces && !head {
        return (data >> (index % 2 * 32)) as u32;
    }
    ((data >> 32) as u32 ^ index as u32).wrapping_mul(0x9e37_79b9).rotate_left(5 * index as u32)
}

#[inline]
fn locate(groups: &mut [PortGroup], router: usize) -> (&mut PortGroup, usize) {
    let (group, lane) = (&mut groups[router / LANES], router % LANES);
    assert!(lane < group.routers, "there is no router {router}");
    (group, lane)
}

/// Those of the first `count` lanes in which a flag is set.
#[inline]
fn lanes_with(words: &Lanes, flag: u32, count: usize) -> impl Iterator<Item = usize> + use<> {
    let all = (0..LANES).fold(0u32, |mask, lane| mask | u32::from(words.0[lane] & flag != 0) << lane);
    let mut mask = all & ((1 << count) - 1);
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
