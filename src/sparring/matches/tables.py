"""What a tournament's folder offers to people and their tools. All of it comes from the games."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.json_format import ParseDict

from sparring.errors import InputError
from sparring.matches.game_files import entry
from sparring.matches.judgement import Judgement
from sparring.reports.tournaments import cross_table
from sparring.runtime.reports import as_dict
from sparring.storage.files import read_json, write_json, write_parts
from sparring.storage.spreadsheets import write_csv
from sparring.v1.results_pb2 import JudgedMove, TournamentResult

GAME_FILES = {"pgn": "games.pgn", "phh": "games.phhs"}
RESULTS, JUDGED = "results.json", "judged.json"


def write_tables(folder: Path, result: TournamentResult) -> None:
    write_json(folder / RESULTS, as_dict(result))
    measure = "elo" if result.anchor else "mbb_per_hand"
    extras = ("score", "bound") if result.anchor else ()
    keys = ["player", measure, "low", "high", "games", "forfeits", *extras, "version"]
    if any(rating.HasField("replies") for rating in result.ratings):
        keys += ["replies", "illegal_replies"]
    if result.judge:
        keys += ["loss_a_move"]
    if any(rating.value_loss.unjudged_games for rating in result.ratings):
        keys += ["unjudged_games"]
    ratings = (
        as_dict(rating)
        | dict(zip(("low", "high"), rating.interval, strict=False))
        | {"loss_a_move": as_dict(rating.value_loss).get("mean")}
        | {"unjudged_games": rating.value_loss.unjudged_games}
        for rating in result.ratings
    )
    write_csv(folder / "ratings.csv", [keys, *([row.get(key) for key in keys] for row in ratings)])
    names, cells = [rating.player for rating in result.ratings], cross_table(result)
    rows = ([name, *(cells.get((name, other)) for other in names)] for name in names)
    write_csv(folder / "cross-table.csv", [["player", *names], *rows])


def write_judgement(folder: Path, judgement: Judgement) -> None:
    moves = [as_dict(move) for move in judgement.moves]
    write_json(folder / JUDGED, {"judge": judgement.judge, "moves": moves})


def read_judgement(folder: Path) -> Judgement | None:
    path = folder / JUDGED
    if not path.exists():
        return None
    stored = read_json(path, "judge", "moves")
    try:
        return Judgement(str(stored["judge"]), [JudgedMove(**move) for move in stored["moves"]])
    except (TypeError, ValueError):
        raise InputError(f"{path} is damaged; remove it, and give --judge again") from None


def read_results(folder: Path) -> TournamentResult:
    return ParseDict(read_json(folder / RESULTS), TournamentResult(), ignore_unknown_fields=True)


def write_games(folder: Path, record_format: str, texts: Iterator[str]) -> None:
    if first := next(texts, None):
        numbered = enumerate(itertools.chain([first], texts), start=1)
        parts = (entry(record_format, text, number).encode() for number, text in numbered)
        write_parts(folder / GAME_FILES[record_format], parts)
