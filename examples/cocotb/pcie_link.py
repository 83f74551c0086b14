"""Stands for a vendor's PCI Express block: joins an endpoint's TLP streams to cocotbext-pcie's root complex."""

import logging
import struct
from typing import Any

import cocotb
from cocotb.queue import Queue
from cocotb.triggers import RisingEdge
from cocotbext.pcie.core import RootComplex
from cocotbext.pcie.core.port import SimPort
from cocotbext.pcie.core.tlp import Tlp
from cocotbext.pcie.core.utils import PcieId

VENDOR, DEVICE = 0x1234, 0x0001
"""For tests only: the PCI-SIG assigns a product's."""
GENERATION, LANES = 3, 4
BEAT_BYTES = 8


class Host:
    """A root complex with one port. `ports` has the endpoint's signals, and its clock must be running."""

    def __init__(self, ports: Any, clock: Any) -> None:
        logging.getLogger("cocotb.pcie").setLevel(logging.ERROR)
        self.ports, self.clock = ports, clock
        ports.identity.value = DEVICE << 16 | VENDOR
        ports.link_status.value = LANES << 4 | GENERATION
        ports.rx_valid.value = 0
        ports.tx_ready.value = 1
        self.messages: list[int] = []
        """The code of each message, since cocotbext-pcie cannot carry them."""
        self.upstream: Queue[Any] = Queue()
        # Credits for posted and non-posted headers and data. Those for completions are infinite.
        self.link = SimPort(fc_init=[[64, 1024, 64, 64, 0, 0]] * 8)
        self.link.max_link_speed, self.link.max_link_width = GENERATION, LANES
        self.link.rx_handler = self.deliver
        self.root = RootComplex()
        self.root.make_port().connect(self.link)

    async def enumerate(self) -> Any:
        """Once the endpoint is out of reset: finds it, and enables its BAR, its DMA and both its vectors."""
        cocotb.start_soon(self.collect())
        cocotb.start_soon(self.forward())
        await self.root.enumerate(timeout=10, timeout_unit="us")
        function = self.root.find_device(PcieId(1, 0, 0))
        assert function is not None and (function.vendor_id, function.device_id) == (VENDOR, DEVICE)
        await function.enable_device()
        await function.set_master()
        assert await function.alloc_irq_vectors(2, 2) == 2
        return function

    async def deliver(self, tlp: Any) -> None:
        await RisingEdge(self.clock)
        dwords = struct.unpack(">4L", tlp.pack_header().ljust(16, b"\0"))
        self.ports.rx_header.value = int.from_bytes(struct.pack("<4L", *dwords), "little")
        payload = bytes(tlp.data) if tlp.has_data() else b""
        for start in range(0, max(len(payload), 1), BEAT_BYTES):
            beat = payload[start : start + BEAT_BYTES]
            self.ports.rx_data.value = int.from_bytes(beat, "little")
            self.ports.rx_keep.value = (1 << len(beat) // 4) - 1
            self.ports.rx_last.value = start + BEAT_BYTES >= len(payload)
            self.ports.rx_valid.value = 1
            await RisingEdge(self.clock)
            while not self.ports.rx_ready.value:
                await RisingEdge(self.clock)
        self.ports.rx_valid.value = 0
        tlp.release_fc()

    async def collect(self) -> None:
        packet = bytearray()
        while True:
            await RisingEdge(self.clock)
            if not self.ports.tx_valid.value:
                await RisingEdge(self.ports.tx_valid)
                continue
            if not packet:
                dwords = struct.unpack("<4L", int(self.ports.tx_header.value).to_bytes(16, "little"))
                packet += struct.pack(">4L", *dwords)[: 16 if dwords[0] >> 29 & 1 else 12]
            data = int(self.ports.tx_data.value).to_bytes(BEAT_BYTES, "little")
            packet += data[: 4 * int(self.ports.tx_keep.value).bit_count()]
            if self.ports.tx_last.value:
                if packet[0] & 0x18 == 0x10:
                    self.messages.append(packet[7])
                else:
                    self.upstream.put_nowait(Tlp.unpack(packet))
                packet = bytearray()

    async def forward(self) -> None:
        while True:
            tlp = await self.upstream.get()
            assert tlp.check()
            await self.link.send(tlp)
