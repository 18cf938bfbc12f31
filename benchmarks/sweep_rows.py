"""Sweeps of verl's rows: how fast they load, how busy the server is, and how memory grows."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet

from benchmarks.sweep_speed import TURN_SECONDS, measured_sweep
from benchmarks.table import Row
from benchmarks.toy_checkpoints import answer
from sparring.sweep.settings import VerlSettings
from sparring.sweep.tasks.verl.rows import read_rows

REWARD = Path(__file__).parents[1] / "examples/rows/reward.py"
MANY_ROWS, BUSY_ROWS, MEMORY_ROWS = 100_000, 2000, 1000
STORY = "A farmer sells some of her eggs at the market, and keeps the rest for the week. " * 3


def write_rows(path: Path, count: int) -> Path:
    """Each is about as long as a row of GSM8K."""
    rows = [
        {
            "data_source": "eggs",
            "prompt": [{"role": "user", "content": f"{STORY}How many of {number} are left?"}],
            "reward_model": {"style": "rule", "ground_truth": str(number)},
            "extra_info": {"index": number, "question": STORY, "answer": STORY},
        }
        for number in range(count)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def rows(folder: Path) -> Iterator[Row]:
    for form in ("parquet", "jsonl"):
        path, began = write_rows(folder / f"many.{form}", MANY_ROWS), time.monotonic()
        count, seconds = len(read_rows([str(path)], VerlSettings())), time.monotonic() - began
        what = f"Reading {count:,} rows of {form}"
        yield Row(what, f"{seconds:.1f} s", "", "under 10 s", seconds < 10)
    turns = [answer("There are 7.")]
    given = ("--reward", REWARD, "--data", write_rows(folder / "busy.parquet", BUSY_ROWS))
    busy, _ = measured_sweep(folder / "busy", turns, TURN_SECONDS, *given)
    what = f"Server busy over {BUSY_ROWS:,} single turns, scored"
    yield Row(what, f"{busy:.1%}", "", "95%", busy >= 0.95)
    given = ("--reward", REWARD, "--data", write_rows(folder / "few.parquet", MEMORY_ROWS))
    few, many = (
        measured_sweep(folder / str(n), turns, 0, *given, "--samples", n)[1] / 1e6 for n in (1, 10)
    )
    what, beside = f"Peak memory over {10 * MEMORY_ROWS:,} episodes", f"{few:.0f} MB over a tenth"
    yield Row(what, f"{many:.0f} MB", beside, "flat", many < 1.1 * few)
