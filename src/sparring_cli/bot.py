"""`sparring bot`."""

import contextlib
import dataclasses
import json
import signal
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sparring.api.players import arena_of, find_player
from sparring.errors import InputError, counted
from sparring.games.player import MatchKind
from sparring.games.registry import HOLDEM
from sparring.holdem.bots import acpc, slumbot
from sparring.holdem.bots.remote_match import BotResult, RemoteMatch
from sparring.matches.game_files import GameFile
from sparring.players.seat import Seat
from sparring.players.specs import ModelSpec
from sparring.reports.figures import mbb_text
from sparring.runtime.processes.interrupts import on_stop_signals
from sparring.runtime.progress_bar import progress_bar, tell
from sparring.xiangqi.engine.limits import BEST_SEARCH, SEARCHES


def run_acpc(
    player: str, address: tuple[str, int], phh: Path | None, seed: int | None, as_json: bool
) -> None:
    with _reported(_seated(player, "the dealer's other seat", phh, seed), as_json) as match:
        acpc.play(match, address, tell)


def run_slumbot(
    player: str, url: str, hands: int, phh: Path | None, seed: int | None, as_json: bool
) -> None:
    client, match = slumbot.Client(url, tell), _seated(player, "Slumbot", phh, seed)
    if (rules := match.betting.table.rules()) != slumbot.RULES:
        raise InputError(f"Slumbot plays {slumbot.RULES}, and {player} {rules}")
    with _reported(match, as_json), progress_bar("hands played") as report:
        slumbot.play(match, client, hands, report)


def _seated(text: str, opponent: str, phh: Path | None, seed: int | None) -> RemoteMatch:
    spec = find_player(text, {})
    if isinstance(spec, ModelSpec):
        if (game := spec.model.settings.game) != HOLDEM:
            raise InputError(f"a bot plays {HOLDEM}, and {spec.name} plays {game}")
        options = {"search": SEARCHES[BEST_SEARCH], **spec.options}
        spec = dataclasses.replace(spec, options=options)
    entry, rng = arena_of([spec], None, HOLDEM).game, np.random.default_rng(seed)
    if phh:
        entry.check_recordable()
    log = GameFile(phh, entry.record_format, [Path(spec.name)]) if phh else None
    player = spec.start(Seat(entry, MatchKind.HOLDEM))
    return RemoteMatch(entry.holdem().betting, player, (spec.label, opponent), rng, log)


@contextlib.contextmanager
def _reported(match: RemoteMatch, as_json: bool) -> Iterator[RemoteMatch]:
    """However the match ends, the hands that were finished are reported."""
    on_stop_signals(signal.default_int_handler)
    try:
        yield match
    finally:
        result = match.result()
        print(json.dumps(dataclasses.asdict(result)) if as_json else _summary(match, result))


def _summary(match: RemoteMatch, result: BotResult) -> str:
    unfinished = f", and {result.unfinished:,} left unfinished" * bool(result.unfinished)
    played = f"{' against '.join(match.names)}: {counted(result.hands, 'hand')}{unfinished}"
    if result.mbb_per_hand is None or result.interval is None:
        return played
    winnings = mbb_text(result.mbb_per_hand, result.interval)
    return f"{played}\n{result.chips:+,} chips; {winnings} mbb/hand (95% interval)"
