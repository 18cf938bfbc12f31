"""`sparring match`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.progress import Progress

from sparring.errors import NotFoundError
from sparring.reports import as_dict
from sparring.runs.folder import find_model
from sparring_cli.wording import elo_text, score_text
from sparring_evaluator.arena.match import Conditions, play_matches
from sparring_evaluator.arena.roster import entrant, find_engines


@dataclass(frozen=True)
class Fixture:
    a: str
    b: str
    games: int
    simulations: int
    seed: int
    game: str | None
    engines: Sequence[str]


def run_match(fixture: Fixture, as_json: bool) -> None:
    engines = find_engines(fixture.engines)
    try:
        a, b = (entrant(text, engines, find_model) for text in (fixture.a, fixture.b))
    except NotFoundError as error:
        others = ", ".join(["random", "greedy", *engines])
        raise NotFoundError(
            f"{error}; a player is a run, a checkpoint or one of {others}"
        ) from None
    games = [player.model.settings.game for player in (a, b) if player.model]
    game = fixture.game or next(iter(games), "xiangqi")
    conditions = Conditions(game, fixture.games, fixture.simulations, fixture.seed)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_interactive) as bar:
        task = bar.add_task("games finished", total=1)
        (result,) = play_matches(
            a, [b], conditions, lambda share: bar.update(task, completed=share)
        )
    if as_json:
        print(
            json.dumps(as_dict(result) | {"simulations": fixture.simulations, "seed": fixture.seed})
        )
        return
    endings = sorted(result.endings.items(), key=lambda item: -item[1])
    print(f"{result.a} against {result.b}: {result.games} games, {result.distinct_games} distinct")
    print(f"wins {result.wins}  draws {result.draws}  losses {result.losses}")
    print(f"score {score_text(result)}  Elo {elo_text(result)}  (95% intervals)")
    print(", ".join(f"{ending.replace('_', ' ')} {count}" for ending, count in endings))
