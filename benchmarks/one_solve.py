"""Solves the spot on standard input in a new process, and prints what that took, as JSON.

`bytes` is the peak of resident memory above that of the idle program, with its code loaded.
"""

import json
import re
import sys
import time
from pathlib import Path

import sparring

STATUS, CLEAR_REFS, RESET_PEAK = Path("/proc/self/status"), Path("/proc/self/clear_refs"), "5"


def resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", STATUS.read_text())[0])


def main() -> None:
    spot = json.load(sys.stdin)
    least = {"bets": "none", "ranges": ["AA", "QQ"], "bits": spot["bits"], "target": 1}
    sparring.solve("2c2d2h" + "2s" * (len(spot["board"]) > 6), pot=2, stack=2, **least)
    CLEAR_REFS.write_text(RESET_PEAK)
    idle, began = resident_bytes("VmRSS"), time.perf_counter()
    found = sparring.solve(**spot)
    took = {"seconds": time.perf_counter() - began, "bytes": resident_bytes("VmHWM") - idle}
    equities = dict(zip(found.strategy.holes, found.strategy.equities.tolist(), strict=True))
    figures = {"value": found.value, "exploitability": found.exploitability, "equities": equities}
    print(json.dumps(took | figures))


if __name__ == "__main__":
    main()
