//! The options that pick a block and its size.

use anyhow::{Context, Error, Result, bail, ensure};
use clap::Args;
use nearbank_circuits::Circuit;
use nearbank_circuits::cxl::{DeviceCount, HOST_LINKS, MAX_DEVICES, SwitchSize};
use nearbank_circuits::on_chip::BankRows;
use nearbank_circuits::torus::SLOTS;
use nearbank_spec::{DeviceSize, Dimension, Hardware, MemoryKind, PORTS, Parameter};
use serde::Serialize;

use super::hardware::ROUTER_PARAMETERS;
use super::{HardwareFlags, choose, refuse_typed};

#[derive(Args)]
pub struct Block {
    #[arg(help = block_help())]
    block: String,
    #[command(flatten)]
    hardware: HardwareFlags,
    /// For cxl-switch: its links to devices, from 1 to 32 [default: 2]
    #[arg(long, value_name = "N")]
    switch_ports: Option<usize>,
    /// For cxl-switch: its links to the host, from 1 to 4 [default: one for every eight devices]
    #[arg(long, value_name = "N")]
    host_links: Option<usize>,
    /// For shared-buffer: its ports and banks, a power of two up to 32 [default: 32]
    #[arg(long, value_name = "N")]
    buffer_ports: Option<usize>,
    /// For device: put banks of 4, 16 or 64 rows on the chip [default: leave the banks' ports open]
    #[arg(long, value_name = "ROWS")]
    bank_rows: Option<usize>,
    /// For a device whose memory is on AXI4: put its registers behind a PCI Express endpoint. For nic: add one, and a router
    #[arg(long)]
    pcie: bool,
}

fn block_help() -> String {
    let names: Vec<_> = Circuit::all(Default::default()).into_iter().map(Circuit::name).collect();
    format!("One of: {}", names.join(", "))
}

impl Block {
    /// `None` unless it is a device or a router.
    pub fn hardware(&self) -> Result<Option<Hardware>> {
        let circuit = self.circuit()?;
        (matches!(circuit, Circuit::Device(_) | Circuit::OnChipDevice(..) | Circuit::Core(_) | Circuit::PcieCore(_))
            || circuit.router().is_some())
        .then(|| self.hardware.resolve())
        .transpose()
    }

    pub fn circuit(&self) -> Result<Circuit> {
        let hardware = self.hardware.resolve()?;
        let circuits = Circuit::all(hardware.size());
        let mut circuit = choose(&self.block, "block", circuits.into_iter().map(|circuit| (circuit.name(), circuit)))?;
        if let Some(standard) = circuit.router() {
            let build = standard.resized(hardware.router().flit_bits(), hardware.router().queue_flits());
            circuit = Circuit::of_router(build.map_err(Error::msg)?);
        } else {
            refuse_typed(&ROUTER_PARAMETERS.map(Parameter::flag), "is for the routers")?;
        }
        if !matches!(circuit, Circuit::Device(_) | Circuit::Riscv) {
            refuse_typed(&[Parameter::CoreWidth.flag()], "is for the blocks device and riscv")?;
        }
        if circuit == Circuit::Riscv && self.hardware.sets(Parameter::CoreWidth) {
            circuit = Circuit::of_core(hardware.size().core_width());
        }
        if !matches!(circuit, Circuit::Device(_) | Circuit::Channel) {
            refuse_typed(&[Dimension::Pus.flag()], "is for the blocks device and channel")?;
        }
        if circuit == Circuit::Channel && self.hardware.sets(Parameter::Size(Dimension::Pus)) {
            circuit =
                circuit.in_device(DeviceSize::CENT.with(Dimension::Pus, hardware.size().pus()).map_err(Error::msg)?);
        }
        if let Some(ports) = self.buffer_ports {
            ensure!(circuit == Circuit::SharedBuffer, "--buffer-ports is for the block shared-buffer");
            let size = DeviceSize::new(ports, ports).and_then(|size| size.with_cores(ports.min(size.cores())));
            let size = size.filter(|size| size.ports() == ports);
            circuit = circuit
                .in_device(size.with_context(|| format!("--buffer-ports must be a power of two up to {PORTS}"))?);
        }
        if !matches!(circuit, Circuit::Device(_)) {
            let mut flags = <HardwareFlags>::names();
            flags.retain(|flag| ![Parameter::CoreWidth.flag(), Dimension::Pus.flag()].contains(flag));
            flags.retain(|flag| circuit.router().is_none() || !HardwareFlags::<false, false>::names().contains(flag));
            refuse_typed(&flags, "is for the block device")?;
        }
        if !hardware.size().is_on_axi() && hardware.memory() != MemoryKind::default() {
            refuse_typed(&[Parameter::Memory.flag()], "changes no circuit; load its times through the `setting` port")?;
        }
        refuse_typed(&[Parameter::LinkNs, Parameter::HostMs].map(Parameter::flag), "is no part of a device")?;
        if let Some(ports) = self.switch_ports {
            ensure!(matches!(circuit, Circuit::CxlSwitch(_)), "--switch-ports is for the block cxl-switch");
            let devices =
                DeviceCount::new(ports).with_context(|| format!("--switch-ports must be from 1 to {MAX_DEVICES}"))?;
            circuit = Circuit::CxlSwitch(SwitchSize::of(devices));
        }
        if let Some(links) = self.host_links {
            let Circuit::CxlSwitch(size) = circuit else { bail!("--host-links is for the block cxl-switch") };
            let size = size.with_host_links(links);
            circuit = Circuit::CxlSwitch(size.with_context(|| format!("--host-links must be from 1 to {HOST_LINKS}"))?);
        }
        if let Some(rows) = self.bank_rows {
            let Circuit::Device(size) = circuit else { bail!("--bank-rows is for the block device") };
            ensure!(!size.is_on_axi(), "--bank-rows puts the banks on the chip, and --memory axi puts them off it");
            let rows = BankRows::new(rows).context("--bank-rows must be 4, 16 or 64; the library builds others")?;
            circuit = Circuit::OnChipDevice(size, rows);
        }
        let is_core = matches!(circuit, Circuit::Device(size) if size.is_on_axi());
        ensure!(
            is_core || circuit == Circuit::Nic || !self.pcie,
            "--pcie is for nic, and for the block device with --hardware ecpix5 or --memory axi"
        );
        Ok(match circuit {
            Circuit::Nic if self.pcie => Circuit::PcieNode,
            Circuit::Device(size) if self.pcie => Circuit::PcieCore(size),
            Circuit::Device(size) if size.is_on_axi() => Circuit::Core(size),
            circuit => circuit,
        })
    }
}

#[derive(Args)]
pub struct LongestPacket {
    /// For a router: the longest packet, head included, up to half a queue [default: a quarter]
    #[arg(long, value_name = "FLITS")]
    longest_packet: Option<usize>,
}

/// What a router's `flow` input must be, and what that allows.
#[derive(Clone, Copy, Serialize)]
pub struct Packets {
    pub slots: usize,
    pub longest_packet: usize,
}

impl LongestPacket {
    /// `None` unless it is a router.
    pub fn packets(&self, circuit: Circuit) -> Result<Option<Packets>> {
        let Some(build) = circuit.router() else {
            ensure!(self.longest_packet.is_none(), "--longest-packet is for the routers");
            return Ok(None);
        };
        let slots = self.longest_packet.map_or(Ok(SLOTS), |flits| build.slots(flits)).map_err(Error::msg)?;
        Ok(Some(Packets { slots, longest_packet: build.longest_packet(slots) }))
    }
}
