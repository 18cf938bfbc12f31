import json
import re

import pytest

import sparring
from sparring.errors import SparringError
from tests.chat_server import chat_server, first_move, legal_moves
from tests.commands import command
from tests.known import DATA

LLM = "llm:model=m"
ANSWERS = json.loads((DATA / "field/forms.json").read_text())["llm_answers"]


def kept_lines(folder):
    texts = (path.read_text() for path in sorted(folder.glob("replies/*/*.jsonl")))
    return [json.loads(line) for text in texts for line in text.splitlines()]


@pytest.mark.parametrize(
    "game", ["xiangqi", "holdem", "kuhn", "leduc", "connect_four", "pig(winscore=5)", "phantom_ttt"]
)
def test_an_llm_plays_every_kind_of_game_to_its_end(game):
    with chat_server(m=first_move) as server:
        found = sparring.match(LLM, "random", game=game, games=2, llms=server.llms)
    assert (found.games, found.forfeits, found.illegal_replies) == (2, [0, 0], [0, 0])
    assert found.replies == [len(server.requests), 0]
    assert server.requests


@pytest.mark.parametrize(
    ("form", "is_read"),
    [
        *((form, True) for form in ANSWERS["read"]),
        *((form, False) for form in ANSWERS["refused"]),
    ],
)
def test_the_ordinary_forms_of_an_answer_are_read_and_prose_is_not(form, is_read):
    with chat_server(m=lambda prompt: form.replace("M", legal_moves(prompt)[0])) as server:
        found = sparring.match(LLM, "random", game="tic_tac_toe", games=2, llms=server.llms)
    assert found.illegal_replies[0] == (0 if is_read else found.replies[0])
    assert found.replies[0]


def test_many_games_are_in_flight_at_once():
    with chat_server(m=first_move, seconds=0.1) as server:
        sparring.match(LLM, "random", game="tic_tac_toe", games=40, llms=server.llms)
    assert 16 <= server.most_at_once <= 32


def test_a_holdem_prompt_holds_only_the_cards_that_the_player_sees(tmp_path):
    def call_down(prompt):
        return f"Final answer: {next(m for m in legal_moves(prompt) if m in ('check', 'call'))}"

    with chat_server(m=call_down) as server:
        arguments = {"llms": server.llms, "output": tmp_path / "out", "phh": tmp_path / "a.phhs"}
        sparring.match(LLM, "always-call", game="holdem", games=6, **arguments)
    hands = re.split(r"^\[\d+\]$", (tmp_path / "a.phhs").read_text(), flags=re.MULTILINE)[1:]
    lines = kept_lines(tmp_path / "out")
    assert len(lines) == 6 * 4
    for line in lines:
        hand, seen = hands[line["game"]], re.findall(r"[2-9TJQKA][cdhs](?![a-z])", line["prompt"])
        holes = [re.findall("..", cards) for cards in re.findall(r"d dh p. (\w{4})", hand)]
        board = re.findall("..", "".join(re.findall(r"d db (\w+)", hand)))
        street = re.search(r"Street: (\w+)", line["prompt"])[1]
        shown = board[: {"preflop": 0, "flop": 3, "turn": 4, "river": 5}[street]]
        assert set(seen) in [{*hole, *shown} for hole in holes]


def test_an_illegal_answer_is_retried_three_times_with_the_reason_and_then_forfeits():
    with chat_server(m=lambda _: "Final answer: <b>z9</b>") as server:
        found = sparring.match(LLM, "random", game="connect_four", games=2, llms=server.llms)
    assert (found.losses, found.forfeits) == (2, [2, 0])
    assert found.replies == found.illegal_replies == [8, 0]
    assert sum("<b>z9</b>" in prompt for prompt in server.prompts) == 6


def test_a_forfeit_in_poker_is_a_fold():
    with chat_server(m=lambda _: "No.") as server:
        found = sparring.match(LLM, "always-call", game="holdem", games=4, llms=server.llms)
    assert (found.mbb_per_hand, found.forfeits) == (-750, [4, 0])


def test_a_servers_failure_is_no_forfeit_and_nothing_is_paid_for_twice(tmp_path):
    def play(name, options="retries=0"):
        spec, output = f"{LLM},{options}", tmp_path / name
        return sparring.match(
            spec, "random", game="connect_four", games=6, llms=server.llms, output=output
        )

    with chat_server(m=first_move) as server:
        calm, needed = play("calm"), len(server.requests)
        server.requests.clear()
        server.models["m"] = lambda prompt: first_move(prompt) if len(server.requests) < 9 else 503
        with pytest.raises(SparringError, match="503"):
            play("broken")
        server.models["m"] = first_move
        assert play("broken", "concurrency=2") == play("broken") == calm
    lines = kept_lines(tmp_path / "broken")
    assert len(server.requests) == needed == len(lines)
    assert all(line["completion_tokens"] == 7 and line["seconds"] >= 0 for line in lines)


def test_a_key_comes_from_its_variable_and_is_written_nowhere(tmp_path, monkeypatch):
    with chat_server(key="hush-123", m=first_move) as server:
        words = ["match", LLM, "random", "--game", "tic_tac_toe", "--games", 2]
        words += ["--llm", f"llm={server.url}", "--output", tmp_path]
        monkeypatch.setenv("LLM_API_KEY", "hush-wrong")
        refused = command(*words, status=2)
        monkeypatch.setenv("LLM_API_KEY", "hush-123")
        played = command(*words)
    assert "LLM_API_KEY" in refused.stderr
    assert "0 forfeits" in played.stdout
    files = (path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert not any("hush" in text for text in (refused.stderr, played.stderr, *files))


def test_an_unknown_model_is_named_beside_those_that_are_served():
    with (
        chat_server(other=first_move) as server,
        pytest.raises(SparringError, match="lists 'other"),
    ):
        sparring.match(LLM, "random", game="tic_tac_toe", games=2, llms=server.llms)


def test_replies_that_ran_out_of_tokens_are_warned_of(tmp_path):
    with chat_server(m=lambda _: {"reasoning": "So", "finish_reason": "length"}) as server:
        words = ["--game", "kuhn", "--samples", 1, "--llm", f"llm={server.url}"]
        said = command("exploit", LLM, *words, cwd=tmp_path).stderr
    assert "48 of the illegal replies were cut off by max_tokens" in said
    assert f"kept in runs/{next((tmp_path / 'runs').iterdir()).name}" in said
