"""Frames between the nodes of ring.v, sent and taken by cocotbext-axi."""

import logging
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, count
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

FRAMES_TO_EACH = 6
LONGEST_FRAME = 157

Byte = tuple[int, bool]
"""A byte, and whether it ends its frame."""


@dataclass
class Node:
    """The far ends of one router's two streams. On this ring, a node's `tdest` and `tid` are its x."""

    source: AxiStreamSource
    sink: AxiStreamSink


def pauses(chance: float) -> Iterator[bool]:
    return (random.random() < chance for _ in count())


async def start(ring: Any) -> list[Node]:
    """Start the clock at 250 MHz, and reset the ring."""
    ring.reset.value = 1
    Clock(ring.clock, 4, unit="ns").start()
    await ClockCycles(ring.clock, 2)
    nodes = []
    for scope in ring.node:
        logging.getLogger(f"cocotb.{scope._name}").setLevel(logging.WARNING)
        source = AxiStreamSource(AxiStreamBus.from_prefix(scope, "s_axis"), ring.clock)
        sink = AxiStreamSink(AxiStreamBus.from_prefix(scope, "m_axis"), ring.clock)
        nodes.append(Node(source, sink))
    ring.reset.value = 0
    return nodes


def marked(data: bytes) -> list[Byte]:
    return [(byte, index + 1 == len(data)) for index, byte in enumerate(data)]


async def receive(sink: AxiStreamSink, frames: int) -> dict[int, list[Byte]]:
    """Sort the bytes of so many frames by sender. The sink ends a frame at any `tlast`, whatever the `tid`."""
    received = defaultdict(list)
    for _ in range(frames):
        frame = await sink.recv(compact=False)
        senders = compress(frame.tid, frame.tkeep)
        for sender, byte in zip(senders, marked(bytes(compress(frame.tdata, frame.tkeep))), strict=True):
            received[sender].append(byte)
    return received


@cocotb.test(timeout_time=2, timeout_unit="us")
async def a_frame_reaches_the_node_that_it_names(ring: Any) -> None:
    nodes = await start(ring)
    data = bytes(range(LONGEST_FRAME))
    await nodes[1].source.send(AxiStreamFrame(data, tdest=2))
    frame = await nodes[2].sink.recv()
    assert (frame.tdata, frame.tid) == (data, 1)


@cocotb.test(timeout_time=20, timeout_unit="us")
async def all_nodes_send_to_all_with_gaps_and_stalls(ring: Any) -> None:
    nodes = await start(ring)
    expected: list[dict[int, list[Byte]]] = [defaultdict(list) for _ in nodes]
    for sender, node in enumerate(nodes):
        node.source.set_pause_generator(pauses(0.2))
        node.sink.set_pause_generator(pauses(0.5))
        receivers = list(range(len(nodes))) * FRAMES_TO_EACH
        random.shuffle(receivers)
        for receiver in receivers:
            data = random.randbytes(random.randint(1, LONGEST_FRAME))
            expected[receiver][sender] += marked(data)
            await node.source.send(AxiStreamFrame(data, tdest=receiver))

    for node, sent in zip(nodes, expected, strict=True):
        assert await receive(node.sink, len(nodes) * FRAMES_TO_EACH) == sent
