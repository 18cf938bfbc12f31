"""`sparring record`."""

import dataclasses
import json
import sys
from pathlib import Path

from sparring.storage.files import check_output, write_whole
from sparring.xiangqi.records.reading import read_records
from sparring.xiangqi.records.replay import in_notation
from sparring.xiangqi.records.writing import format_pgn


def show_records(
    path: Path,
    notation: str,
    output: Path | None,
    as_json: bool,
    ranks: str | None = None,
    encoding: str | None = None,
) -> None:
    records = read_records(path, ranks, encoding)
    for number, record in enumerate(records, start=1):
        for warning in record.warnings:
            print(f"warning: {path}, game {number}: {warning}", file=sys.stderr)
    texts = [in_notation(record, notation) for record in records]
    if output:
        check_output(output, [path])
        write_whole(output, "".join(format_pgn(record, notation) for record in records).encode())
    if as_json:
        games = [dataclasses.asdict(record) for record in records]
        if notation != "iccs":
            games = [game | {notation: moves} for game, moves in zip(games, texts, strict=True)]
        print(json.dumps({"games": games}))
        return
    for number, (record, moves) in enumerate(zip(records, texts, strict=True), start=1):
        plies = "1 ply" if len(moves) == 1 else f"{len(moves)} plies"
        verdict = record.reason.replace("_", " ") if record.reason else "play could go on"
        if record.declared_result not in ("*", record.result):
            verdict += f"; the record says {record.declared_result}"
        print(f"game {number}: {plies}, {record.result} ({verdict})")
        print(f"  start: {record.start_fen}")
        print(f"  moves: {' '.join(moves) or 'none'}")
