"""Frames between the nodes of ring.v, sent and taken by cocotbext-axi."""

import logging
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

BEAT_BITS = 64
FRAMES_TO_EACH = 6
LONGEST_FRAME = 20

Beat = tuple[int, bool]
"""A `tdata` and its `tlast`."""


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
        source = AxiStreamSource(AxiStreamBus.from_prefix(scope, "s_axis"), ring.clock, byte_size=BEAT_BITS)
        sink = AxiStreamSink(AxiStreamBus.from_prefix(scope, "m_axis"), ring.clock, byte_size=BEAT_BITS)
        nodes.append(Node(source, sink))
    ring.reset.value = 0
    return nodes


def marked(words: list[int]) -> list[Beat]:
    return [(word, index + 1 == len(words)) for index, word in enumerate(words)]


async def receive(sink: AxiStreamSink, frames: int) -> dict[int, list[Beat]]:
    """Sort the beats of so many frames by sender. The sink ends a frame at any `tlast`, whatever the `tid`."""
    beats = defaultdict(list)
    for _ in range(frames):
        frame = await sink.recv(compact=False)
        for sender, beat in zip(frame.tid, marked(frame.tdata), strict=True):
            beats[sender].append(beat)
    return beats


@cocotb.test(timeout_time=2, timeout_unit="us")
async def a_frame_reaches_the_node_that_it_names(ring: Any) -> None:
    nodes = await start(ring)
    words = list(range(100, 100 + LONGEST_FRAME))
    await nodes[1].source.send(AxiStreamFrame(words, tdest=2))
    frame = await nodes[2].sink.recv()
    assert (frame.tdata, frame.tid) == (words, 1)


@cocotb.test(timeout_time=20, timeout_unit="us")
async def all_nodes_send_to_all_with_gaps_and_stalls(ring: Any) -> None:
    nodes = await start(ring)
    expected: list[dict[int, list[Beat]]] = [defaultdict(list) for _ in nodes]
    for sender, node in enumerate(nodes):
        node.source.set_pause_generator(pauses(0.2))
        node.sink.set_pause_generator(pauses(0.5))
        receivers = list(range(len(nodes))) * FRAMES_TO_EACH
        random.shuffle(receivers)
        for receiver in receivers:
            words = [random.getrandbits(BEAT_BITS) for _ in range(random.randint(1, LONGEST_FRAME))]
            expected[receiver][sender] += marked(words)
            await node.source.send(AxiStreamFrame(words, tdest=receiver))

    for node, beats in zip(nodes, expected, strict=True):
        assert await receive(node.sink, len(nodes) * FRAMES_TO_EACH) == beats
