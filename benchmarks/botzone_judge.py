"""Deals hands to a Botzone bot, against an opponent who bets any amount. It uses none of
Sparring's code, and raises if a reply is illegal."""

import json
import random
import subprocess
import time
from collections.abc import Iterator, Sequence
from typing import Any

STACK, BOARD_SIZES = 20_000, (0, 3, 4, 5)
FOLD, CALL, ALL_IN = -1, 0, -2
KEEP_RUNNING = ">>>BOTZONE_REQUEST_KEEP_RUNNING<<<"


class BotProcess:
    """The process of player 0."""

    def __init__(self, command: Sequence[str], *, keeps_running: bool) -> None:
        self.seconds: list[float] = []  # for each reply
        self._command, self._keeps_running = command, keeps_running
        self._process: subprocess.Popen[str] | None = None
        self._sent: dict[str, list[Any]] = {"requests": [], "responses": []}

    def ask(self, request: dict[str, Any]) -> Any:
        began, message = time.monotonic(), request if self._process else self._sent
        self._sent["requests"].append(request)
        self._process = process = self._process or subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps(message) + "\n")
        self._sent["responses"].append(json.loads(process.stdout.readline())["response"])
        assert process.stdout.readline().strip() == KEEP_RUNNING
        self.seconds.append(time.monotonic() - began)
        if not self._keeps_running:
            self.close()
        return self._sent["responses"][-1]

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    def close(self) -> None:
        if self._process:
            self._process.communicate()
        self._process = None


def play_hand(bot: BotProcess, number: int, rng: random.Random) -> int:
    """Returns the last street on which there was betting."""
    deck, dealer = rng.sample(range(52), 7), number % 2
    chips, history = [STACK - 50] * 2, list[dict[str, Any]]()
    chips[dealer] -= 50
    for street, cards in enumerate(BOARD_SIZES):
        bets = [STACK - left if street == 0 else 0 for left in chips]
        for player in _turns(1 - dealer, bets):
            owed, least = max(bets) - bets[player], max(100, 2 * max(bets))
            if player == 0:
                table = {"num_players": 2, "dealer_id": dealer, "my_id": 0, "my_chips": chips[0]}
                seen = {"my_cards": deck[:2], "public_cards": deck[2 : 2 + cards]}
                reply = bot.ask(table | seen | {"history": history[:], "hand": number})
            else:
                reply = _opponent(owed, least, chips[1], rng)
            added = chips[player] if reply == ALL_IN else reply or owed
            is_legal = reply in (FOLD, ALL_IN) or (added < chips[player] and not 0 != reply < least)
            if type(reply) is not int or not is_legal or (reply == FOLD and not owed):
                raise ValueError(f"{reply!r} is illegal with {chips[player]} chips after {history}")
            if reply == FOLD:
                return street
            history.append({"round": street, "player_id": player, "action": reply})
            chips[player], bets[player] = chips[player] - added, bets[player] + added
        if not any(chips):
            break
    return street


def _turns(first: int, bets: list[int]) -> Iterator[int]:
    count = 0
    while count < 2 or bets[0] != bets[1]:
        yield (first + count) % 2
        count += 1


def _opponent(owed: int, least: int, chips: int, rng: random.Random) -> int:
    draw, raised = rng.random(), round(least * 8 ** rng.random() ** 2)
    if draw < 0.05 and owed:
        return FOLD
    if draw > 0.98:
        return ALL_IN
    if draw > 0.7:
        return ALL_IN if raised >= chips else raised
    return ALL_IN if owed >= chips else 0
