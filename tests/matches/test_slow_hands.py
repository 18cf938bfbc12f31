"""Hands with a player that searches, or with an LLM, come in small batches."""

import gc
import json
import tomllib
import tracemalloc
from collections import Counter

import psutil

import sparring
from tests.chat_server import chat_server, first_move
from tests.commands import command
from tests.known import STORED, unpacked


def openings_of_random(folder):
    """What it did first as the small blind."""
    hands = tomllib.loads((folder / "games.phhs").read_text()).values()
    return [hand["actions"][2] for hand in hands if hand["players"][1] == "random"]


def test_random_has_new_draws_in_each_hand_against_a_player_that_searches(tmp_path):
    searcher = f"{unpacked('holdem', tmp_path)}:search=river"
    command("match", searcher, "random", "--games=80", "--no-aivat", "-o", tmp_path / "out")
    assert len(Counter(openings_of_random(tmp_path / "out"))) == 6  # a fold, a call and four raises


def test_random_has_new_draws_in_each_hand_against_an_llm(tmp_path):
    with chat_server(m=first_move) as server:
        options = {"game": "holdem", "games": 200, "llms": server.llms, "output": tmp_path}
        sparring.match("llm:model=m", "random", **options, workers=1)
    opened = openings_of_random(tmp_path)
    assert opened[:50] != opened[50:]


def test_a_worker_does_not_keep_the_searching_players_of_its_earlier_batches(tmp_path):
    megabytes = []

    def note_memory(share):
        workers = [p for p in psutil.Process().children() if "worker" in " ".join(p.cmdline())]
        if workers and share > 0.1:
            megabytes.append(workers[0].memory_info().rss / 2**20)

    players = f"{STORED / 'mccfr.safetensors'}:search=river", "always-fold"
    options = {"games": 600, "aivat": False, "workers": 1, "output": tmp_path}
    sparring.match(*players, **options, on_progress=note_memory)
    assert megabytes[-1] - megabytes[len(megabytes) // 2] < 5  # the heap grows once, early on


def test_resuming_holds_little_of_each_stored_hand_in_memory(tmp_path):
    players, hands = ("always-call", "always-fold"), 30_000
    sparring.match(*players, games=2, output=tmp_path)
    line = json.loads((tmp_path / "games.jsonl").read_text())
    with (tmp_path / "games.jsonl").open("w") as file:
        for first in range(0, hands, 1000):
            games = [line["games"][0] | {"number": n} for n in range(first, first + 1000)]
            print(json.dumps(line | {"games": games}), file=file)
    gc.collect()
    tracemalloc.start()
    try:
        assert sparring.match(*players, games=hands, output=tmp_path).games == hands
        assert tracemalloc.get_traced_memory()[1] / hands < 200  # bytes
    finally:
        tracemalloc.stop()
