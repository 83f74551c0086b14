//! rust-hdl's own simulator, the reference, gives what the compiled one gave the bench.

use nearbank_circuits::Circuit;
use nearbank_circuits::axis::{AxisPu, AxisRouter, AxisSink, AxisSource};
use nearbank_circuits::cxl::{CxlPort, CxlSwitch, DeviceCount, SwitchSize};
use nearbank_circuits::device::Device;
use nearbank_circuits::nic::NetworkInterface;
use nearbank_circuits::pcie::{PlainEndpoint, TlpSink, TlpSource};
use nearbank_circuits::pim::{Channel, ChannelControl, Pu};
use nearbank_circuits::pnm::{Accumulator, Exponent, Reducer, SharedBuffer};
use nearbank_circuits::riscv::{Riscv, RiscvTwoWide};
use nearbank_circuits::stream::{Sink, Source};
use nearbank_circuits::torus::SerialLink;
use nearbank_circuits::torus::{AdaptiveRouter, DeterministicRouter, Inlet, Outlet, Routing};
use nearbank_kit::axi_lite::{AxiLite, AxiLiteManager};
use nearbank_kit::dma::{DmaManager, DmaSubordinate};
use nearbank_netlist::Pack;
use rust_hdl_core::prelude::{Block, In, Out, Signal, simulate};

use super::{SEED, assert_busy, assert_replays, result_port, small_device};
use crate::benches::stimulus;
use nearbank_flow::{Observed, Stimulus};

/// rust-hdl keeps a byte for each bit of a wide value, and builds blocks on the stack.
const STACK_BYTES: usize = 512 << 20;
const MAX_SETTLING_PASSES: usize = 100;
const TWO_DEVICES: DeviceCount = DeviceCount::new(2).unwrap();

/// Typed signals as the words of a frame.
trait Ports {
    /// Sets the inputs from the front of `frame`.
    fn drive(&mut self, _frame: &mut &[u32]) {}
    /// Appends the outputs.
    fn observe(&self, _words: &mut Vec<Observed>) {}
}

impl<T: Pack> Ports for Signal<In, T> {
    fn drive(&mut self, frame: &mut &[u32]) {
        self.next = T::from_words(frame.split_off(..T::BITS.div_ceil(32)).expect("words for every input"));
    }
}

impl<T: Pack> Ports for Signal<Out, T> {
    fn observe(&self, words: &mut Vec<Observed>) {
        words.extend(self.val().to_words().into_iter().map(Some));
    }
}

impl<P: Ports> Ports for [P] {
    fn drive(&mut self, frame: &mut &[u32]) {
        self.iter_mut().for_each(|port| port.drive(frame));
    }

    fn observe(&self, words: &mut Vec<Observed>) {
        self.iter().for_each(|port| port.observe(words));
    }
}

/// Implements [`Ports`] from a type's port fields, in order and without the clock.
macro_rules! ports {
    ($($type:ident$(<$data:ident>)?$([$width:ident])?: $($field:ident),+;)*) => {$(
        impl$(<$data: Pack>)?$(<const $width: usize>)? Ports for $type$(<$data>)?$(<$width>)? {
            fn drive(&mut self, frame: &mut &[u32]) {
                $(self.$field.drive(frame);)+
            }

            fn observe(&self, words: &mut Vec<Observed>) {
                $(self.$field.observe(words);)+
            }
        }
    )*};
}

type LinkIn = Inlet<64>;
type LinkOut = Outlet<64>;
type AdaptiveAxisRouter = AxisRouter<2, 64, 5>;

