"""Plays one model's games. They are kept as they end, so a later sweep plays only the rest."""

import functools
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sparring.llm.chat_model import ChatModel
from sparring.llm.digests import digest
from sparring.matches.exploiting import exploit
from sparring.matches.folder import FolderStore
from sparring.matches.tournament import Tournament, entries_of
from sparring.players.specs import LlmSpec, PlayerSpec
from sparring.runtime.concurrency import gather_or_cancel, run_in_thread
from sparring.storage.files import write_json
from sparring.sweep.games.plan import GamePlan, seated
from sparring.sweep.games.results import LADDER, RESULT, Estimate, GameScores, Ladder
from sparring.sweep.output import OutputFolder, rename_first
from sparring.v1.results_pb2 import Exploitation, PlayerRating, TournamentResult

Check = Callable[[], None]  # raises once the work is cancelled


async def play_games(
    plan: GamePlan, chats: Iterator[ChatModel], folder: Path, output: OutputFolder
) -> None:
    """The ladder and each small game take the next of `chats`, and run side by side."""
    folder.mkdir(parents=True, exist_ok=True)
    scores = GameScores(ladder=None, exploitability={}, illegal_rate=0, replies=0)
    estimates: dict[str, Estimate] = {}
    tallies: list[PlayerRating | Exploitation] = []

    def climb(player: LlmSpec, check: Check) -> None:
        played = _play_ladder(plan, player, folder / LADDER, output, check)
        ratings = {rating.player: rating for rating in played.ratings}
        tallies.append(own := ratings[player.label])
        scores["ladder"] = Ladder(
            value=own.elo,
            interval=list(own.interval),
            game=played.game,
            games=own.games,
            forfeits=own.forfeits,
            bound=own.bound,
            players={other.label: ratings[other.label].elo for other in plan.ladder},
        )

    def measure(game: str, player: LlmSpec, check: Check) -> None:
        replies = folder / f"replies-{digest(game)}"
        arena, config = plan.small_games[game], plan.exploit_config
        tallies.append(found := exploit(arena, player, config, lambda _: check(), replies))
        if found.HasField("exploitability"):
            estimates[game] = Estimate(value=found.exploitability, interval=list(found.interval))

    jobs = [functools.partial(measure, game, seated(next(chats))) for game in plan.small_games]
    jobs += [functools.partial(climb, seated(next(chats)))] * bool(plan.ladder)
    await gather_or_cancel(map(run_in_thread, jobs))
    scores["exploitability"] = {g: estimates[g] for g in plan.small_games if g in estimates}
    scores["replies"] = sum(tally.replies for tally in tallies)
    scores["illegal_rate"] = sum(t.illegal_replies for t in tallies) / max(scores["replies"], 1)
    write_json(folder / RESULT, dict(scores))


def _play_ladder(
    plan: GamePlan, player: LlmSpec, folder: Path, output: OutputFolder, check: Check
) -> TournamentResult:
    """The ladder's games among themselves are played once, and every model starts from a copy."""

    def play(players: Sequence[PlayerSpec], path: Path) -> TournamentResult:
        assert plan.arena
        entries = entries_of(plan.arena, players)
        event = Tournament(plan.arena, entries, plan.play_config, FolderStore(path))
        return event.play(lambda _: check())

    if len(plan.ladder) > 1 and not folder.exists():
        play(plan.ladder, shared := output.own / f"{LADDER}-{plan.digest}")
        rename_first(Path(shutil.copytree(shared, output.new_staging() / LADDER)), folder)
    return play([*plan.ladder, player], folder)
