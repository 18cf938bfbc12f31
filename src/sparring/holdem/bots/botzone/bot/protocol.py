"""Botzone's JSON, a line for each turn. A request holds all that is needed of its hand."""

import io
import json
import random
import sys
import time
import zipfile
from typing import Any, Dict, List, Optional, Tuple

import numpy as np

from .betting import CALL, FOLD, RIVER, STACK, Sizes, State
from .blueprint import Blueprint
from .cards import Array, Board, hole_number, showdowns
from .networks import Networks
from .river import River
from .table import TABLE, BlueprintTable

KEEP_RUNNING = ">>>BOTZONE_REQUEST_KEEP_RUNNING<<<"
FOLDING, CALLING, ALL_IN = -1, 0, -2  # any other reply is the chips that a raise adds
SEARCH_SECONDS = 2.5  # of the six that a turn may take

Request = Dict[str, Any]


class Hand:
    def __init__(self, networks: Networks, settings: Dict[str, Any], key: str) -> None:
        self.key = key
        self.actions: List[int] = []
        self._search = settings["search"]
        # Seeded, so that a restarted process translates the bets as it did before.
        table = Sizes(*settings["sizes"]), settings["first_to_act"]
        self._blueprint = Blueprint(networks, *table, random.Random(key))
        self._river: Optional[River] = None

    def policy(self, actions: List[int], board: Board, seat: int) -> Tuple[List[int], Array]:
        """The real actions and their chances [holes, A], after the hand's actions so far."""
        deadline = time.monotonic() + SEARCH_SECONDS
        for action in actions[len(self.actions) :]:
            if self._river:
                self._river.follow(action, deadline)
                continue
            self._blueprint.follow(action)
            if self._search and self._blueprint.real.street == RIVER:
                ranges = self._blueprint.ranges(board)
                self._river = River(self._blueprint.real, board, ranges, seat, deadline)
        self.actions = actions
        return self._river.policy() if self._river else self._blueprint.policy(board)


class Bot:
    def __init__(self, archive: Any) -> None:
        with zipfile.ZipFile(archive) as files:
            self._settings = json.loads(files.read("settings.json").decode())
            weights = dict(np.load(io.BytesIO(files.read("weights.npz"))))
        self._networks = BlueprintTable(weights) if TABLE in weights else Networks(weights)
        self._hand = Hand(self._networks, self._settings, "")

    def policy(self, request: Request) -> Tuple[List[int], Array]:
        """The replies that it chooses from, and their chances with its own cards."""
        state, actions = _replayed(request["history"])
        board = tuple(request["public_cards"])
        key = repr([request.get("hand"), request["my_id"], request["my_cards"]])
        if key != self._hand.key or actions[: len(self._hand.actions)] != self._hand.actions:
            self._hand = Hand(self._networks, self._settings, key)
        offered, probs = self._hand.policy(actions, board, state.actor)
        hole = hole_number(request["my_cards"])
        if showdowns(board)[hole].min() >= 0:  # the nuts never fold
            offered = [max(action, CALL) for action in offered]
        return [_reply(state, action) for action in offered], probs[hole]


def _replayed(history: List[Dict[str, Any]]) -> Tuple[State, List[int]]:
    state, actions = State(), []
    for entry in history:
        added = STACK if entry["action"] == ALL_IN else entry["action"]
        total = min(state.put[state.actor] + added, STACK)
        actions.append(total if total > state.top else CALL)
        state = state.after(actions[-1])
    return state, actions


def _reply(state: State, action: int) -> int:
    if action == FOLD:
        return FOLDING
    if max(action, state.top) == STACK:  # Botzone takes no call or raise of all one's chips
        return ALL_IN
    return CALLING if action == CALL else action - state.put[state.actor]


def main(archive: str) -> None:
    bot = Bot(archive)
    for line in filter(str.strip, iter(sys.stdin.readline, "")):
        sent = json.loads(line)
        # A new process gets every request so far, and one that was kept running only the last.
        replies, probs = bot.policy(sent["requests"][-1] if "requests" in sent else sent)
        print(json.dumps({"response": random.choices(replies, probs)[0]}))
        print(KEEP_RUNNING, flush=True)
