"""`sparring record`."""

import dataclasses
import json
from pathlib import Path

from sparring.games.xiangqi.pgn import read_records


def show_records(path: Path, as_json: bool) -> None:
    records = read_records(path)
    if as_json:
        print(json.dumps({"games": [dataclasses.asdict(record) for record in records]}))
        return
    for number, record in enumerate(records, start=1):
        plies = "1 ply" if len(record.moves) == 1 else f"{len(record.moves)} plies"
        verdict = record.reason.replace("_", " ") if record.reason else "play could go on"
        print(f"game {number}: {plies}, {record.result} ({verdict})")
        print(f"  start: {record.start_fen}")
        print(f"  moves: {' '.join(record.moves) or 'none'}")
