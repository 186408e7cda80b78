"""Ranvier's server beside Triton and MLServer, on one core each, with their answers checked.

Needs Linux, two cores, and h2load (Debian's nghttp2-client). All load comes from the second core.
The peers are installed under .envs/ on the first run.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import serving_footprint
import serving_peers
import serving_ways
from serving_models import Models
from serving_servers import CORES, pinned

SECTIONS = {
    "peak": serving_peers.peak_small,
    "peak-default": serving_peers.peak_default,
    "rates": serving_peers.fixed_rates,
    "callers": serving_peers.callers,
    "ways": serving_ways.table_model,
    "ways-forecaster": serving_ways.forecaster,
    "overhead": serving_ways.overhead,
    "footprint": serving_footprint.one_model,
    "many": serving_footprint.many_models,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--seconds", type=float, default=0.8, help="of each measurement")
    parser.add_argument("--rounds", type=int, default=3, help="the median one is reported")
    parser.add_argument("--models", type=Path, help="keep the trained models here, and reuse them")
    options = parser.parse_args()
    for name in set(options.sections) - SECTIONS.keys():
        parser.error(f"there is no section {name!r}")
    if len(CORES) < 2 or not shutil.which("h2load"):
        sys.exit("This needs two cores and h2load (apt-get install nghttp2-client).")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Start times would include compiling.
    with tempfile.TemporaryDirectory() as folder, pinned(1):
        models = Models((options.models or Path(folder)).resolve())
        for name in options.sections or SECTIONS:
            SECTIONS[name](models, options)


if __name__ == "__main__":
    main()
