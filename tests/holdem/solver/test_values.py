import functools
import itertools
import json
import re

import numpy as np
import pyspiel
import pytest
from pokerkit import StandardHighHand

import sparring
from sparring.holdem.cards.deck import HOLES, NAMES, format_cards
from sparring.holdem.cards.range_notation import class_name, parse_range
from sparring.v1.evaluator_pb2 import SolveRequest
from sparring.v1.evaluator_pb2_grpc import EvaluatorServiceStub
from tests.commands import command, command_json
from tests.processes import Service, eventually, refusal

RIVER = {"board": "Ks9h5d2c7s", "pot": 2000, "stack": 19_000}
FLAGS = [f"--{name}={value}" for name, value in RIVER.items()]

ranked = functools.cache(StandardHighHand.from_game)


@pytest.mark.parametrize(
    ("bets", "raises", "low", "high"),
    [([0.5, 1], [1], -63.27, -62.88), ("0.5,1,2", "50%, 100%, 200%", -64.48, -64.08)],
)
def test_rivers_have_postflop_solvers_values(bets, raises, low, high):
    found = sparring.solve(**RIVER, bets=bets, raises=raises, target=2e-4)
    assert low < found.value < high
    assert found.exploitability <= 0.4


def test_a_turn_has_postflop_solvers_value():
    found = sparring.solve("Ks9h5d2c", pot=2000, stack=19_000, bets=[1], raises=[], target=0.01)
    assert -90.63 - found.exploitability < found.value < -86.68 + found.exploitability


class Oracle:
    """The same game as an EFG file, by rules written here and pokerkit's ranking of hands. Every
    bet is of the pot, and every raise all-in."""

    def __init__(self, board, pot, stack, ranges):
        self.pot, self.stack, self.lines, self.infosets = pot, stack, [], ({}, {})
        deals = [
            (holes, ranges[0][holes[0]] * ranges[1][holes[1]])
            for holes in itertools.product(*ranges)
            if len({hole[n : n + 2] for hole in holes for n in (0, 2)}) == 4
        ]
        self.chance([weight for _, weight in deals])
        for holes, _ in deals:
            self.decide(holes, board, (0, 0), 0, (), is_first=True)
        self.game = pyspiel.load_efg_game('EFG 2 R "" { "a" "b" } ""\n' + "\n".join(self.lines))

    def chance(self, weights):
        outcomes = " ".join(f'"{n}" {w}/{sum(weights)}' for n, w in enumerate(weights))
        self.lines.append(f'c "" {len(self.lines) + 1} "" {{ {outcomes} }} 0')

    def end(self, chips):
        self.lines.append(f't "" {len(self.lines) + 1} "" {{ {chips}, {-chips} }}')

    def decide(self, holes, board, put, seat, moves, *, is_first=False):
        top, owes = max(put), put[seat] < max(put)
        raises = {self.stack} if owes else {min(3 * top + self.pot, self.stack), self.stack}
        amounts = sorted(amount for amount in raises if amount > top)
        names = [*(["fold", "call"] if owes else ["check"]), *(f"r{a}" for a in amounts)]
        number = self.infosets[seat].setdefault((holes[seat], moves), len(self.infosets[seat]) + 1)
        listed = " ".join(f'"{name}"' for name in names)
        self.lines.append(f'p "" {seat + 1} {number} "{number}" {{ {listed} }} 0')
        for name in names:
            total = int(name[1:]) if name[0] == "r" else top
            after = (total, put[1]) if seat == 0 else (put[0], total)
            if name == "fold":
                self.end((2 * seat - 1) * (put[seat] + self.pot / 2))
            elif name[0] == "r" or is_first:
                self.decide(holes, board, after, 1 - seat, (*moves, name))
            else:
                self.close(holes, board, total, (*moves, name))

    def close(self, holes, board, put, moves):
        if len(board) == 10:
            first, second = (ranked(hole, board) for hole in holes)
            return self.end(((first > second) - (first < second)) * (put + self.pot / 2))
        rivers = [card for card in NAMES[:52] if card not in board + "".join(holes)]
        self.chance([1] * len(rivers))
        for card in rivers:
            if put == self.stack:
                self.close(holes, board + card, put, moves)
            else:
                self.decide(holes, board + card, (put, put), 0, (*moves, card), is_first=True)
        return None

    def policy(self, solution):
        names, table, spot = [[*own] for own in self.infosets], {}, functools.cache(solution.at)
        states = [self.game.new_initial_state()]
        for state in states:
            if not state.is_terminal() and not state.is_chance_node():
                key = state.information_state_string()
                hole, moves = names[state.current_player()][int(key.rpartition("-")[2]) - 1]
                at = spot(moves)
                row = dict(zip(at.actions, at.probabilities[at.holes.index(hole)], strict=True))
                table[key] = [(a, row[state.action_to_string(a)]) for a in state.legal_actions()]
            states += map(state.child, state.legal_actions())
        return pyspiel.TabularPolicy(table)


