import numpy as np
import pyspiel
import pytest

from sparring.errors import InputError
from sparring.games.hidden import ENDED
from sparring.holdem.blueprint.game import street_equities
from sparring.holdem.cards.deck import BOARD_SIZES, RIVER, parse_cards, shuffled_deals
from sparring.holdem.rules import betting as rules
from sparring.holdem.rules.betting import ACTOR, CALL, FOLD, ILLEGAL, STATUS, STREET, Betting
from sparring.holdem.rules.notation import parse_action
from sparring.holdem.rules.table import Table
from sparring.holdem.rules.translation import smaller_chance, translate_actions
from sparring.holdem.rules.tree import grow_tree
from tests.known import cases, sized

BETTING = Betting(Table())
TREE = grow_tree(BETTING)


def played(betting, actions):
    state = betting.begin(1)
    for text in actions.split():
        state = betting.after(state, parse_action(betting, state, text))
    return state


@pytest.mark.parametrize("case", cases("holdem_rules"), ids=lambda case: case["name"])
def test_the_known_cases(case):
    betting, expected = Betting(Table(stacks=case["stacks"])), case["expected"]
    if "rejected" in expected:
        with pytest.raises(InputError, match="is not legal"):
            played(betting, case["actions"])
        return
    state = played(betting, case["actions"])
    if "returns" in expected:
        deal = np.array([parse_cards("".join(case["hole"]) + case["board"])], np.uint8)
        equities = street_equities(deal, RIVER, np.random.default_rng(0))
        assert state[0, STATUS] != rules.GOING
        assert betting.winnings(state, equities)[0] == expected["returns"][0]
        return
    least, most = (
        None if bound[0] == ILLEGAL else bound[0] for bound in betting.raise_ranges(state)
    )
    can_fold = betting.are_legal(state, np.array([FOLD]))[0]
    assert [state[0, ACTOR], can_fold, least, most] == list(expected.values())


def random_hands(betting, count, rng):
    """A step holds each hand's state, raise range and action. Sizes favour the edges."""
    states, steps = betting.begin(count), []
    while (going := states[:, STATUS] == rules.GOING).any():
        least, most = betting.raise_ranges(states)
        between = least + ((most - least) * rng.random(count) ** 6).astype(int)
        options = [0 * least, 0 * least + 1, least, between, np.maximum(most - 1, least), most]
        actions = np.choose(rng.choice(6, count, p=[0.06, 0.5, 0.12, 0.28, 0.02, 0.02]), options)
        actions = np.where(betting.are_legal(states, actions), actions, CALL)
        steps.append(np.column_stack([going, states[:, [ACTOR, STREET]], least, most, actions]))
        states[going] = betting.after(states[going], actions[going])
    return states, np.stack(steps, axis=1)


@pytest.mark.parametrize(
    ("hands", "changes", "theirs"),
    [
        (sized(100_000), {}, {}),
        (sized(3000), {"stacks": [1000, 5000]}, {"stack": "1000 5000"}),
        (sized(3000), {"stacks": [730, 101]}, {"stack": "730 101"}),
        (sized(2000), {"first_to_act": ["small_blind"] * 4}, {"firstPlayer": "2 2 2 2"}),
        (
            sized(3000),
            {"small_blind": 1, "big_blind": 3, "stacks": [90] * 2},
            {"blind": "3 1", "stack": "90 90"},
        ),
    ],
)
def test_random_hands_with_any_bet_sizes_agree_with_openspiel(hands, changes, theirs):
    rng, betting = np.random.default_rng(0), Betting(Table(**changes))
    standard = pyspiel.load_game(pyspiel.hunl_game_string("fullgame"))
    game = pyspiel.load_game("universal_poker", standard.get_parameters() | theirs)
    deals = shuffled_deals(hands, rng)
    ends, steps = random_hands(betting, hands, rng)
    winnings = betting.winnings(ends, street_equities(deals, RIVER, rng))
    for number, (deal, line) in enumerate(zip(deals.tolist(), steps, strict=True)):
        state, dealt = game.new_initial_state(), 0
        for _, actor, street, least, most, action in line[line[:, 0] > 0].tolist():
            while state.is_chance_node():
                state.apply_action(deal[dealt])
                dealt += 1
            assert (state.current_player(), dealt) == (actor, 4 + BOARD_SIZES[street])
            if number < hands // 10:  # OpenSpiel takes half a millisecond to list its raises
                raises = [legal for legal in state.legal_actions() if legal > CALL] or [ILLEGAL]
                assert (raises[0], raises[-1]) == (least, most)
            state.apply_action(action)
        for card in deal[dealt:]:
            if state.is_chance_node():
                state.apply_action(card)
        assert state.is_terminal()
        assert state.returns()[0] == winnings[number]


