import json
import tomllib

import pytest
from pokerkit import HandHistory

from tests.commands import command
from tests.holdem.bots.dealers import Slumbot, acpc_dealer
from tests.known import unpacked
from tests.slow import ONLY_IN_TEST_ORACLES


def logged_winnings(file, player):
    """As pokerkit replays them."""
    winnings = []
    for hand in HandHistory.loads_all(file.read_text()):
        *_, state = hand
        assert (state.status, state.stacks) == (False, hand.finishing_stacks)
        winnings.append(state.stacks[hand.players.index(player)] - 20_000)
    return winnings


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("hands", [8, pytest.param(40, marks=ONLY_IN_TEST_ORACLES)])
def test_an_agent_that_searches_keeps_the_same_account_as_the_acpc_dealer(tmp_path, hands):
    run, log = str(unpacked("holdem", tmp_path)), tmp_path / "hands.phhs"
    with acpc_dealer(hands) as (port, winnings):
        done = command("bot", "acpc", run, "127.0.0.1", port, "--phh", log, "--seed=0", "--json")
    found = json.loads(done.stdout)
    assert (found["hands"], found["chips"], found["unfinished"]) == (hands, sum(winnings), 0)
    mbb_per_hand = 10 * sum(winnings) / hands
    assert found["interval"][0] < found["mbb_per_hand"] == pytest.approx(mbb_per_hand, abs=0.1)
    assert logged_winnings(log, run) == winnings
    with acpc_dealer(4) as (port, _):
        command("bot", "acpc", "random", "127.0.0.1", port, "--phh", log)
    assert list(tomllib.loads(log.read_text())) == [str(n + 1) for n in range(hands + 4)]


def test_a_dealer_that_hangs_up_costs_only_the_open_hand():
    with acpc_dealer(30, hangs_up=True) as (port, winnings):
        done = command("bot", "acpc", "equity", "127.0.0.1", port, status=1)
    assert f"30 hands, and 1 left unfinished\n{sum(winnings):+,} chips" in done.stdout
    assert "hung up in the middle of a hand" in done.stderr


def test_a_match_with_no_finished_hand_still_has_a_result():
    with acpc_dealer(0, hangs_up=True) as (port, _):
        done = command("bot", "acpc", "random", "127.0.0.1", port, "--json", status=1)
    nothing = {"hands": 0, "chips": 0, "mbb_per_hand": None, "interval": None, "unfinished": 1}
    assert json.loads(done.stdout) == nothing


@pytest.mark.filterwarnings("error")
def test_lost_replies_from_slumbot_lead_to_no_illegal_or_repeated_action(tmp_path):
    mishaps = {1: "busy", 9: "reply lost", 20: "reply lost", 31: "busy", 47: "reply lost"}
    with Slumbot(mishaps) as server:
        flags = "--url", server.url, "--phh", (log := tmp_path / "hands.phhs"), "--seed=0", "--json"
        done = command("bot", "slumbot", "random", "--hands=80", *flags)
    found = json.loads(done.stdout)
    assert (found["hands"], found["chips"], server.illegal) == (80, sum(server.winnings), [])
    assert found["unfinished"] == done.stderr.count("left unfinished") > 0
    assert logged_winnings(log, "random") == server.winnings