@pytest.mark.parametrize(
    ("board", "ranges"),
    [
        (
            "Ks9h5d2c7s",
            [
                {"AsKd": 2, "8h6h": 1, "QsJs": 4, "9s9c": 1, "AhQd": 3},
                {"AcKd": 1, "KhQs": 4, "AhKc": 2, "5s5c": 1, "Th9s": 4},
            ],
        ),
        ("Ks9s5d2c", [{"9h9c": 1, "QsJs": 4}, {"AhKd": 4, "AsQs": 2}]),
    ],
    ids=["river", "turn"],
)
def test_openspiel_finds_the_same_value_and_exploitability(board, ranges):
    oracle = Oracle(board, 101, 400, ranges)
    texts = [",".join(f"{hole}:{weight / 4}" for hole, weight in r.items()) for r in ranges]
    spot = {"pot": 101, "stack": 400, "bets": [1], "raises": [], "ranges": texts}
    found = sparring.solve(board, **spot, target=0.003)
    policy, root = oracle.policy(found), oracle.game.new_initial_state()
    assert found.exploitability == pytest.approx(
        pyspiel.exploitability(oracle.game, policy), abs=1e-3
    )
    assert found.value == pytest.approx(
        pyspiel.expected_returns(root, policy, -1, True)[0], abs=1e-3
    )
    if len(board) == 10:
        theirs = pyspiel.CFRPlusSolver(oracle.game)
        for _ in range(1000):
            theirs.evaluate_and_update_policy()
        exact = pyspiel.expected_returns(root, theirs.average_policy(), -1, True)[0]
        assert sparring.solve(board, **spot, target=2e-5).value == pytest.approx(exact, abs=0.02)


def test_the_nuts_and_air_against_a_bluff_catcher_play_as_the_textbook_says():
    found = sparring.solve(
        "Ks9h5d2c7s", pot=100, stack=100, ranges=["8h6h,4d3d", "AcKd"], target=1e-4
    )
    root, answer = found.strategy, found.at(["allin"])
    assert (root.holes, root.actions) == (["8h6h", "4d3d"], ["check", "r50", "r100"])
    assert root.probabilities[:, -1] == pytest.approx([1, 0.5], abs=0.01)
    assert root.values == pytest.approx([100, -50], abs=0.5)
    assert (answer.player, answer.pot, answer.actions) == (1, 200, ["fold", "call"])
    assert answer.probabilities[0] == pytest.approx([0.5, 0.5], abs=0.01)
    assert found.value == pytest.approx(25, abs=0.02)


def test_worths_on_a_river_of_a_turn_are_those_of_that_card():
    found = sparring.solve("Ks9h5d2c", pot=100, stack=50, bets=[], ranges=["AcKd", "8h6h,QcQd"])
    hit, missed = (found.at(["check", "check", card, "allin"]) for card in ("7s", "Jd"))
    assert hit.board == "Ks9h5d2c7s"
    assert hit.probabilities[hit.holes.index("8h6h")] == pytest.approx([0, 1], abs=0.01)
    assert missed.probabilities[missed.holes.index("8h6h")] == pytest.approx([1, 0], abs=0.01)
    assert missed.values[missed.holes.index("8h6h")] == pytest.approx(-50, abs=1)


