//! Compiles the blocks of these designs.

use nearbank_netlist::build::write_kernels;
use nearbank_netlist::{Style, lower_new};
use nearbank_riscv::{Riscv, RiscvTwoWide};

fn main() -> std::io::Result<()> {
    let designs = || vec![lower_new(Riscv::default), lower_new(RiscvTwoWide::default)];
    write_kernels(designs, |_| Some(Style::LanesOrLone))
}
