//! Compiles the blocks of these designs.

use nearbank_netlist::build::{also_whole, write_kernels};
use nearbank_netlist::{Style, lower_new};
use nearbank_riscv::{Riscv, RiscvTwoWide};

fn main() -> std::io::Result<()> {
    let designs = || also_whole([lower_new(Riscv::default), lower_new(RiscvTwoWide::default)]);
    write_kernels(designs, |block| Some(if block.style == Style::Whole { block.style } else { Style::LanesOrLone }))
}
