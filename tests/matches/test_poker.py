import numpy as np
import pytest
from pokerkit import HandHistory

from sparring.errors import InputError
from sparring.holdem import aivat
from sparring.holdem import baselines as holdem_baselines
from sparring.holdem.arena import play_hands
from sparring.holdem.cards.deck import shuffled_deals
from sparring.holdem.player import StrategyPlayer
from sparring.holdem.rules.betting import Betting
from sparring.holdem.rules.table import Table
from sparring.matches.config import PlayConfig
from sparring.matches.game_files import GameFile
from sparring.matches.match import Match
from sparring.matches.seating import run_arena
from sparring.matches.store import Store
from sparring.players.registry import PlayerRegistry
from sparring.runs.sources import read_overrides
from sparring.runtime.progress import ignore_progress
from tests.builders import holdem_model, restarted
from tests.known import sized

HOLDEM = read_overrides("holdem").fresh()
AGENTS = {
    "agent": (),
    "pot-only": ("holdem.bet_sizes=[1.0]",),
    "short": ("holdem.stacks=[900,900]",),
}


def player(name):
    return PlayerRegistry({}, lambda name: holdem_model(*AGENTS[name])).parse(name)


def event_of(a, b, hands, settings, store, **options):
    players = [player(a), player(b)]
    config = PlayConfig(games=hands, workers=0, **options)
    return Match(run_arena(settings, players), players, config, store)


def match(a, b, hands, settings=HOLDEM, **options):
    return event_of(a, b, hands, settings, Store(), **options).play(ignore_progress)


def test_aivat_keeps_the_mean_and_narrows_the_interval(monkeypatch):
    monkeypatch.setattr(holdem_baselines, "EQUITY_SAMPLES", 10)
    monkeypatch.setattr(aivat, "SAMPLED_RUNOUTS", 8)
    settings, hands = read_overrides("holdem", ["holdem.stacks=[600,600]"]).fresh(), sized(2000)
    truth = match("equity", "random", 20_000, settings)
    plain, scored = (match("equity", "random", hands, settings, aivat=on) for on in (False, True))
    error = np.hypot(np.ptp(scored.interval), np.ptp(truth.interval)) / 4
    assert abs(scored.mbb_per_hand - truth.mbb_per_hand) < 3 * error
    assert np.ptp(scored.interval) < 0.6 * np.ptp(plain.interval)


def test_duplicate_deals_cancel_the_cards():
    assert match("agent", "agent", 400).interval == [0, 0]
    assert match("always-fold", "random", 2000).mbb_per_hand < -500


def test_every_hand_is_played_to_its_end_and_uses_only_its_own_cards():
    betting, rng = Betting(Table()), np.random.default_rng(0)
    seats, deals = (
        [StrategyPlayer(betting, holdem_baselines.Equity(betting)) for _ in range(2)],
        shuffled_deals(300, rng),
    )
    swapped = np.hstack([deals[:, 4:6], deals[:, 2:4], deals[:, :2], deals[:, 6:]])
    ours, theirs = (
        play_hands(betting, restarted(seats, 300), cards)[1] for cards in (deals, swapped)
    )
    assert len(np.unique(ours[:, 0])) > 1
    assert np.array_equal(ours[:, 0], theirs[:, 0])


def test_agents_with_different_bet_sizes_meet_but_not_those_of_different_tables():
    assert match("agent", "pot-only", 300).games == 300
    with pytest.raises(InputError, match=r"stacks 900/900.*not holdem .*stacks 20000/20000"):
        match("agent", "short", 2)
    with pytest.raises(InputError, match="greedy does not play holdem; choose from random"):
        match("agent", "greedy", 2)


@pytest.mark.parametrize("stacks", ["[20000,20000]", "[700,2500]"])
@pytest.mark.filterwarnings("error")
def test_pokerkit_replays_a_saved_match_to_the_same_stacks(stacks, tmp_path):
    settings = read_overrides("holdem", [f"holdem.stacks={stacks}"]).fresh()
    for other in ("equity", "random"):
        event = event_of("random", other, 120, settings, Store(keeps_texts=True))
        event.play(ignore_progress)
        GameFile(tmp_path / "a.phhs", "phh").add(event.tournament.texts())
    hands = list(HandHistory.loads_all((tmp_path / "a.phhs").read_text()))
    assert len(hands) == 240
    assert {tuple(hand.players) for hand in hands[:120]} == {
        ("random", "equity"),
        ("equity", "random"),
    }
    for hand in hands:
        *_, (state, _) = steps = list(hand.state_actions)
        assert [action for _, action in steps if action] == hand.actions
        assert not state.status
        assert state.stacks == hand.finishing_stacks


def test_aivat_values_the_hands_that_are_played_without_it():
    """The agent translates the other's bets at random, and AIVAT sums over how it may have."""
    texts = []
    for on in (False, True):
        event = event_of("pot-only", "random", 12, HOLDEM, Store(keeps_texts=True), aivat=on)
        assert event.play(ignore_progress).aivat == on
        texts.append(list(event.tournament.texts()))
    assert texts[0] == texts[1]
