//! Routes from a table, for a torus that has lost links.

use crate::{AXES, Inlet, LINKS, LinkControl, Outlet, Ports, Shape};
use nearbank_kit::prelude::*;

const ADDRESS_BITS: usize = 12;
/// The destinations that a table holds.
pub const TABLE_ENTRIES: usize = 1 << ADDRESS_BITS;

record! {
    /// The outputs that lead to a destination. It is zero if none does.
    pub struct Way {
        /// The links on a shortest path.
        nearer: Bits<LINKS>,
        /// The one port that the escape channel takes.
        escape: Ports,
    }
}

record! {
    /// One cycle of loading a router's table.
    pub struct TableWrite {
        /// The destination's [`table_address`].
        address: Bits<ADDRESS_BITS>,
        /// The way to it.
        way: Way,
        /// Write in this cycle.
        valid: bool,
    }
}

/// Where a table has a node: its coordinates side by side, x lowest, each in as few bits as its axis needs.
pub fn table_address(shape: Shape, node: usize) -> usize {
    let axes = shape.sizes().into_iter().zip(shape.coordinates(node)).rev();
    axes.fold(0, |address, (size, coordinate)| address * size.next_power_of_two() + coordinate)
}

/// One port's copy of the table. It passes a link on, with the way to each head's destination. Latency 1.
///
/// Nothing passes from a link that is down, not even credits. It has no reset.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Lookup<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub size: [Signal<In, Bits<6>>; AXES],
    /// This port's link, one-hot; zero for the local port.
    pub link: Signal<In, Bits<LINKS>>,
    pub links_down: Signal<In, Bits<LINKS>>,
    pub load: Signal<In, TableWrite>,
    pub near: Inlet<W>,
    pub far: Outlet<W>,
    pub way: Signal<Out, Way>,
    ways: BlockMemory<Way, ADDRESS_BITS>,
    /// Where y and z start in an address.
    places: Replicas<DFF<Bits<4>>, 2>,
    data: DFF<Bits<W>>,
    control: DFF<LinkControl>,
    place: Signal<Local, Bits<4>>,
    coordinate: Signal<Local, Bits<5>>,
    address: Signal<Local, Bits<ADDRESS_BITS>>,
    #[default(std::array::from_fn(|bit| constant(1 << bit)))]
    powers: [Constant<Bits<6>>; 5],
    #[default(zero())]
    silence: Constant<LinkControl>,
}

impl<const W: usize> Logic for Lookup<W> {
    named_block!(Compact);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, ways, data, control);
        self.place.next = 0.into();
        self.coordinate.next = self.near.data.val().get_bits::<5>(0);
        self.address.next = bit_cast::<ADDRESS_BITS, 5>(self.coordinate.val());
        for a in 0..2 {
            for bit in 0..5 {
                self.place.next = self.place.val() + (self.size[a].val() > self.powers[bit].val());
            }
            self.places[a].clock.next = self.clock.val();
            self.places[a].d.next = self.place.val();
            self.coordinate.next = self.near.data.val().get_bits::<5>(8 * a + 8);
            self.address.next =
                self.address.val() | (bit_cast::<ADDRESS_BITS, 5>(self.coordinate.val()) << self.places[a].q.val());
        }
        self.ways.read_address.next = 0.into();
        if self.near.control.val().head {
            self.ways.read_address.next = self.address.val();
        }
        self.ways.write.next = self.load.val().valid;
        self.ways.write_address.next = self.load.val().address;
        self.ways.write_data.next = self.load.val().way;
        self.way.next = self.ways.read_data.val();

        self.data.d.next = self.near.data.val();
        self.control.d.next = self.near.control.val();
        if (self.link.val() & self.links_down.val()).any() {
            self.control.d.next = self.silence.val();
        }
        self.far.data.next = self.data.q.val();
        self.far.control.next = self.control.q.val();
    }
}
