//! Clocks, primitives and foreign Verilog that `lower` refuses.

use nearbank_netlist::lower;
use rust_hdl_widgets::prelude::SyncROM;

use super::assert_refused;
use crate::probe::*;

/// Its default is not all zeros.
#[derive(Clone, Copy, Debug, SmartDefault, PartialEq, LogicStruct)]
pub struct Credit {
    #[default(4.into())]
    count: Bits<8>,
}

/// A block that is the given Verilog, and nothing in Rust.
#[derive(LogicBlock)]
pub struct Foreign {
    _verilog: Verilog,
}

impl Logic for Foreign {
    fn update(&mut self) {}

    fn hdl(&self) -> Verilog {
        self._verilog.clone()
    }
}

fn foreign(verilog: Verilog) -> Foreign {
    Foreign { _verilog: verilog }
}

fn wrapper() -> Foreign {
    foreign(Verilog::Wrapper(Wrapper { code: "core core();".into(), cores: "module core(); endmodule".into() }))
}

fn black_box() -> Foreign {
    foreign(Verilog::Blackbox(BlackBox { code: "module core(); endmodule".into(), name: "core".into() }))
}

/// Probes that are refused for a field alone.
macro_rules! refused_field {
    ($($name:ident: $type:ty = $value:expr, $problem:literal;)*) => {
        refused! {$(
            $name -> bool, "part", $problem {
                { #[default($value)] part: $type }
                #[hdl_gen]
                fn update(&mut self) {
                    self.y.next = self.a.val().any();
                }
            }
        )*}
    };
}

refused_field! {
    clock_output: Signal<Out, Clock> = Signal::default(), "passes it only downwards";
    second_clock: Signal<In, Clock> = Signal::default(), "a block has one clock input";
    tristate: Signal<InOut, bool> = Signal::default(), "tristate signals are not supported";
    signal_without_bits: Signal<Local, Bits<0>> = Signal::default(), "has no bits";
    wrappers: Foreign = wrapper(), "holds Verilog text";
    black_boxes: Foreign = black_box(), "holds Verilog text";
    custom_verilog: Foreign = foreign(Verilog::Custom("assign q = d;".into())), "holds Verilog text";
    update_without_hdl_gen: Foreign = foreign(Verilog::Empty), "has no `#[hdl_gen]`";
    synchronous_rom: SyncROM<bool, 1> = [true].into_iter().into(), "the primitives are DFF, RAM and ROM";
    register_with_a_nonzero_default: DFF<Credit> = DFF::default(), "default is not zero";
    ram_with_a_nonzero_default: RAM<Credit, 2> = RAM::default(), "default is not zero";
    ram_with_initial_contents: RAM<bool, 1> = [true].into_iter().into(), "is a RAM with contents";
    oversized_ram: RAM<bool, 25> = RAM::default(), "over 24 address bits";
    oversized_rom: ROM<Bits<33>, 1> = [Bits::default()].into_iter().into(), "over 12 address or 32 data bits";
}

refused! {
    inverted_clock -> bool, "held.clock", "must be assigned the block's own clock" {
        { held: DFF<bool> }
        #[hdl_gen]
        fn update(&mut self) {
            self.held.clock.next = !self.clock.val();
            self.held.d.next = self.a.val().any();
            self.y.next = self.held.q.val();
        }
    }

    gated_clock -> bool, "held.clock", "must be assigned the block's own clock, on every path" {
        { held: DFF<bool> }
        #[hdl_gen]
        fn update(&mut self) {
            if self.b.val().any() {
                self.held.clock.next = self.clock.val();
            }
            self.held.d.next = self.a.val().any();
            self.y.next = self.held.q.val();
        }
    }

    unconnected_input_of_a_child -> bool, "held.d", "leaves it unassigned" {
        { held: DFF<bool> }
        #[hdl_gen]
        fn update(&mut self) {
            clock!(self, clock, held);
            self.y.next = self.held.q.val();
        }
    }
}

#[test]
fn ram_that_a_simulation_has_written_is_refused() {
    let mut probe = crate::translated::state::unwritten_ram_reads_zero::Probe::default();
    probe.connect_all();
    probe.clock.next = true.into();
    assert!(simulate(&mut probe, 100));
    assert_refused(lower(&probe), "block `Probe`, signal `ram`", "lower an instance that has not been simulated");
}
