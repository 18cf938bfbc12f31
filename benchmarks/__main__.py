"""`make bench`: prints one table, and exits 1 if a target is missed."""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from benchmarks.table import print_table
from sparring.runtime.throughput import keep_freed_memory

QUICK = ["xiangqi_speed", "holdem_speed", "holdem_memory", "sweep_speed"]
LONG = ["xiangqi_strength", "leduc_strength", "holdem_strength", "scaling", "soak"]
LONG += ["engine_search", "engine_clock", "install", "xiangqi_files"]
LONG += ["gpu", "gpu_host", "gpu_presets", "gpu_strength", "gpu_recipe"]
LONG += [
    "ratings",
    "intervals",
    "llm_intervals",
    "tournament",
    "solver",
    "holdem_search",
    "holdem_values",
    "holdem_bots",
]
LONG += ["ranks", "scale_model", "sweep_nodes", "sweep_rows", "pick"]

parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
parser.add_argument(
    "names", nargs="*", help=f"of {', '.join(QUICK + LONG)}; the first four if none"
)
parser.add_argument("--keep", type=Path, help="a folder to leave the runs in")
arguments = parser.parse_args()
for name in arguments.names:
    if name not in QUICK + LONG:
        parser.error(f"there is no benchmark {name}")
keep_freed_memory()  # as the services do
with tempfile.TemporaryDirectory() as scratch:
    runs = {name: Path(arguments.keep or scratch, name) for name in arguments.names or QUICK}
    if used := [str(run) for run in runs.values() if run.exists()]:
        parser.error(f"{used[0]} exists, and every measure is of a run from zero")
    env = (importlib.import_module(f"benchmarks.{n}").rows(run) for n, run in runs.items())
    sys.exit(0 if print_table(row for table in env for row in table) else 1)
