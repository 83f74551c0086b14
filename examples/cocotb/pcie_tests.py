"""A program on a device's core, from cocotbext-pcie's root complex through its BAR."""

import logging
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiBus, AxiRam
from cocotbext.pcie.core.caps import PciCapId, PciExtCapId
from cocotbext.pcie.core.tlp import CplStatus, Tlp, TlpType

from core_tests import JOB, Cells, address_in, constant
from pcie_link import GENERATION, LANES, Host

PERIOD_NS = 4
ERR_NONFATAL = 0x31


def check_enumeration(function: Any) -> None:
    assert function.class_code == 0x120000
    assert function.bar_size[0] == 1 << 20
    assert [kind for kind, _ in function.capabilities] == [PciCapId.PM, PciCapId.MSI, PciCapId.EXP]
    assert function.ext_capabilities == [(PciExtCapId.DVSEC, 0x100)]
    assert function.pcie_type() == 0


async def check_capabilities(function: Any) -> None:
    assert await function.capability_read_word(PciCapId.EXP, 0x12) == LANES << 4 | GENERATION
    # The CXL consortium's DVSEC 0, capable of CXL.io and enabled for it, and of nothing else.
    vendor, _, kind, capable, enabled = await function.capability_read_words(PciExtCapId.DVSEC, 4, 5)
    assert (vendor, kind, capable, enabled) == (0x1E98, 0, 0b010, 0b010)


async def check_refusals(host: Host, function: Any) -> None:
    """A read of nothing and a write to a register that takes none are aborted, and another function is not there."""
    read = Tlp()
    read.fmt_type = TlpType.MEM_READ
    read.set_addr_be(function.bar_addr[0] + 0x800, 4)
    (completion,) = await host.root.perform_nonposted_operation(read)
    assert completion.status == CplStatus.CA
    assert await host.root.config_read_dword(function.pcie_id._replace(function=1), 0) == 0xFFFFFFFF
    await function.capability_write_byte(PciCapId.EXP, 0x08, 0x02)
    await function.bar_window[0].write_dword(constant("IDENTITY"), 0)
    assert await function.bar_window[0].read_dword(constant("IDENTITY")) == constant("IDENTITY_VALUE")
    assert host.messages == [ERR_NONFATAL]
    assert await function.config_read_word(0x06) == 0x0810, "Signaled Target Abort"
    assert await function.capability_read_word(PciCapId.EXP, 0x0A) == 0b1011, "correctable, non-fatal and unsupported"
    await function.bar_window[0].write_dword(constant("ERRORS"), 0xF)


async def run(function: Any, cause: str) -> None:
    """Sends the program, and sleeps until it interrupts."""
    bar = function.bar_window[0]
    await bar.write_dwords(address_in("FROM_HOST", 0), JOB.from_host)
    await bar.write_dwords(address_in("INSTRUCTIONS", 0), JOB.instructions)
    instructions = len(JOB.instructions) // await bar.read_dword(constant("INSTRUCTION_PIECES"))
    await bar.write_dword(constant("END_POSITION"), len(JOB.to_host))
    await bar.write_dword(constant("END_STARTED"), instructions)
    vector = constant(f"VECTOR_{cause}")
    await function.msi_vectors[vector].event.wait()
    function.msi_vectors[vector].event.clear()
    assert await bar.read_dword(constant("INTERRUPT_CAUSES")) == 1 << vector
    await bar.write_dword(constant("INTERRUPT_CAUSES"), 1 << vector)
    assert not any(each.event.is_set() for each in function.msi_vectors)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def a_host_runs_the_program_and_takes_both_interrupts(device: Any) -> None:
    logging.getLogger(f"cocotb.{device._name}").setLevel(logging.ERROR)
    cells = Cells(1 << 32)
    ram = AxiRam(AxiBus.from_prefix(device, "m_axi"), device.clock, device.reset, mem=cells)
    for address, pieces in JOB.memory:
        ram.write_dwords(address, pieces)
    device.reset.value = 1
    Clock(device.clock, PERIOD_NS, unit="ns").start(start_high=False)
    host = Host(device, device.clock)
    await ClockCycles(device.clock, 4)
    device.reset.value = 0

    function = await host.enumerate()
    check_enumeration(function)
    await check_capabilities(function)
    await check_refusals(host, function)

    bar = function.bar_window[0]
    if JOB.code:
        await bar.write_dwords(address_in("CODE", 0), JOB.code)
    await run(function, "DONE")
    assert await bar.read_dwords(address_in("TO_HOST", 0), len(JOB.to_host)) == JOB.to_host
    assert await bar.read_dword(constant("ERRORS")) == 0

    await bar.write_dword(constant("RESET"), 0)
    while await bar.read_dword(constant("RESET")) == 0:
        pass
    cells.is_broken = True
    await run(function, "FAULT")
    assert await bar.read_dword(constant("FAULT")) == constant("FAULT_IS_MEMORY")
    assert host.messages == [ERR_NONFATAL]
