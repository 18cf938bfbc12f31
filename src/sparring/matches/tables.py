"""What a tournament's folder offers to people and their tools. All of it comes from the games."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from google.protobuf.json_format import ParseDict

from sparring.matches.game_files import entry
from sparring.reports.tournaments import cross_table
from sparring.runtime.reports import as_dict
from sparring.storage.files import read_json, write_csv, write_json, write_parts
from sparring.v1.results_pb2 import JudgedMove, TournamentResult

GAME_FILES = {"pgn": "games.pgn", "phh": "games.phhs"}
RESULTS, JUDGED = "results.json", "judged.json"


def write_tables(folder: Path, result: TournamentResult) -> None:
    write_json(folder / RESULTS, as_dict(result))
    measure = "elo" if result.anchor else "mbb_per_hand"
    extras = ("score", "bound") if result.anchor else ()
    keys = ("player", measure, "low", "high", "games", "forfeits", *extras, "version")
    keys += ("replies", "illegal_replies") * any(r.HasField("replies") for r in result.ratings)
    keys += ("loss_a_move",) * bool(result.judge)
    ratings = (
        as_dict(rating)
        | dict(zip(("low", "high"), rating.interval, strict=False))
        | {"loss_a_move": as_dict(rating.value_loss).get("mean")}
        for rating in result.ratings
    )
    write_csv(folder / "ratings.csv", [keys, *([row.get(key) for key in keys] for row in ratings)])
    names, cells = [rating.player for rating in result.ratings], cross_table(result)
    rows = ([name, *(cells.get((name, other)) for other in names)] for name in names)
    write_csv(folder / "cross-table.csv", [["player", *names], *rows])


def write_judged(folder: Path, judge: str, moves: Iterable[JudgedMove]) -> None:
    write_json(folder / JUDGED, {"judge": judge, "moves": [*map(as_dict, moves)]})


def read_results(folder: Path) -> TournamentResult:
    return ParseDict(read_json(folder / RESULTS), TournamentResult(), ignore_unknown_fields=True)


def write_games(folder: Path, record_format: str, texts: Iterator[str]) -> None:
    if first := next(texts, None):
        numbered = enumerate(itertools.chain([first], texts), start=1)
        parts = (entry(record_format, text, number).encode() for number, text in numbered)
        write_parts(folder / GAME_FILES[record_format], parts)
