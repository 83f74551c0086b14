//! Routers wired into a torus.

use nearbank_netlist::{Design, Error, lower_new};

use super::cable::Cable;
use super::{
    AXES, DeepOptions, DeepTorus, FlowControl, LINKS, LOCAL, LinkControl, PORTS, Router, RouterSize, RouterStatus,
    Routing, SHALLOW_QUEUE_FLITS, SLOTS, Shape, TABLE_ENTRIES, table_address,
};
use nearbank_kit::prelude::*;

/// What to build a [`Torus`] of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TorusConfig {
    /// The sizes.
    pub shape: Shape,
    /// The router.
    pub routing: Routing,
    /// Its size, with flits of 64 bits or more; by default the standard one.
    pub router: RouterSize,
    /// Copies of the whole torus, one for each class of message: 1 to 4, and by default 1. They share nothing, so
    /// requests on one plane can never block the responses on another.
    pub planes: usize,
    /// Cycles that each link adds, up to 64; by default none.
    pub link_delay: usize,
    /// [`FlowControl::slots`]; by default 4, which allows packets of 8 flits. For deep routers, the longest packets that
    /// may be in a queue, from 2 to as many as fit.
    pub slots: usize,
    /// Whether to keep the bubble rule; by default yes.
    pub bubble: bool,
    /// Makes it a [`DeepTorus`]; by default not.
    pub deep: Option<DeepOptions>,
}

impl TorusConfig {
    /// The defaults.
    pub fn new(shape: Shape, routing: Routing) -> Self {
        Self {
            shape,
            routing,
            router: RouterSize::STANDARD,
            planes: 1,
            link_delay: 0,
            slots: SLOTS,
            bubble: true,
            deep: None,
        }
    }

    /// How many routers there are. Router `plane * nodes + node` serves that node on that plane.
    pub fn routers(&self) -> usize {
        self.planes * self.shape.nodes()
    }

    /// Why it cannot be built, if it cannot.
    pub fn problem(&self) -> Option<String> {
        if self.router.flit_bits() < 64 {
            return Some("a simulated torus needs flits of 64 bits or more, as a head also names its packet".into());
        }
        let (queue, last_node) = (self.router.queue_flits(), self.shape.nodes() - 1);
        if self.deep.is_none() && queue > SHALLOW_QUEUE_FLITS {
            return Some(format!("only the deep router has queues of over {SHALLOW_QUEUE_FLITS} flits"));
        }
        if self.deep.is_some_and(|deep| deep.tables) && table_address(self.shape, last_node) >= TABLE_ENTRIES {
            return Some(format!(
                "a routing table holds {TABLE_ENTRIES} nodes, with each side rounded up to a power of two; {} is larger",
                self.shape
            ));
        }
        if self.deep.is_some_and(|deep| deep.serial) && self.router.flit_bits() != 64 {
            return Some(format!("a serial link carries flits of 64 bits, not {}", self.router.flit_bits()));
        }
        let longest = self.deep.map_or(1, |deep| deep.longest_packet);
        let most_slots = if self.deep.is_some() { queue / longest.max(1) } else { SLOTS };
        let limits = [
            ("planes", self.planes, 1..=4),
            ("cycles of link delay", self.link_delay, 0..=64),
            ("flits in a packet", longest, 1..=queue / 2),
            ("slots in a queue", self.slots, 2..=most_slots),
            ("slots in a node", self.deep.and_then(|deep| deep.node_slots).unwrap_or(1), 1..=most_slots),
        ];
        let (name, value, range) = limits.into_iter().find(|(_, value, range)| !range.contains(value))?;
        Some(format!("a torus has {} to {} {name}, not {value}", range.start(), range.end()))
    }

    /// The bits in the memories of one router's queues.
    pub fn queue_bits(&self) -> usize {
        let channels = if self.routing == Routing::Adaptive { 2 } else { 1 };
        match self.deep {
            Some(_) => DeepOptions::queue_bits(self.router),
            None => super::queue_count(channels) * self.router.queue_flits() * self.router.flit_bits(),
        }
    }

    /// Its netlist.
    ///
    /// # Panics
    /// If it has a [`TorusConfig::problem`].
    pub fn design(&self) -> Result<Design, Error> {
        match self.router.flit_bits() {
            128 => self.design_of_width::<128>(),
            256 => self.design_of_width::<256>(),
            _ => self.design_of_width::<64>(),
        }
    }

    fn design_of_width<const W: usize>(&self) -> Result<Design, Error> {
        if self.deep.is_some() {
            return lower_new(|| DeepTorus::<W>::new(self));
        }
        match (self.routing, self.router.queue_flits()) {
            (Routing::Deterministic, 16) => lower_new(|| Torus::<1, W, 4>::new(self)),
            (Routing::Deterministic, 32) => lower_new(|| Torus::<1, W, 5>::new(self)),
            (Routing::Deterministic, _) => lower_new(|| Torus::<1, W, 6>::new(self)),
            (Routing::Adaptive, 16) => lower_new(|| Torus::<2, W, 4>::new(self)),
            (Routing::Adaptive, 32) => lower_new(|| Torus::<2, W, 5>::new(self)),
            (Routing::Adaptive, _) => lower_new(|| Torus::<2, W, 6>::new(self)),
        }
    }
}

