"""Labels, and the fit to them."""

import dataclasses
import json

import numpy as np
import pytest

import sparring
from sparring.holdem.cards.deck import HOLES, format_cards, parse_cards
from sparring.holdem.cards.range_notation import parse_range
from sparring.holdem.cards.ranges import possible_holes
from sparring.holdem.rules.betting import CALL, Betting
from sparring.holdem.rules.table import Table
from sparring.holdem.solver.showdowns import Showdowns, every_runout
from sparring.holdem.values.equities import RankedRunouts
from sparring.holdem.values.features import HOLE_FEATURES, SPOT_FEATURES, SpotFeatures, Spots
from sparring.holdem.values.fit import ValueFit
from sparring.holdem.values.labels import (
    HOLES_A_SEAT,
    OF_FLOPS,
    Labels,
    checked_labels,
    solved_gains,
    solved_turn,
)
from sparring.holdem.values.names import ERROR, FLOP_VALUES, TURN_VALUES
from sparring.holdem.values.network import ValueNetwork
from sparring.holdem.values.settings import ValueTraining
from sparring.kernels.arrays import prefixed
from sparring.reports.runs import rating_lines
from sparring.runs.folder import RunFolder, find_model
from sparring.training.evaluator.archive import Archive
from sparring.training.evaluator.rating import rate
from tests.builders import search_model
from tests.known import STORED_4, STORED_5, unpacked


def test_a_label_is_the_solved_worth_less_that_of_checking_down():
    betting, board = Betting(Table(stacks=[900, 900])), np.array(parse_cards("Ks9h5d2c"))
    state, texts = betting.begin(1), ("QQ+,AK,A5s,76s,QJs", "JJ-99,AQs,KQs,T9s")
    for action in (300, CALL, CALL, CALL):
        state = betting.after(state, np.array([action]))
    ranges = np.array([[parse_range(text)] for text in texts])
    solver = solved_turn(betting, state, Spots.at(betting, state, board, ranges), 200)
    gains = solved_gains(betting, solver, Showdowns(board, every_runout(board)).edges)
    at = sparring.solve(
        "Ks9h5d2c", pot=600, stack=600, bets=[0.75], raises=[], ranges=texts
    ).strategy
    found = dict(zip(map(format_cards, HOLES[possible_holes(board)]), gains[0], strict=True))
    expected = at.values / 600 - (at.equities - 0.5)
    errors = [found[hole] for hole in at.holes] - expected
    # Equilibria share the range's worth, but differ a little in each hole's.
    assert abs(np.average(errors, weights=at.meetings)) < 0.003
    assert np.abs(errors).mean() < 0.02
    assert np.abs(expected).mean() > 0.05


def made_up(number):
    """A spot whose gains follow from its features. Those that are held out lie higher."""
    rng = np.random.default_rng(number)
    holes = rng.normal(size=(2, HOLES_A_SEAT, HOLE_FEATURES)).astype(np.float16)
    spots = np.zeros((2, SPOT_FEATURES), np.float32)
    spots[:, 0], is_held_out = (1, -1), number % 4 == 0
    gains = 0.2 * np.abs(holes[..., 0]) + 0.1 * spots[:, :1] + 0.05 * is_held_out
    return Labels(holes, spots, gains.astype(np.float16), np.full(2, is_held_out, np.uint8))


def taught(fit, numbers):
    for number in numbers:
        fit.add(made_up(number))
        while fit.owes_steps():
            fit.train()


def test_the_fit_learns_the_gains_and_never_from_those_held_out():
    fit = ValueFit(TURN_VALUES, ValueTraining(), {}, 0)
    taught(fit, range(40))
    metrics = fit.metrics()
    assert metrics["value_error"] == pytest.approx(0.05, abs=0.005)
    assert (metrics["spots"], metrics["check_down_error"] > 0.2) == (40, True)


