"""Two of cocotbext-pcie's root complexes, which reach each other's memory through the nodes of nodes.v."""

import os
import random
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, Timer

from node_driver import WINDOW_BYTES, Driver, Mishaps, Operation, descriptor, inline_put

PERIOD_NS = 4
HALF = WINDOW_BYTES // 2
"""A window's lower half is read, and its upper half written."""


async def start(nodes: Any) -> list[Driver]:
    nodes.reset.value = 1
    Clock(nodes.clock, PERIOD_NS, unit="ns").start(start_high=False)
    drivers = [Driver(scope, nodes.clock) for scope in nodes.node]
    await ClockCycles(nodes.clock, 4)
    nodes.reset.value = 0
    for task in [cocotb.start_soon(driver.start()) for driver in drivers]:
        await task
    for driver in drivers:
        driver.window[:HALF] = random.randbytes(HALF)
    return drivers


async def exchange(here: Driver, there: Driver, node: int) -> None:
    """A put and a get that cross pages on both nodes, a short put, and a put beyond the window."""
    word = random.randbytes(8)
    await here.submit_short(inline_put(node, HALF, word))
    await here.submit(
        [
            descriptor(Operation.PUT, node, HALF + 4000, 3912, 520),
            descriptor(Operation.GET, node, 8000, HALF + 8168, 1024),
            descriptor(Operation.PUT, node, WINDOW_BYTES - 8, 0, 16, interrupts=True),
        ]
    )
    await here.function.msi_vectors[0].event.wait()
    assert await here.complete(4) == [Mishaps(0)] * 3 + [Mishaps.REFUSED]
    assert there.window[HALF : HALF + 8] == word
    assert there.window[HALF + 4000 : HALF + 4520] == here.window[3912:4432]
    assert here.window[HALF + 8168 : HALF + 9192] == there.window[8000:9024]
    assert there.window[WINDOW_BYTES - 8 :] == bytes(8)
    await there.function.msi_vectors[1].event.wait()
    assert (await there.read("REFUSALS"), await there.read("LAST_REFUSAL")) == (1, 1 - node)


async def timed(here: Driver, descriptors: list[bytes], short: bool = False) -> float:
    """The nanoseconds from the host's first write to the last completion."""
    await Timer(200, "ns")
    began = get_sim_time("ns")
    if short:
        for each in descriptors:
            await here.submit_short(each)
    else:
        await here.submit(descriptors)
    assert not any(await here.complete(len(descriptors)))
    return float(get_sim_time("ns") - began)


async def each_of_many(here: Driver, each: bytes, count: int, short: bool = False) -> float:
    """What one more adds to a long run."""
    return (await timed(here, [each] * 2 * count, short) - await timed(here, [each] * count, short)) / count


async def measure(here: Driver, there: Driver) -> None:
    small = inline_put(1, HALF, bytes(8))
    for name, each, short in [
        ("an 8-byte put by the short path", small, True),
        ("an 8-byte put from memory by the ring", descriptor(Operation.PUT, 1, HALF, 0, 8), False),
    ]:
        began = get_sim_time("ns") + 200
        whole = cocotb.start_soon(timed(here, [each], short))
        await there.window.next_write()
        arrival = get_sim_time("ns") - began
        print(f"{name}: {arrival:.0f} ns to the other memory, {await whole:.0f} ns to its completion")
    print(
        f"an 8-byte get by the short path: {await timed(here, [descriptor(Operation.GET, 1, 0, HALF, 8)], True):.0f} ns"
    )
    print(f"inline puts by the short path: {1000 / await each_of_many(here, small, 8, True):.1f} M/s")
    print(f"inline puts by the ring: {1000 / await each_of_many(here, small, 32):.1f} M/s")
    for size, count in (8, 32), (64, 32), (256, 16), (1024, 4), (4096, 1):
        put, get = descriptor(Operation.PUT, 1, HALF, 0, size), descriptor(Operation.GET, 1, 0, HALF, size)
        rates = [size / await each_of_many(here, each, count) for each in (put, get)]
        print(f"{size} bytes: put {rates[0]:.2f} GB/s, get {rates[1]:.2f} GB/s")


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def hosts_put_and_get_each_others_memory(nodes: Any) -> None:
    first, second = await start(nodes)
    for task in [cocotb.start_soon(exchange(first, second, 1)), cocotb.start_soon(exchange(second, first, 0))]:
        await task
    if os.environ["NEARBANK_MEASURE"]:
        await measure(first, second)
    assert first.host.messages == second.host.messages == []
