"""`sparring match`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sparring.errors import InputError
from sparring.evaluation.match import Conditions, play_matches
from sparring.evaluation.wording import match_lines
from sparring.players.registry import find_engines
from sparring.runs.files import check_output, write_whole
from sparring.runtime.progress_bar import progress_bar
from sparring.runtime.reports import as_dict
from sparring_cli.players import find_player, game_of


@dataclass(frozen=True)
class Fixture:
    a: str
    b: str
    games: int
    simulations: int
    seed: int
    game: str | None
    engines: Sequence[str]
    phh: Path | None
    pgn: Path | None


def run_match(fixture: Fixture, as_json: bool) -> None:
    engines = find_engines(fixture.engines)
    if fixture.phh and fixture.phh.suffix != ".phhs":
        raise InputError(f"--phh writes many hands to one file, so name it {fixture.phh.stem}.phhs")
    keep_phh, keep_pgn = (_keeper(path) if path else None for path in (fixture.phh, fixture.pgn))
    a, b = (find_player(text, engines) for text in (fixture.a, fixture.b))
    settings = game_of([a, b], fixture.game, default="xiangqi")
    if keep_pgn and settings.game != "xiangqi":
        raise InputError(f"PGN files are for xiangqi, not {settings.game}")
    conditions = Conditions(
        settings, fixture.games, fixture.simulations, fixture.seed, "auto", keep_phh, keep_pgn
    )
    with progress_bar("games finished") as on_progress:
        (result,) = play_matches(a, [b], conditions, on_progress)
    if as_json:
        searched = {"simulations": fixture.simulations} if result.HasField("score") else {}
        print(json.dumps(as_dict(result) | searched | {"seed": fixture.seed}))
    else:
        print(*match_lines(result), sep="\n")


def _keeper(path: Path) -> Callable[[str], None]:
    check_output(path)
    return lambda text: write_whole(path, text.encode())
