"""Xiangqi matches at equal time."""

from pathlib import Path
from typing import Any

from benchmarks.stack import sparring_json
from benchmarks.table import Row

GAMES = 200


def timed_match(
    what: str, pgn: Path, players: tuple[str, str], least: float, *flags: object, games: int = GAMES
) -> Row:
    """`least` is the target score, or 0 for none."""
    result: dict[str, Any] = sparring_json(
        "match", *players, "--games", games, "--pgn", pgn, *flags
    )
    tally = [result[key] for key in ("wins", "draws", "losses")]
    score, elo, (low, high) = result["score"], result["elo"], result["score_interval"]
    figure = f"{score:.1%} [{low:.0%}, {high:.0%}], {elo:+.0f} Elo, {'-'.join(map(str, tally))}"
    used = " and ".join(f"{1000 * seconds:.0f}" for seconds in result["seconds_a_move"])
    target = f"{least:.1%}" if least else ""
    return Row(what, figure, f"{used} ms a move were used", target, score >= least)