def test_the_tree_has_the_known_number_of_decisions():
    assert len(TREE.states) == 240_096
    assert len(grow_tree(Betting(Table(bet_sizes=[1.0]))).states) == 1360


def test_a_tree_that_would_not_fit_is_refused():
    with pytest.raises(InputError, match="fewer or larger sizes"):
        grow_tree(Betting(Table(bet_sizes=[0.1, 0.2, 0.3, 0.5, 1.0, 2.0])))


def test_facing_12000_there_is_only_fold_call_and_all_in():
    (choices,) = BETTING.choices(played(BETTING, "r12000"))
    assert choices[choices != ILLEGAL].tolist() == [FOLD, CALL, 20_000]


def test_after_a_shove_and_a_call_nobody_decides_again():
    assert played(BETTING, "allin call")[0, STATUS] == rules.SHOWDOWN
    assert TREE.children[TREE.children[0, -1], CALL] == ENDED


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ("r200 r2179 r4157", "r4158 to r20000"),
        ("check", "choose from fold, call"),
        ("call fold", "choose from check"),
        ("r1", "is not legal"),
        ("r-300", "is no action"),
        ("fold call", "after the end"),
    ],
)
def test_a_wrong_action_is_named_with_what_is_legal(actions, cause):
    with pytest.raises(InputError, match=cause):
        played(BETTING, actions)


def test_three_quarters_of_a_pot_is_read_as_a_half_three_times_in_seven():
    assert smaller_chance(np.array(0.75), 0.5, 1) == pytest.approx(3 / 7)
    read = translate_actions(
        BETTING, TREE, np.zeros(1, np.int32), BETTING.begin(1), np.array([250])
    )
    assert rules.top(TREE.states[[*read.smaller, *read.larger]]).tolist() == [200, 300]
    assert read.chances == pytest.approx(3 / 7)


def test_the_trees_own_actions_are_read_as_they_are():
    nodes, choices = np.nonzero(TREE.actions != ILLEGAL)
    read = translate_actions(BETTING, TREE, nodes, TREE.states[nodes], TREE.actions[nodes, choices])
    assert (read.smaller == TREE.children[nodes, choices]).all()
    assert (read.larger == read.smaller).all()


@pytest.mark.parametrize("table", [Table(), Table(stacks=[900, 3000], bet_sizes=[1.0])])
def test_any_betting_is_read_as_a_node_of_the_same_street_and_seat(table):
    rng, betting = np.random.default_rng(1), Betting(table)
    tree, states, nodes = grow_tree(betting), betting.begin(400), np.zeros(400, np.int32)
    for step in random_hands(betting, 400, rng)[1].transpose(1, 0, 2):
        rows = np.flatnonzero(step[:, 0])
        assert (nodes[rows] != ENDED).all()
        assert (tree.states[nodes[rows]][:, [ACTOR, STREET]] == step[rows, 1:3]).all()
        read = translate_actions(betting, tree, nodes[rows], states[rows], step[rows, -1])
        nodes[rows] = np.where(rng.random(len(rows)) < read.chances, read.smaller, read.larger)
        states[rows] = betting.after(states[rows], step[rows, -1])
