//! The deep router, from its switch, its tables and its adders.

use super::config::Fittings;
use super::lookup::Lookup;
use super::sum::SumTree;
use super::switch::DeepSwitch;
use super::{DeepFlow, TableWrite, TreeLinks, Way};
use crate::{AXES, Inlet, LINKS, Outlet, PORTS, RouterStatus};
use nearbank_kit::prelude::*;

/// One node of a 3D torus, with flits of `W` bits: a [`crate::Router`]'s routes and bubble rule, with queues of up to
/// 256 flits, a packet a cycle, and multicast. It can also have routing tables and adders.
///
/// **Ports** are joined as a [`crate::Router`]'s, but only to other deep routers of the same build.
///
/// **Handshake.** Credits, on every port, and a packet's flits fill consecutive cycles. On the escape channel a credit
/// is a packet, and a sender starts with `flow.buffer / flow.longest`. On a link's adaptive channel it is a flit. The
/// node has as many packets' credits again for its contributions, which come back as `adaptive_credit`. It must have room
/// for `flow.node_buffer / flow.longest` packets, and must take them without waiting on its own sending.
///
/// **Multicast.** See [`crate::Header::multicast`] and [`crate::Header::down_tree`]. Copies keep their order with the
/// source's ordered packets, in the first case, and with each other in both.
///
/// **Reduction.** Every node of the `tree` sends a [`crate::Header::contribution`] of one length and kind. Each then
/// receives the sums of their followers, under the root's head. Until all have sent theirs, unordered packets may wait
/// behind the others', so a node must not wait for such a packet before it contributes. The tree's paths from the root must
/// be ones that the escape channel allows.
///
/// **Tables.** Write the [`Way`] to every node before any sends. The escape ports must lead there without a cycle of
/// dependencies, since the bubble rule is then off. A packet keeps to them once one has led it no nearer.
///
/// **Returned packets.** A packet comes back to its node, marked as [`crate::Header::is_returned`], if its destination
/// is outside the torus or has no way, if it is a contribution and there are no adders, or if it is a multicast and there
/// are tables. So does the head of one that is too long. [`RouterStatus::dropped`] then rises.
///
/// **Latency.** From a head at a link's input to the next router's input, 4 cycles, or 5 with tables. The local input
/// takes 1 more, and a sum 33.
///
/// **Rate.** A flit a cycle on every port, with no gap between packets of any length.
///
/// **Reset** is a [`crate::Router`]'s, and leaves the tables alone. All inputs but the ports and `load` must be steady
/// while packets are under way.
#[derive(LogicBlock)]
pub struct DeepRouter<const W: usize> {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// This node's coordinates.
    pub position: [Signal<In, Bits<5>>; AXES],
    /// The nodes along each axis, 1 to 32.
    pub size: [Signal<In, Bits<6>>; AXES],
    /// How credits are spent.
    pub flow: Signal<In, DeepFlow>,
    /// Something returns the local port's credits. Otherwise its packets leave without any.
    pub has_node: Signal<In, bool>,
    /// Its place in the tree.
    pub tree: Signal<In, TreeLinks>,
    /// With tables: the links to ignore.
    pub links_down: Signal<In, Bits<LINKS>>,
    /// With tables: writes an entry.
    pub load: Signal<In, TableWrite>,
    /// The six links, then the node.
    pub incoming: [Inlet<W>; PORTS],
    /// Likewise.
    pub outgoing: [Outlet<W>; PORTS],
    /// What the router is doing, a cycle or two late.
    pub status: Signal<Out, RouterStatus>,
    switch: DeepSwitch<W>,
    /// One for each port, or none.
    lookups: Replicas<Lookup<W>, 0>,
    /// One for each 32 bits of a flit, or none.
    trees: Replicas<SumTree, 0>,
    fittings: Constant<Fittings>,
    links: [Constant<Bits<LINKS>>; PORTS],
    no_way: Constant<Way>,
}

impl<const W: usize> DeepRouter<W> {
    /// With queues of so many flits, and with or without tables and adders.
    ///
    /// # Panics
    /// Unless `queue_flits` is a power of two from 2 to 256.
    pub fn new(queue_flits: usize, tables: bool, reduction: bool) -> Self {
        const { assert!(W >= 32 && W <= 512 && W.is_multiple_of(32), "a flit is 1 to 16 words of 32 bits") };
        assert!(queue_flits.is_power_of_two() && (2..=256).contains(&queue_flits), "no queue has {queue_flits} flits");
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            position: Default::default(),
            size: Default::default(),
            flow: Signal::default(),
            has_node: Signal::default(),
            tree: Signal::default(),
            links_down: Signal::default(),
            load: Signal::default(),
            incoming: Default::default(),
            outgoing: Default::default(),
            status: Signal::default(),
            switch: DeepSwitch::new(queue_flits),
            lookups: Replicas::new(if tables { PORTS } else { 0 }),
            trees: Replicas::new(if reduction { W / 32 } else { 0 }),
            fittings: Constant::new(Fittings { tables, reduction }),
            links: std::array::from_fn(|port| bit_set(|link| link == port)),
            no_way: zero(),
        }
    }
}

impl<const W: usize> Logic for DeepRouter<W> {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, switch);
        self.switch.reset.next = self.reset.val();
        self.switch.flow.next = self.flow.val();
        self.switch.has_node.next = self.has_node.val();
        self.switch.tree.next = self.tree.val();
        self.switch.fittings.next = self.fittings.val();
        self.status.next = self.switch.status.val();
        for a in 0..AXES {
            self.switch.position[a].next = self.position[a].val();
            self.switch.size[a].next = self.size[a].val();
        }
        for port in 0..PORTS {
            self.switch.incoming[port].data.next = self.incoming[port].data.val();
            self.switch.incoming[port].control.next = self.incoming[port].control.val();
            self.switch.ways[port].next = self.no_way.val();
            Outlet::<W>::link(&mut self.outgoing[port], &mut self.switch.outgoing[port]);
        }

        for port in 0..self.lookups.len() {
            self.lookups[port].clock.next = self.clock.val();
            for a in 0..AXES {
                self.lookups[port].size[a].next = self.size[a].val();
            }
            self.lookups[port].link.next = self.links[port].val();
            self.lookups[port].links_down.next = self.links_down.val();
            self.lookups[port].load.next = self.load.val();
            self.lookups[port].near.data.next = self.incoming[port].data.val();
            self.lookups[port].near.control.next = self.incoming[port].control.val();
            self.switch.incoming[port].data.next = self.lookups[port].far.data.val();
            self.switch.incoming[port].control.next = self.lookups[port].far.control.val();
            self.switch.ways[port].next = self.lookups[port].way.val();
        }

        for word in 0..self.switch.sums.len() {
            self.switch.sums[word].next = 0.into();
        }
        for word in 0..self.trees.len() {
            self.trees[word].clock.next = self.clock.val();
            self.trees[word].integers.next = self.switch.integers.val();
            for port in 0..PORTS {
                self.trees[word].terms[port].next = self.switch.terms[7 * word + port].val();
            }
            self.switch.sums[word].next = self.trees[word].sum.val();
        }
    }
}