def kinds(text):
    holes = HOLES[parse_range(text) > 0]
    return " ".join(dict.fromkeys(class_name(format_cards(hole)) for hole in holes[::-1]))


@pytest.mark.parametrize(
    ("text", "holes", "named"),
    [
        ("QQ+", 18, "AA KK QQ"),
        ("kq", 16, "KQo KQs"),
        ("AJs+", 12, "AKs AQs AJs"),
        ("QJs+", 12, "AKs KQs QJs"),
        ("A2s-A4s", 12, "A4s A3s A2s"),
        ("44 - 22", 18, "44 33 22"),
        ("J9s-97s", 12, "J9s T8s 97s"),
        ("9To", 12, "T9o"),
        ("\ufeffA♠K♦\uff0c\r\n\r\n10h9h;", 2, "AKo T9s"),
        ("AK,AKo:0", 4, "AKs"),
        ("AKo:0,AK", 4, "AKs"),
        ("KsKh-JhJs", 3, "KK QQ JJ"),
        ("AsJh+", 3, "AKo AQo AJo"),
        ("[50]AQs, 5xs[/50]AA", 22, "AQs 54s 53s 52s AA"),
    ],
)
def test_ranges_are_read_as_players_write_them(text, holes, named):
    assert (np.count_nonzero(parse_range(text)), set(kinds(text).split())) == (
        holes,
        set(named.split()),
    )


def test_a_weight_is_a_share():
    assert parse_range("T9s:0.10, 22:50%, [25]33[/25] 44:1/3").sum() == pytest.approx(
        0.4 + 3 + 1.5 + 2
    )
    assert parse_range("any").sum() == 1326


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"board": "Ks9h5d"}, "4 cards for a turn or 5 for a river, not 3"),
        ({"board": "Ks9h5dKs"}, "twice: Ks"),
        ({"pot": 0}, "pot must be"),
        ({"stack": 10**9}, "stack must be"),
        ({"target": 0}, "target is a share"),
        ({"target": float("nan")}, "target is a share"),
        ({"bets": "half"}, "bets are shares of the pot .* not 'half'"),
        ({"raises": [-1]}, "raises are shares"),
        ({"bets": [33, 75]}, r"write 33% or 0\.33"),
        ({"raises": "1.5x"}, "from 2x"),
        ({"pot": 12.345}, "two decimals"),
        ({"pot": float("nan")}, "pot must be"),
        ({"ranges": ["AsAh", "AsKh,QQ:1e-8"]}, "too little to solve for"),
        ({"ranges": ["AA,QQ:1e-40", "any"]}, "under 1e-12"),
        ({"ranges": ["QQ+:0.5,KK-JJ", "any"]}, "different weights"),
        ({"ranges": ["KsKh-JsJd", "any"]}, "not part of a range"),
        ({"ranges": ["AA", " "]}, "a range is empty"),
        ({"ranges": ["AA"]}, "two ranges"),
        ({"ranges": ["AAs", "any"]}, "'AAs' is not part of a range"),
        ({"ranges": ["AKs-T8s", "any"]}, "not part of a range"),
        ({"ranges": ["AA:2", "any"]}, "from 0 to 1"),
        ({"ranges": ["any", "KsKd"]}, "second range has no hole"),
        ({"ranges": ["AsAd", "AsKd"]}, "shares a card"),
        ({"raises": [0.01, 0.02, 0.05, 0.1], "bets": [0.01]}, "over 500,000 betting sequences"),
        ({"board": "Ks9h5d2c", "pot": 100, "raises": [0.3, 0.6, 1]}, "sequences|needs .* GB"),
    ],
)
def test_a_spot_that_cannot_be_solved_is_refused_at_once(changes, cause):
    with pytest.raises(sparring.InputError, match=cause):
        sparring.solve(**RIVER | changes)


def test_a_span_keeps_its_suits():
    assert np.array_equal(parse_range("KsKh-JsJh"), parse_range("KsKh,QsQh,JsJh"))
    assert np.array_equal(parse_range("9d8c-7d6c"), parse_range("9d8c,8d7c,7d6c"))


