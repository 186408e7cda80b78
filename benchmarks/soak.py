"""Puts a real server through bounded stress on loopback, and fails if a promise is broken.

The defaults are the full size. Needs Linux, whose /proc gives memory, threads and descriptors.
"""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

from serving_setup import print_table, train
from soaking import changes, mixed, overload
from soaking.tools import NUMBERS

PARTS = {
    "mixed": mixed.mixed_calls,
    "swaps": changes.swaps_and_restart,
    "overload": overload.overload_and_faults,
    "fuzz": mixed.malformed_calls,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--calls", type=int, default=1_000_000)
    parser.add_argument("--swaps", type=int, default=200)
    parser.add_argument("--swap-seconds", type=float, default=0.25, help="from one to the next")
    parser.add_argument("--waves", type=int, default=5)
    parser.add_argument("--cancellations", type=int, default=50_000)
    parser.add_argument("--malformed", type=int, default=50_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train(folder / "sorter.onnx", NUMBERS, classes=True)
        train(folder / "pricer.onnx", NUMBERS)
        findings = [
            finding
            for part in options.only or PARTS
            for finding in asyncio.run(PARTS[part](folder, options))
        ]
    verdicts = {True: "yes", False: "NO", None: ""}
    print_table(["check", "result", "holds"], [(*row, verdicts[held]) for *row, held in findings])
    sys.exit(any(held is False for *_, held in findings))


if __name__ == "__main__":
    main()
