//! Deep routers wired into a torus.

use super::{DeepFlow, DeepOptions, DeepRouter, TableWrite, TreeLinks};
use crate::cable::Cable;
use crate::serial::NoisyEnd;
use crate::{AXES, LINKS, LOCAL, LinkControl, PORTS, RouterStatus, Routing, Shape, TorusConfig};
use nearbank_kit::prelude::*;

impl DeepFlow {
    /// For that torus. The reserve is half of the room that a link's round trip leaves, so it never slows a lone flow.
    pub fn of(config: &TorusConfig, deep: &DeepOptions) -> Self {
        let (longest, buffer) = (deep.longest_packet, config.slots * deep.longest_packet);
        let reserve = buffer.saturating_sub(deep.round_trip(config.link_delay)) / 2;
        Self {
            buffer: buffer.to_bits(),
            longest: longest.to_bits(),
            reserve: reserve.max(longest).to_bits(),
            node_buffer: (deep.node_slots.unwrap_or(config.slots) * longest).to_bits(),
            in_order: config.routing == Routing::Deterministic,
            without_bubble: !config.bubble,
        }
    }
}

/// [`DeepRouter`]s with flits of `W` bits, joined as a [`crate::Torus`]'s routers are. Wiring only.
///
/// It has that one's ports and reset, and four more, which are each router's of that name. With serial links, `flips`,
/// `is_up` and `retries` have an element for each end, link by link: the bits to flip in the word that is on its way there,
/// whether the link is up, and how often that end has sent frames again.
#[derive(LogicBlock)]
pub struct DeepTorus<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub inject_data: Vec<Signal<In, Bits<W>>>,
    pub inject_control: Vec<Signal<In, LinkControl>>,
    pub eject_data: Vec<Signal<Out, Bits<W>>>,
    pub eject_control: Vec<Signal<Out, LinkControl>>,
    pub status: Vec<Signal<Out, RouterStatus>>,
    pub has_node: Vec<Signal<In, bool>>,
    pub tree: Vec<Signal<In, TreeLinks>>,
    pub links_down: Vec<Signal<In, Bits<LINKS>>>,
    pub load: Vec<Signal<In, TableWrite>>,
    pub flips: Vec<Signal<In, Bits<64>>>,
    pub is_up: Vec<Signal<Out, bool>>,
    pub retries: Vec<Signal<Out, Bits<32>>>,
    routers: Replicas<DeepRouter<W>, 1>,
    /// In front of each link's input, link by link. None if the links have no delay.
    cables: Replicas<Cable<W>, 0>,
    /// In their place, if the links are serial.
    ends: Replicas<NoisyEnd, 0>,
    flit: Signal<Local, Bits<W>>,
    word: Signal<Local, Bits<64>>,
    is_serial: Constant<bool>,
    /// What the neighbours send to one router.
    data: [Signal<Local, Bits<W>>; LINKS],
    control: [Signal<Local, LinkControl>; LINKS],
    coordinates: [Constant<Bits<5>>; Shape::MAX_SIZE],
    size: [Constant<Bits<6>>; AXES],
    flow: Constant<DeepFlow>,
    delay: Constant<Bits<7>>,
    /// The routers in a row, a layer, a plane and all planes. The derive passes over this name.
    _spans: [usize; 4],
}

impl<const W: usize> DeepTorus<W> {
    /// The type picks the flit's width, whatever `config.router` says.
    ///
    /// # Panics
    /// If `config` has a [`TorusConfig::problem`], or no `deep`.
    pub fn new(config: &TorusConfig) -> Self {
        assert_eq!(config.problem(), None);
        let deep = config.deep.expect("the routers are deep ones");
        let (count, [width, height, _]) = (config.routers(), config.shape.sizes());
        let queue_flits = config.router.queue_flits();
        let ends = if deep.serial { LINKS * count } else { 0 };
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            inject_data: ports(count),
            inject_control: ports(count),
            eject_data: ports(count),
            eject_control: ports(count),
            status: ports(count),
            has_node: ports(count),
            tree: ports(count),
            links_down: ports(count),
            load: ports(count),
            flips: ports(ends),
            is_up: ports(ends),
            retries: ports(ends),
            routers: Replicas::with(count, move || DeepRouter::new(queue_flits, deep.tables, deep.reduction)),
            cables: Replicas::new(if config.link_delay > 0 && !deep.serial { LINKS * count } else { 0 }),
            ends: Replicas::new(ends),
            flit: Signal::default(),
            word: Signal::default(),
            is_serial: Constant::new(deep.serial),
            data: Default::default(),
            control: Default::default(),
            coordinates: std::array::from_fn(constant),
            size: config.shape.sizes().map(constant),
            flow: Constant::new(DeepFlow::of(config, &deep)),
            delay: constant(config.link_delay.max(deep.serial.into())),
            _spans: [width, width * height, config.shape.nodes(), count],
        }
    }
}

impl<const W: usize> Logic for DeepTorus<W> {
    named_block!(Wiring);

    // An index can name only loop variables, so each span is a loop of one pass.
    #[hdl_gen]
    #[rustfmt::skip]
    fn update(&mut self) {
        self.flit.next = 0.into();
        self.word.next = 0.into();
        for row in self._spans[0]..(self._spans[0] + 1) {
        for layer in self._spans[1]..(self._spans[1] + 1) {
        for plane in self._spans[2]..(self._spans[2] + 1) {
        for all in self._spans[3]..(self._spans[3] + 1) {
        for n in 0..self.routers.len() {
            self.routers[n].clock.next = self.clock.val();
            self.routers[n].reset.next = self.reset.val();
            self.routers[n].flow.next = self.flow.val();
            self.routers[n].has_node.next = self.has_node[n].val();
            self.routers[n].tree.next = self.tree[n].val();
            self.routers[n].links_down.next = self.links_down[n].val();
            self.routers[n].load.next = self.load[n].val();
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
                if self.is_serial.val() {
                    self.ends[back * all + n].far_data.next =
                        self.ends[(1 - back) * all + n - n % row + (n + row + 1 - 2 * back) % row].tx_data.val();
                    self.ends[(2 + back) * all + n].far_data.next =
                        self.ends[(3 - back) * all + n - n % layer + (n + layer + row - 2 * back * row) % layer]
                        .tx_data.val();
                    self.ends[(4 + back) * all + n].far_data.next =
                        self.ends[(5 - back) * all + n - n % plane + (n + plane + layer - 2 * back * layer) % plane]
                        .tx_data.val();
                }
            }
            for link in 0..LINKS {
                if self.is_serial.val() {
                    self.ends[link * all + n].clock.next = self.clock.val();
                    self.ends[link * all + n].reset.next = self.reset.val();
                    self.ends[link * all + n].delay.next = self.delay.val();
                    self.ends[link * all + n].flips.next = self.flips[link * all + n].val();
                    self.is_up[link * all + n].next = self.ends[link * all + n].is_up.val();
                    self.retries[link * all + n].next = self.ends[link * all + n].retries.val();
                    self.flit.next = self.routers[n].outgoing[link].data.val();
                    self.ends[link * all + n].from_router.data.next = bit_cast::<64, W>(self.flit.val());
                    self.ends[link * all + n].from_router.control.next = self.routers[n].outgoing[link].control.val();
                    self.word.next = self.ends[link * all + n].to_router.data.val();
                    self.data[link].next = bit_cast::<W, 64>(self.word.val());
                    self.control[link].next = self.ends[link * all + n].to_router.control.val();
                } else if self.delay.val().any() {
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