def test_a_raise_may_be_a_multiple_of_the_streets_last_bet():
    spot = {"board": "Ks9h5d2c", "ranges": ["AA", "KQs"], "raises": "2.5x", "target": 1}
    solution = sparring.solve(**RIVER | spot)
    assert solution.at(["r1000"]).actions == ["fold", "call", "r2500", "r19000"]
    assert "r6250" in solution.at(["r1000", "r2500"]).actions
    assert "r6000" in solution.at(["r1000", "call", "7s", "r3000"]).actions


@pytest.mark.parametrize(("pot", "stack"), [(12.5, 93.75), (6, 97)])
def test_amounts_in_big_blinds_give_a_hundredth_of_the_value_in_chips(pot, stack):
    spot = RIVER | {"bets": "33%,50%", "ranges": ["QQ+,86s,QJs", "AK,99"]}
    small = sparring.solve(**spot | {"pot": pot, "stack": stack})
    large = sparring.solve(**spot | {"pot": 100 * pot, "stack": 100 * stack})
    assert 100 * small.value == pytest.approx(large.value)
    assert 100 * small.strategy.values == pytest.approx(large.strategy.values)
    assert small.at([f"r{pot / 2:.2f}"]).pot == 1.5 * pot


def test_the_text_gives_a_hole_its_own_row_if_its_suits_matter():
    spot = "--board=Ks9s5s2c7h", "--pot=100", "--stack=100", "--moves=allin"
    lines = command("solve", *spot, "--ranges", "KQ", "Q4s").stdout.splitlines()
    assert re.fullmatch(r"other Q4s .* 100\.0% +0\.0%", lines[1].strip())
    assert re.fullmatch(r"Qs4s .* 0\.0% +100\.0%", lines[2].strip())


def test_a_tree_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr("sparring.holdem.solver.spot.memory_limit", lambda: 10**8)
    with pytest.raises(sparring.InputError, match=r"needs 0\.\d GB, and the limit here is 0\.1"):
        sparring.solve(**RIVER | {"board": "Ks9h5d2c"})


def test_the_command_the_rpc_and_python_agree(redis, tmp_path):
    moves, shares = ["check", "r1000"], []
    ours = sparring.solve(**RIVER, target=0.01, on_progress=shares.append).to_dict(moves)
    assert shares == sorted(shares)
    assert 0 == shares[0] < shares[-1] < 1
    printed = command("solve", *FLAGS, "--target=0.01", "--moves=x,bet1000", "--json").stdout
    assert json.loads(printed) == ours
    with Service("evaluator", EvaluatorServiceStub, redis, "--folder", tmp_path) as service:
        reply = eventually(
            lambda: service.stub.Solve(SolveRequest(**RIVER, target=0.01, moves=moves))
        )
        wrong = refusal(service.stub.Solve, SolveRequest(**RIVER, moves=["r999"]))
    assert (reply.value, reply.actions) == (ours["value"], ["fold", "call", "r5000", "r19000"])
    assert [hole.probabilities for hole in reply.strategy] == ours["strategy"]["probabilities"]
    assert "choose from check, r1000, r2000, r19000" in str(wrong)


def test_amounts_and_repeated_sizes_are_read_as_players_type_them():
    spot = "solve", "--board", "Ks9h5d2c7s", "--ranges", "QQ+,86s,QJs", "AK,99", "--stack", "19,000"
    found = command_json(*spot, "--pot", "2,000bb", "--bets", 0.5, "--bets", 2)
    assert found["strategy"]["actions"] == ["check", "r1000", "r4000", "r19000"]
    assert "pot must be a number such as" in command(*spot, "--pot", "6,5", status=2).stderr


def test_the_worth_of_the_whole_range_is_the_value_of_the_game():
    spot = "--board", "Ks9h5d2c7s", "--pot", 2000, "--stack", 19000
    printed = command("solve", *spot, "--ranges", "QQ+,86s,QJs", "AK,99").stdout
    worth = re.search(r"all +\S+ +(\S+)", printed)[1]
    assert float(worth) == pytest.approx(float(re.search(r"value (\S+)", printed)[1]), abs=0.06)
