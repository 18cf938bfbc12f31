"""`sparring bot`."""

import contextlib
import dataclasses
import json
import signal
from collections.abc import Iterator
from pathlib import Path

from sparring.api.players import find_player
from sparring.errors import InputError, counted
from sparring.holdem.bots import acpc, slumbot
from sparring.holdem.bots.remote_match import BotResult, RemoteMatch
from sparring.holdem.bots.seating import seated
from sparring.reports.figures import mbb_text
from sparring.runtime.processes.interrupts import on_stop_signals
from sparring.runtime.progress_bar import progress_bar, tell


def run_acpc(
    player: str, address: tuple[str, int], phh: Path | None, seed: int | None, as_json: bool
) -> None:
    with _reported(
        seated(find_player(player, {}), "the dealer's other seat", phh, seed), as_json
    ) as match:
        acpc.play(match, address, tell)


def run_slumbot(
    player: str, url: str, hands: int, phh: Path | None, seed: int | None, as_json: bool
) -> None:
    client = slumbot.SlumbotClient(url, tell)
    match = seated(find_player(player, {}), "Slumbot", phh, seed)
    if (rules := match.betting.table.rules()) != slumbot.RULES:
        raise InputError(f"Slumbot plays {slumbot.RULES}, and {player} {rules}")
    with _reported(match, as_json), progress_bar("hands played") as report:
        slumbot.play(match, client, hands, report)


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
    played = f"{' against '.join(match.names)}: {counted(result.hands, 'hand')}"
    if result.unfinished:
        played += f", and {result.unfinished:,} left unfinished"
    if result.mbb_per_hand is None or result.interval is None:
        return played
    winnings = mbb_text(result.mbb_per_hand, result.interval)
    return f"{played}\n{result.chips:+,} chips; {winnings} mbb/hand (95% interval)"
