//! Every family's compiled blocks.

use std::sync::LazyLock;

use nearbank_netlist::Kernel;

/// The blocks of the `cent` preset and of the catalogue, compiled. A build without optimisation has none.
pub static KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(|| {
    [
        nearbank_kernels_pim::KERNELS,
        nearbank_kernels_pnm::KERNELS,
        nearbank_kernels_riscv::KERNELS,
        nearbank_kernels_cxl::KERNELS,
        nearbank_kernels_torus::KERNELS,
        nearbank_kernels_host::KERNELS,
        nearbank_kernels_device::KERNELS,
    ]
    .concat()
});
