"""Run two exported nodes and their hosts in Icarus. The exit status is 0 only if the test passes.

nearbank export nic --pcie --out build/node
python3 examples/cocotb/run_nodes.py build/node
"""

import argparse
import sys
from pathlib import Path

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner


def main() -> int:
    parser = argparse.ArgumentParser(description="Have two PCI Express hosts put and get each other's memory.")
    parser.add_argument("export", type=Path, help="the folder of an exported node")
    parser.add_argument("--measure", action="store_true", help="also print latencies and rates")
    parser.add_argument("--seed", type=int, default=1, help="seeds the data (default: %(default)s)")
    arguments = parser.parse_args()

    export: Path = arguments.export.resolve()
    file_list = export / "node_pcie.f"
    if not file_list.is_file():
        parser.error(f"there is no {file_list}; run `nearbank export nic --pcie --out {export}`")

    runner = get_runner("icarus")
    runner.build(
        sources=[*(export / name for name in file_list.read_text().split()), Path(__file__).with_name("nodes.v")],
        hdl_toplevel="nodes",
        build_dir=export / "cocotb",
        timescale=("1ns", "1ps"),
        always=True,
    )
    settings = {"NEARBANK_HEADER": str(export / "nearbank_nic.h"), "NEARBANK_MEASURE": "1" if arguments.measure else ""}
    results = runner.test(test_module="node_tests", hdl_toplevel="nodes", seed=arguments.seed, extra_env=settings)
    tests, failures = get_results(results)
    return 0 if tests > 0 and failures == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
