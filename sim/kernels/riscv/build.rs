//! Compiles the blocks of these designs.

use nearbank_netlist::build::write_kernels;
use nearbank_netlist::{Design, Style, lower_new};
use nearbank_riscv::{Riscv, RiscvTwoWide};

fn main() -> std::io::Result<()> {
    let designs = || {
        let cores = [lower_new(Riscv::default), lower_new(RiscvTwoWide::default)];
        cores.clone().into_iter().chain(cores.map(|core| core.map(Design::whole))).collect()
    };
    write_kernels(designs, |block| Some(if block.style == Style::Whole { block.style } else { Style::LanesOrLone }))
}