ports! {
    LinkIn: data, control;
    LinkOut: data, control;
    AxisSink[W]: tvalid, tready, tdata, tlast;
    AxisSource[W]: tvalid, tready, tdata, tlast;
    AxisPu: reset, s_axis, s_axis_tuser, m_axis_reading, m_axis_product;
    AdaptiveAxisRouter: reset, position, size, flow, incoming, outgoing, status,
        s_axis, s_axis_tkeep, s_axis_tdest, m_axis, m_axis_tkeep, m_axis_tid;
    DeterministicRouter: reset, position, size, flow, incoming, outgoing, status;
    AdaptiveRouter: reset, position, size, flow, incoming, outgoing, status;
    Sink<T>: valid, data, ready;
    Source<T>: valid, data, ready;
    Pu: reset, op, cells, broadcast, neighbour, bias, reading_valid, reading, product_column, product, lookup;
    ChannelControl: reset, setting, requests, data_accepted, write_accepted, command, tag, read_released, read_due;
    Channel: reset, setting, requests, result_valid, result, result_due, command, tag, access, write_data, read_data;
    Accumulator: reset, valid, arithmetic, a, b, result_valid, result;
    Reducer: reset, valid, max, fill, word, result_valid, result;
    Exponent: reset, valid, word, result_valid, result;
    SharedBuffer: reset, read, read_data, write, write_data;
    Riscv: reset, position, core_count, code, call, busy, returned, trap, request, write_data, reply;
    RiscvTwoWide: reset, position, core_count, code, call, busy, returned, trap, request, write_data, reply;
    CxlPort: reset, h2l, l2h, r2l_requests, l2r_responses, l2r_requests, r2l_responses, outgoing, incoming, damaged;
    TlpSink: valid, ready, header, data, keep, last;
    TlpSource: valid, ready, header, data, keep, last;
    AxiLiteManager[A]: awaddr, awprot, awvalid, awready, wdata, wstrb, wvalid, wready, bresp, bvalid, bready,
        araddr, arprot, arvalid, arready, rdata, rresp, rvalid, rready;
    DmaSubordinate: awid, awaddr, awlen, awsize, awburst, awvalid, awready, wdata, wstrb, wlast, wvalid, wready,
        bid, bresp, bvalid, bready, arid, araddr, arlen, arsize, arburst, arvalid, arready,
        rid, rdata, rresp, rlast, rvalid, rready;
    AxiLite[A]: awaddr, awprot, awvalid, awready, wdata, wstrb, wvalid, wready, bresp, bvalid, bready,
        araddr, arprot, arvalid, arready, rdata, rresp, rvalid, rready;
    DmaManager: awid, awaddr, awlen, awsize, awburst, awvalid, awready, wdata, wstrb, wlast, wvalid, wready,
        bid, bresp, bvalid, bready, arid, araddr, arlen, arsize, arburst, arvalid, arready,
        rid, rdata, rresp, rlast, rvalid, rready;
    NetworkInterface: reset, s_axil, m_axi, interrupts, m_axis, m_axis_tdest, s_axis, s_axis_tid;
    SerialLink: reset, from_router, to_router, tx_data, rx_data, rx_slip, status;
    PlainEndpoint: reset, identity, link_status, link_control, rx, tx, m_axil, s_axi, interrupts;
    CxlSwitch: reset, from_host, to_host, from_device, to_device;
    Device: reset, setting, instructions, started, posted, calling, returned, status, code, from_host, to_host,
        id, device_count, to_fabric, from_fabric, sending, receiving, received, command, access, write_data, read_data;
}

/// A block on rust-hdl's simulator.
trait Native: Block + Ports {
    /// Sets the clock, and tells whether the block settles.
    fn settle(&mut self, clock: bool) -> bool;
}

fn check(circuit: Circuit, cycles: usize, build: fn() -> Box<dyn Native>) {
    let recording = stimulus(circuit, SEED).unwrap();
    let stimulus = Stimulus::prefix(&recording, cycles);
    assert_busy(&stimulus, result_port(circuit));
    let replay = || {
        let (mut block, mut outputs) = (build(), vec![]);
        block.connect_all();
        for mut frame in stimulus.input_frames() {
            block.drive(&mut frame);
            assert!(frame.is_empty(), "an input is missing from `ports!`");
            assert!(block.settle(false), "the block does not settle");
            block.observe(&mut outputs);
            assert!(block.settle(true), "the block does not settle");
        }
        outputs
    };
    let outputs = std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, replay).unwrap().join().unwrap()
    });
    assert_replays(&stimulus, "rust-hdl", &outputs);
}

/// A test for each block, on as many cycles as rust-hdl runs in some seconds.
macro_rules! agree {
    ($($test:ident: $circuit:expr, $type:ident::$new:ident($($argument:expr),*), $cycles:expr;)*) => {$(
        impl Native for $type {
            fn settle(&mut self, clock: bool) -> bool {
                self.clock.next = clock.into();
                simulate(self, MAX_SETTLING_PASSES)
            }
        }

        #[test]
        fn $test() {
            check($circuit, $cycles, || Box::new($type::$new($($argument),*)));
        }
    )*};
}

agree! {
    pu: Circuit::Pu, Pu::default(), 3000;
    pu_axis: Circuit::AxisPu, AxisPu::default(), 800;
    router_axis: Circuit::AxisRouter(Routing::Adaptive), AdaptiveAxisRouter::default(), 500;
    channel_control: Circuit::ChannelControl, ChannelControl::default(), 4000;
    channel: Circuit::Channel, Channel::default(), 500;
    accumulator: Circuit::Accumulator, Accumulator::default(), 2000;
    reducer: Circuit::Reducer, Reducer::default(), 2000;
    exponent: Circuit::Exponent, Exponent::default(), 2000;
    shared_buffer: Circuit::SharedBuffer, SharedBuffer::default(), 500;
    riscv: Circuit::Riscv, Riscv::default(), 4000;
    riscv_two_wide: Circuit::RiscvTwoWide, RiscvTwoWide::default(), 2000;
    router: Circuit::Router(Routing::Deterministic), DeterministicRouter::default(), 1200;
    router_adaptive: Circuit::Router(Routing::Adaptive), AdaptiveRouter::default(), 1200;
    cxl_port: Circuit::CxlPort, CxlPort::default(), 1000;
    pcie_endpoint: Circuit::PcieEndpoint, PlainEndpoint::default(), 450;
    nic: Circuit::Nic, NetworkInterface::default(), 350;
    serial_link: Circuit::SerialLink, SerialLink::default(), 260;
    cxl_switch: Circuit::CxlSwitch(SwitchSize::of(TWO_DEVICES)), CxlSwitch::sized(SwitchSize::of(TWO_DEVICES), 4), 120;
    device: Circuit::Device(small_device()), Device::new(small_device()), 800;
}
