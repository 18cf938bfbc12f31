import ast
import io
import random
import sys
import zipfile

import numpy as np
import pytest

import sparring
from benchmarks.botzone_judge import BotProcess, play_hand
from sparring.holdem.bots.botzone.archive import bot_archive
from sparring.holdem.bots.botzone.bot import cards
from sparring.holdem.bots.botzone.bot.betting import State
from sparring.holdem.bots.botzone.bot.protocol import Bot
from sparring.holdem.bots.botzone.bot.river import River
from sparring.holdem.cards.deck import BITS, HOLES, format_cards, parse_cards, strength
from sparring.holdem.search.streets import NO_SEARCH
from sparring.players.specs import ModelSpec
from tests.builders import blueprint_model, holdem_model, spec_of
from tests.commands import command
from tests.known import sized, unpacked

ORDER = 'holdem.first_to_act=["small_blind","small_blind","small_blind","small_blind"]'


def test_the_bots_strengths_are_sparrings():
    rng = np.random.default_rng(0)
    for size in (5, 6, 7):
        decks = [np.arange(52), np.arange(28, 52), np.arange(0, 52, 2)]  # rich in rare hands
        hands = np.array([rng.choice(deck, size, replace=False) for deck in decks * 700])
        ours = [strength(int(mask)) for mask in BITS[hands].sum(axis=1)]
        assert cards.strengths(cards.by_suit(hands)).tolist() == ours


@pytest.mark.parametrize(
    ("board", "moves", "history"),
    [
        ("", [], []),
        ("", ["r300", "r900"], [250, 800]),
        ("Ah7h2d", ["r300", "call", "check"], [250, 0, 0]),
        ("Ah7h2d8h", ["r300", "call", "r600", "call", "r1800"], [250, 0, 300, 0, 1200]),
        ("9s9d8s6s5c", ["call", "check", *["check"] * 5, "allin"], [0] * 7 + [-2]),
    ],
)
@pytest.mark.parametrize("trained", [holdem_model, blueprint_model])
def test_the_bot_plays_the_agents_strategy(trained, board, moves, history, tmp_path):
    model = trained(ORDER)
    (tmp_path / "model").write_bytes(model.encode())
    ours = sparring.load(tmp_path / "model").strategy(board=board, moves=moves)
    spec = ModelSpec("", "", {"search": NO_SEARCH}, model)
    bot = Bot(io.BytesIO(bot_archive(spec, any_order=False)))
    request = {"my_id": 0, "public_cards": parse_cards(board)}
    request["history"] = [{"action": action} for action in history]
    for row in np.flatnonzero(ours.probabilities.any(axis=1))[::23]:
        replies, probs = bot.policy(request | {"my_cards": HOLES[row].tolist()})
        assert len(replies) == len(ours.actions)
        if -1 in replies or ours.actions[0] != "fold":  # or else it is the nuts
            assert probs == pytest.approx(ours.probabilities[row], abs=2e-4), ours.holes[row]


def test_the_bots_river_is_the_solvers():
    board, state = "Ks9h5d2c7s", State(put=(1000, 1000), street=3, earlier=1000)
    river = River(state, tuple(parse_cards(board)), np.ones((2, 1326)), 0, np.inf)
    river.follow(1777, np.inf)  # not in its tree
    actions, probs = river.policy()
    rows = {format_cards(hole): row for hole, row in zip(HOLES, probs, strict=True)}
    assert actions[:2] == [0, 1]
    assert max(rows["AhKd"][0], rows["JdTc"][1], rows["4d3c"][1]) < 0.05
    assert 0.15 < probs[:, 0].sum() / 1081 < 0.35  # at 28%, a bluff gains nothing
    river = River(state, tuple(parse_cards(board)), np.ones((2, 1326)), 1, np.inf)
    limit = river._limits[0].sum() / 990  # what the second player's best response wins
    assert 63 < limit < 63 + 0.01 * 2000


def test_the_zip_replies_legally_whether_it_is_kept_running_or_not(tmp_path):
    (archive := tmp_path / "bot.zip").write_bytes(
        bot_archive(spec_of(blueprint_model(ORDER)), any_order=False)
    )
    rng = random.Random(0)
    for keeps_running, hands in ((True, sized(300)), (False, 1)):
        bot = BotProcess([sys.executable, "-I", str(archive)], keeps_running=keeps_running)
        streets = [play_hand(bot, number, rng) for number in range(hands)]
        bot.close()
        assert max(streets) > 0 or not keeps_running
    with zipfile.ZipFile(archive) as files:
        for name in (name for name in files.namelist() if name.endswith(".py")):
            ast.parse(files.read(name), feature_version=(3, 6))
            assert b"import sparring" not in files.read(name)
            assert b"from sparring" not in files.read(name)


def test_a_zip_that_botzone_would_not_take_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("sparring_cli.export.MOST_BYTES", 1000)
    words = "export", unpacked("holdem", tmp_path), "--format=botzone", "--force"
    assert "Botzone takes" in command(*words, "-o", tmp_path / "bot.zip", status=2).stderr
    assert not (tmp_path / "bot.zip").exists()


def test_an_agent_of_the_other_order_is_exported_only_by_force(tmp_path):
    words = "export", unpacked("holdem", tmp_path), "--format=botzone", "-o", tmp_path / "bot.zip"
    assert "holdem.first_to_act, or add --force" in command(*words, status=2).stderr
    assert "with search=river" in command(*words, "--force").stdout
    bot, rng = BotProcess([sys.executable, str(words[-1])], keeps_running=True), random.Random(1)
    assert max(play_hand(bot, number, rng) for number in range(6)) > 0
    bot.close()
    with pytest.raises(sparring.InputError, match=r"Botzone plays .* stacks 900/900"):
        bot_archive(spec_of(holdem_model("holdem.stacks=[900,900]")), any_order=True)
