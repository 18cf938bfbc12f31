"""Known answers, and real records where the reference folder is present."""

import json
from pathlib import Path

RECORDS = Path(__file__).parents[2] / "shared/data/xiangqi/records"


def cases(name):
    return json.loads((Path(__file__).parent / "data" / f"{name}.json").read_text())["cases"]
