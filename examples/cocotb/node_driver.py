"""A host's driver for the network interface behind its BAR."""

import os
import re
import struct
from enum import IntEnum, IntFlag
from pathlib import Path
from typing import Any

from cocotb.triggers import Event
from cocotbext.axi import MemoryRegion

from pcie_link import Host

HEADER = Path(os.environ["NEARBANK_HEADER"]).read_text()
REGISTERS = {name: int(offset, 0) for name, offset in re.findall(r"#define NEARBANK_NIC_(\w+) (\w+)u", HEADER)}
PAGE_BYTES, DESCRIPTOR_BYTES, COMPLETION_BYTES = 4096, 16, 8
WINDOW_BYTES = 1 << 16
EVERY_RIGHT = 0b111


class Operation(IntEnum):
    PUT = 0
    GET = 1
    PUT_INLINE = 2


class Mishaps(IntFlag):
    INVALID = 1
    REFUSED = 2
    FAILED = 4
    TIMED_OUT = 8


def descriptor(operation: Operation, node: int, remote: int, local: int, size: int, interrupts: bool = False) -> bytes:
    """Between the two nodes' windows 0."""
    return struct.pack("<4L", node | interrupts << 15 | operation << 16, remote, local, size)


def inline_put(node: int, remote: int, data: bytes) -> bytes:
    return descriptor(Operation.PUT_INLINE, node, remote, 0, 0)[:8] + data


class WatchedMemory(MemoryRegion):  # type: ignore[misc]
    """Stands for a processor that polls without delay."""

    def __init__(self, size: int, **options: Any) -> None:
        super().__init__(size, **options)
        self.written = Event()

    async def _write(self, address: int, data: bytes, **options: Any) -> None:
        await super()._write(address, data, **options)
        self.written.set()

    async def next_write(self) -> None:
        self.written.clear()
        await self.written.wait()


class Driver:
    def __init__(self, ports: Any, clock: Any) -> None:
        self.host = Host(ports, clock)
        self.descriptors, self.completions = WatchedMemory(PAGE_BYTES), WatchedMemory(PAGE_BYTES)
        self.window = WatchedMemory(WINDOW_BYTES)
        # All lie above 4 GB.
        places = (0x4_0000_0000, self.descriptors), (0x4_0000_1000, self.completions), (0x5_0000_0000, self.window)
        for address, region in places:
            self.host.root.mem_address_space.register_region(region, address)
        self.submitted = self.consumed = 0

    async def start(self) -> None:
        self.function = await self.host.enumerate()
        self.bar = self.function.bar_window[0]
        for name, region in (
            ("DESCRIPTORS", self.descriptors),
            ("COMPLETIONS", self.completions),
            ("WINDOW", self.window),
        ):
            await self.bar.write_qword(REGISTERS[f"{name}_LOW"], region.get_absolute_address(0))
        await self.write("WINDOW_BYTES", WINDOW_BYTES)
        await self.write("WINDOW", EVERY_RIGHT << 4)
        await self.write("LIMIT", 16)
        assert await self.read("LIMIT") == 16

    async def write(self, register: str, value: int) -> None:
        await self.bar.write_dword(REGISTERS[register], value)

    async def read(self, register: str) -> int:
        return int(await self.bar.read_dword(REGISTERS[register]))

    async def submit(self, descriptors: list[bytes]) -> None:
        for each in descriptors:
            start = self.submitted * DESCRIPTOR_BYTES % PAGE_BYTES
            self.descriptors[start : start + DESCRIPTOR_BYTES] = each
            self.submitted += 1
        await self.write("SUBMITTED", self.submitted)

    async def submit_short(self, each: bytes) -> None:
        await self.bar.write(REGISTERS["SHORT_0"], each)

    async def complete(self, count: int) -> list[Mishaps]:
        """Waits for so many completions."""
        found: list[Mishaps] = []
        while len(found) < count:
            start = self.consumed * COMPLETION_BYTES % PAGE_BYTES
            number, flags = struct.unpack("<2L", self.completions[start : start + COMPLETION_BYTES])
            if number == self.consumed + 1:
                self.consumed += 1
                found.append(Mishaps(flags & 0xF))
            else:
                await self.completions.next_write()
        await self.write("CONSUMED", self.consumed)
        return found
