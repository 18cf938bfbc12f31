import pytest

from sparring.algorithms.algorithm import Question
from sparring.errors import InputError
from tests.builders import LocalDeepCfr, holdem_model


def ask(moves, hole="AsKd", board="", model=None):
    model = model or holdem_model()
    question = Question("", moves.split(), 20_000, hole, board)
    return model.settings.build_algorithm().analyse(model.predictor(), question)


def policy(*arguments):
    return {move.move: move.probability for move in ask(*arguments).moves}


def test_a_hand_gets_the_agents_choices_in_real_chips_likeliest_first():
    probs = policy("r333 c", "AsKd", "2c 7d Ah")
    assert probs.keys() == {"check", "r666", "r999", "r1665", "r20000"}
    assert list(probs.values()) == sorted(probs.values(), reverse=True)
    assert sum(probs.values()) == pytest.approx(1)
    assert ask("", "AsAh").equity > 0.75 > 0.5 > ask("", "3s2h").equity
    assert ask("", "AsAh").value is None


def test_a_bet_between_two_sizes_gets_the_pseudo_harmonic_mix_of_their_answers():
    half, between, pot = (policy(f"r{amount}") for amount in (200, 250, 300))
    assert half["fold"] != pot["fold"]
    assert between["fold"] == pytest.approx(3 / 7 * half["fold"] + 4 / 7 * pot["fold"])


@pytest.mark.parametrize(
    ("moves", "board", "choices"),
    [
        ("r12000", "", {"fold", "call", "r20000"}),
        ("allin", "", {"fold", "call"}),
        ("r19999 c", "2c7d9h", {"check", "r20000"}),
        (
            " ".join(f"r{amount}" for amount in range(200, 20_000, 100)),
            "",
            {"fold", "call", "r20000"},
        ),
    ],
    ids=["huge", "all-in", "one chip behind", "198 raises"],
)
def test_any_legal_betting_gets_a_legal_answer(moves, board, choices):
    probs = policy(moves, "AsKd", board)
    assert probs.keys() == choices
    assert sum(probs.values()) == pytest.approx(1)


def test_a_hand_that_is_over_says_how():
    assert (ask("f").ending, ask("allin c").ending, ask("f").moves) == ("fold", "showdown", [])


@pytest.mark.parametrize(
    ("moves", "hole", "board", "cause"),
    [
        ("r199", "AsKd", "", "move 1: 'r199' is not legal; choose from fold, call, r200 to r20000"),
        ("", "As", "", "hole must be the two cards"),
        ("c c", "AsKd", "", "flop, where the board has 3 cards, not 0"),
        ("c c", "AsKd", "As2c3c", "twice"),
    ],
)
def test_a_wrong_hand_is_named(moves, hole, board, cause):
    with pytest.raises(InputError, match=cause):
        ask(moves, hole, board)


def test_an_openspiel_hand_is_typed_as_its_actions_or_their_ids():
    untrained = LocalDeepCfr("kuhn").model()
    king_facing_a_bet = ask("0 Deal:2 Bet", "", model=untrained)
    assert [(m.move, m.probability) for m in king_facing_a_bet.moves] == [
        ("Pass", 0.5),
        ("Bet", 0.5),
    ]
    assert king_facing_a_bet.value == pytest.approx(0.5, abs=0.05)
    with pytest.raises(InputError, match=r"chance moves next.*1 \(Deal:1\)"):
        ask("0", "", model=untrained)
