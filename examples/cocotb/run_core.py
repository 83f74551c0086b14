"""Run a program in Icarus on an exported device's core. The exit status is 0 only if every test passes.

nearbank export device --hardware ecpix5 --out build/core
python3 examples/cocotb/run_core.py build/core job.json

With `--pcie` for both commands, its host is a PCI Express root complex. `Job` in core_tests.py describes the file.
"""

import argparse
import sys
from pathlib import Path

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner


def main() -> int:
    parser = argparse.ArgumentParser(description="Drive an exported core through AXI4-Lite, with its memory on AXI4.")
    parser.add_argument("export", type=Path, help="the folder of an exported device whose memory is on AXI4")
    parser.add_argument("job", type=Path, help="a program, its data and its result, as JSON")
    parser.add_argument("--pcie", action="store_true", help="it was exported with --pcie")
    parser.add_argument("--seed", type=int, default=1, help="seeds the stalls (default: %(default)s)")
    arguments = parser.parse_args()

    top, module = ("device_pcie", "pcie_tests") if arguments.pcie else ("device_core", "core_tests")
    export: Path = arguments.export.resolve()
    file_list = export / f"{top}.f"
    if not file_list.is_file():
        flags = "--hardware ecpix5 --pcie" if arguments.pcie else "--hardware ecpix5"
        parser.error(f"there is no {file_list}; run `nearbank export device {flags} --out {export}`")

    runner = get_runner("icarus")
    runner.build(
        sources=[export / name for name in file_list.read_text().split()],
        hdl_toplevel=top,
        build_dir=export / "cocotb",
        timescale=("1ns", "1ps"),
        always=True,
    )
    paths = {"NEARBANK_HEADER": str(export / "nearbank.h"), "NEARBANK_JOB": str(arguments.job.resolve())}
    results = runner.test(test_module=module, hdl_toplevel=top, seed=arguments.seed, extra_env=paths)
    tests, failures = get_results(results)
    return 0 if tests > 0 and failures == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