/// [`Router`]s with flits of `W` bits and queues of `2^A`, each with its local port brought out. Wiring only.
///
/// The ports have an element for each of [`TorusConfig::routers`], and the router's handshake. Hold
/// `reset` for one cycle more than the link delay, then wait [`super::RESET_CYCLES`].
#[derive(LogicBlock)]
pub struct Torus<const CHANNELS: usize, const W: usize = 64, const A: usize = 5> {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// The flits that the nodes send.
    pub inject_data: Vec<Signal<In, Bits<W>>>,
    /// Their framing, and the credits that the nodes return.
    pub inject_control: Vec<Signal<In, LinkControl>>,
    /// The flits that the nodes receive.
    pub eject_data: Vec<Signal<Out, Bits<W>>>,
    /// Their framing, and the credits that the routers return.
    pub eject_control: Vec<Signal<Out, LinkControl>>,
    /// What each router is doing.
    pub status: Vec<Signal<Out, RouterStatus>>,
    routers: Replicas<Router<CHANNELS, W, A>, 1>,
    /// In front of each link's input, link by link. None if the links have no delay.
    cables: Replicas<Cable<W>, 0>,
    /// What the neighbours send to one router.
    data: [Signal<Local, Bits<W>>; LINKS],
    control: [Signal<Local, LinkControl>; LINKS],
    coordinates: [Constant<Bits<5>>; Shape::MAX_SIZE],
    size: [Constant<Bits<6>>; AXES],
    flow: Constant<FlowControl>,
    delay: Constant<Bits<7>>,
    /// The routers in a row, a layer, a plane and all planes. The derive passes over this name.
    _spans: [usize; 4],
}

impl<const CHANNELS: usize, const W: usize, const A: usize> Torus<CHANNELS, W, A> {
    /// The type picks the router, whatever `config.routing` and `config.router` say.
    ///
    /// # Panics
    /// If `config` has a [`TorusConfig::problem`].
    pub fn new(config: &TorusConfig) -> Self {
        assert_eq!(config.problem(), None);
        let (count, [width, height, _]) = (config.routers(), config.shape.sizes());
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            inject_data: ports(count),
            inject_control: ports(count),
            eject_data: ports(count),
            eject_control: ports(count),
            status: ports(count),
            routers: Replicas::new(count),
            cables: Replicas::new(if config.link_delay > 0 { LINKS * count } else { 0 }),
            data: Default::default(),
            control: Default::default(),
            coordinates: std::array::from_fn(constant),
            size: config.shape.sizes().map(constant),
            flow: Constant::new(FlowControl { slots: config.slots.to_bits(), without_bubble: !config.bubble }),
            delay: constant(config.link_delay),
            _spans: [width, width * height, config.shape.nodes(), count],
        }
    }
}

impl<const CHANNELS: usize, const W: usize, const A: usize> Logic for Torus<CHANNELS, W, A> {
    named_block!(Wiring);

    // An index can name only loop variables, so each span is a loop of one pass.
    #[hdl_gen]
    #[rustfmt::skip]
    fn update(&mut self) {
        for row in self._spans[0]..(self._spans[0] + 1) {
        for layer in self._spans[1]..(self._spans[1] + 1) {
        for plane in self._spans[2]..(self._spans[2] + 1) {
        for all in self._spans[3]..(self._spans[3] + 1) {
        for n in 0..self.routers.len() {
            self.routers[n].clock.next = self.clock.val();
            self.routers[n].reset.next = self.reset.val();
            self.routers[n].flow.next = self.flow.val();
            self.routers[n].position[0].next = self.coordinates[n % row].val();
            self.routers[n].position[1].next = self.coordinates[n % layer / row].val();
            self.routers[n].position[2].next = self.coordinates[n % plane / layer].val();
            for a in 0..AXES {
                self.routers[n].size[a].next = self.size[a].val();
            }

            for local in LOCAL..PORTS {
                self.routers[n].incoming[local].data.next = self.inject_data[n].val();
                self.routers[n].incoming[local].control.next = self.inject_control[n].val();
                self.eject_data[n].next = self.routers[n].outgoing[local].data.val();
                self.eject_control[n].next = self.routers[n].outgoing[local].control.val();
            }
            self.status[n].next = self.routers[n].status.val();

            // `back` is 0 for the next node along an axis, and 1 for the one before.
            for back in 0..2 {
                self.data[back].next =
                    self.routers[n - n % row + (n + row + 1 - 2 * back) % row].outgoing[1 - back].data.val();
                self.control[back].next =
                    self.routers[n - n % row + (n + row + 1 - 2 * back) % row].outgoing[1 - back].control.val();
                self.data[2 + back].next = self.routers[n - n % layer + (n + layer + row - 2 * back * row) % layer]
                    .outgoing[3 - back].data.val();
                self.control[2 + back].next = self.routers[n - n % layer + (n + layer + row - 2 * back * row) % layer]
                    .outgoing[3 - back].control.val();
                self.data[4 + back].next = self.routers[n - n % plane + (n + plane + layer - 2 * back * layer) % plane]
                    .outgoing[5 - back].data.val();
                self.control[4 + back].next =
                    self.routers[n - n % plane + (n + plane + layer - 2 * back * layer) % plane]
                    .outgoing[5 - back].control.val();
            }
            for link in 0..LINKS {
                if self.delay.val().any() {
                    self.cables[link * all + n].clock.next = self.clock.val();
                    self.cables[link * all + n].delay.next = self.delay.val();
                    self.cables[link * all + n].near.data.next = self.data[link].val();
                    self.cables[link * all + n].near.control.next = self.control[link].val();
                    self.data[link].next = self.cables[link * all + n].far.data.val();
                    self.control[link].next = self.cables[link * all + n].far.control.val();
                }
                self.routers[n].incoming[link].data.next = self.data[link].val();
                self.routers[n].incoming[link].control.next = self.control[link].val();
            }
        }}}}}
    }
}