def test_a_fit_that_is_restored_goes_on_as_if_it_had_never_stopped():
    settings = ValueTraining(window=10, batch_size=32)
    calm, segments = ValueFit(TURN_VALUES, settings, {}, 0), []
    for numbers in (range(7), range(7, 13), range(13, 13), range(13, 19)):
        taught(calm, numbers)
        segment, needed = calm.unsaved_memory()
        segments = [*segments, segment][-needed:]
    assert len(segments) == 3
    restored = ValueFit(TURN_VALUES, settings, calm.weights(), 0)
    restored.restore(calm.state(), segments)
    for fit in (calm, restored):
        taught(fit, range(19, 25))
    assert all(
        np.array_equal(array, restored.weights()[key]) for key, array in calm.weights().items()
    )


@pytest.mark.parametrize("spoilt", [np.nan, np.inf, 1000])
def test_a_label_that_is_no_number_is_refused(spoilt):
    labels = made_up(1)
    labels.gains[1, 5] = spoilt
    with pytest.raises(sparring.InputError, match="too large, or is not a number"):
        checked_labels(labels._asdict())


def test_a_rating_plays_without_search_and_promotes_the_better_values(tmp_path):
    model, archive = search_model(), Archive(tmp_path, "test")

    def version(number, error):
        weights = {**model.weights, f"{TURN_VALUES}.{ERROR}": np.array([error], np.float32)}
        return dataclasses.replace(model, version=number, weights=weights)

    archive.begin(version(1, 0.05))
    ratings = [rate(version(*each), archive, {}, lambda _: None) for each in ((2, 0.03), (3, 0.04))]
    assert [rating.best_version for rating in ratings] == [2, 2]
    assert (ratings[1].matches[-1].a, ratings[1].matches[-1].b) == ("v3", "best (v2)")
    heading, *_, last = rating_lines(ratings[1])
    assert "without search" in heading
    assert "off by 4.00% of the pot" in last


def gains_on_a_known_spot(weights, name, cards):
    board = np.array(parse_cards(cards))
    ranges = np.array([[parse_range(text)] for text in ("QQ+,AK,A5s,76s,QJs", "JJ-99,AQs,KQs,T9s")])
    features = SpotFeatures(RankedRunouts(board), Spots(board, ranges, np.full(1, 2.0), 0))
    return ValueNetwork(weights, name).gains(features.of(1))[0, ::50]


def resumed(run):
    model, store = find_model(str(run)), RunFolder(run).checkpoints
    trainer = model.settings.build_algorithm().trainer(model.weights, "cpu", 0)
    trainer.restore(*store.trainer_state(*store.verified_newest()))
    return trainer


def test_a_run_of_format_4_gives_the_same_gains_and_resumes(tmp_path):
    run = unpacked("search", tmp_path, STORED_4)
    model = find_model(str(run))
    known = json.loads((STORED_4 / "search.json").read_text())
    gains = gains_on_a_known_spot(model.weights, TURN_VALUES, "Ks9s5d8h")
    assert gains == pytest.approx(known["gains"], abs=1e-3)
    assert model.settings.preflop.pace == 0  # it keeps the first street that it had
    trainer = resumed(run)
    assert trainer.metrics()["spots"] == known["spots"]
    trainer.ingest(made_up(1)._asdict())
    assert trainer.metrics()["spots"] == known["spots"] + 1
    trainer.ingest(prefixed(OF_FLOPS, made_up(2)._asdict()))
    assert trainer.metrics()["flop_spots"] == 1


def test_a_run_of_format_5_gives_the_same_gains_and_first_street_when_it_resumes(tmp_path):
    run = unpacked("search", tmp_path, STORED_5)
    stored, trainer = find_model(str(run)).weights, resumed(run)
    known = json.loads((STORED_5 / "search.json").read_text())
    gains = gains_on_a_known_spot(stored, FLOP_VALUES, "Ks9s5d")
    assert gains == pytest.approx(known["gains"], abs=1e-3)
    assert known["metrics"].items() <= trainer.metrics().items()
    assert np.array_equal(trainer.weights()["policy.table"], stored["policy.table"])
