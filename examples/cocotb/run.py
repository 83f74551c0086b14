"""Run the ring's tests in Icarus on an exported router. The exit status is 0 only if all of them pass.

nearbank export router-axis --out build/router
python3 examples/cocotb/run.py build/router
"""

import argparse
import sys
from pathlib import Path

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner


def main() -> int:
    parser = argparse.ArgumentParser(description="Drive a ring of exported routers through AXI4-Stream.")
    parser.add_argument("export", type=Path, help="the folder of an exported AXI4-Stream router with 64-bit flits")
    parser.add_argument("--top", default="router_axis", help="its top module (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1, help="seeds the traffic (default: %(default)s)")
    arguments = parser.parse_args()

    export: Path = arguments.export.resolve()
    file_list = export / f"{arguments.top}.f"
    if not file_list.is_file():
        parser.error(f"there is no {file_list}; run `nearbank export router-axis --out {arguments.export}`")

    runner = get_runner("icarus")
    runner.build(
        sources=[*(export / name for name in file_list.read_text().split()), Path(__file__).with_name("ring.v")],
        hdl_toplevel="ring",
        defines={"ROUTER": arguments.top},
        build_dir=export / "cocotb",
        timescale=("1ns", "1ps"),
        always=True,
    )
    tests, failures = get_results(runner.test(test_module="ring_tests", hdl_toplevel="ring", seed=arguments.seed))
    return 0 if tests > 0 and failures == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
