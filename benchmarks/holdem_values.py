"""`holdem-search`: its values after 10, 30 and 90 minutes, and its play after 30."""

import itertools
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import holdem_preflop, release
from benchmarks.holdem_search import decision_times
from benchmarks.stack import sparring_json, trained
from benchmarks.table import Row
from sparring.games.player import MatchKind
from sparring.holdem.cards.deck import FLOP, RIVER, TURN
from sparring.holdem.cards.ranges import facing, possible_holes
from sparring.holdem.player import StrategyPlayer
from sparring.holdem.reached_spots import sample_spot
from sparring.holdem.rules.betting import CALL, FOLD
from sparring.holdem.values.features import Features
from sparring.holdem.values.labels import OF_FLOPS, Labels
from sparring.holdem.values.names import FLOP_VALUES, TURN_VALUES
from sparring.holdem.values.network import ValueNetwork
from sparring.kernels.arrays import Array, concatenate
from sparring.matches.config import PlayConfig
from sparring.matches.folder import FolderStore
from sparring.matches.match import Match
from sparring.matches.seating import run_arena
from sparring.players.registry import model_spec
from sparring.players.seat import Seat
from sparring.ratings.intervals import standard_error, student_interval
from sparring.reports.figures import mbb_text, share_text
from sparring.runs.folder import RunFolder, find_model

MARKS, PLAYED, BLUEPRINT_MINUTES = (10, 30, 90), 30, 10
LBR_HANDS, MATCH_HANDS, SMALL_BET_FLOPS = 300, 2000, 24
SECONDS = {FLOP: 3, TURN: 1.5, RIVER: 0.3}
ROWS_A_BLOCK = 16  # spots of one flop are adjacent, and their errors go together


def _mean_share(shares: Array) -> str:
    mean = float(shares.mean())
    return share_text(mean, student_interval(mean, standard_error(shares), len(shares) - 1))


def _held_out(run: Path, prefix: str) -> Labels:
    store = RunFolder(run).checkpoints
    newest = store.verified_newest()
    assert newest
    _, segments = store.trainer_state(*newest)
    names = [prefix + name for name in Labels._fields]
    labels = concatenate([Labels(*map(s.__getitem__, names)) for s in segments if names[0] in s])
    return labels.take(np.flatnonzero(labels.is_held_out))


def value_errors(run: Path, models: Mapping[int, Path]) -> Iterator[Row]:
    """Every model on all the spots that the whole run held out."""
    for street, name, prefix in (("turn", TURN_VALUES, ""), ("flop", FLOP_VALUES, OF_FLOPS)):
        labels, errors = _held_out(run, prefix), {}
        blocks = np.array_split(np.arange(len(labels.gains)), len(labels.gains) // ROWS_A_BLOCK)
        beside = f"checking down: {np.abs(labels.gains).mean(dtype=float):.1%}"
        for minutes, model in models.items():
            network = ValueNetwork(find_model(str(model)).weights, name)
            missed = np.abs(network.gains(Features(labels.holes, labels.spots)) - labels.gains)
            errors[minutes] = found = np.array([missed[block].mean() for block in blocks])
            what = f"The {street}'s values after {minutes} minutes, on {len(missed) // 2} spots"
            target = "3%" if (street, minutes) == ("turn", PLAYED) else ""
            yield Row(what, _mean_share(found), beside, target, found.mean() <= 0.03)
        for earlier, later in itertools.pairwise(errors):
            fall, target = errors[earlier] - errors[later], "above 0" if street == "turn" else ""
            what = f"Their error's fall from {earlier} to {later} minutes"
            yield Row(what, _mean_share(fall), "", target, fall.mean() > 0)


def on_the_flop(model: Path, blueprint: Path) -> Iterator[Row]:
    """The responder has two of each player's own sizes."""
    with ThreadPoolExecutor(2) as cores:
        ours, theirs = cores.map(
            lambda words: sparring_json("exploit", *words, "--method", "flop"),
            [(model,), (blueprint, "--bets", "0.5,1")],
        )
    most, least = ours["flop_exploitability"], theirs["flop_lower_bound"]
    beside = f"the blueprint: at least {share_text(least, theirs['lower_bound_interval'])}"
    figure, met = f"at most {share_text(most, ours['interval'])}", most < min(0.03, least / 2)
    yield Row("What its flop strategy gives away", figure, beside, "under 3%, and half", met)


def against_lbr(model: Path) -> Row:
    flags = "--from-street", "flop", "--bets", "0.1,1", "--hands", LBR_HANDS
    found = sparring_json("exploit", model, *flags)
    won, what = found["lbr_mbb_per_hand"], "mbb/hand to local best response from the flop"
    return Row(what, mbb_text(won, found["interval"]), "", "under 0", won < 0)


def against_release(model: Path, source: Path, blueprint: Path, output: Path) -> Row:
    ours, label = model_spec(str(model)), f"{release.COMMIT}:search=turn"
    theirs = release.ReleasedSpec(label, f"{blueprint}:search=turn", {}, source)
    arena, config = run_arena(ours.model.settings), PlayConfig(games=MATCH_HANDS)
    found = Match(arena, [ours, theirs], config, FolderStore(output)).play(lambda _: None)
    figure, what = mbb_text(found.mbb_per_hand, found.interval), f"mbb/hand from {label}, by AIVAT"
    return Row(what, figure, "", "above 0", found.mbb_per_hand > 0)


def folds_to_a_tenth(spec: str) -> Array:
    """On flops whose pot allows so small a bet. In half of them it comes after a check."""
    model = model_spec(spec)
    player = model.start(Seat(model.model.settings.game_entry(), MatchKind.HOLDEM))
    assert isinstance(player, StrategyPlayer)
    betting, rng, shares = player.betting, np.random.default_rng(0), list[float]()
    while len(shares) < SMALL_BET_FLOPS:
        state, board, ranges = sample_spot(betting, player.strategy, FLOP, rng, pots_behind=1)
        stake, checks = int(betting.stakes(state)[0]), len(shares) % 2
        if stake // 5 < betting.table.big_blind:
            continue
        tracked, bettor = ranges[1 - checks], ranges[checks]
        if checks:
            tracked = tracked.choices(state)[CALL].after(state, CALL)
            state = betting.after(state, np.array([CALL]))
        tracked = tracked.after(state, stake + stake // 5)
        parts = tracked.choices(betting.after(state, np.array([stake + stake // 5])))
        possible = possible_holes(board[:3])
        met = possible * facing(bettor.weights() * possible)
        folded = parts[FOLD].weights() @ met if FOLD in parts else 0
        shares.append(folded / (tracked.weights() @ met))
    return np.array(shares)


def small_bets(model: Path, blueprint: Path) -> Row:
    ours, theirs = (folds_to_a_tenth(str(each)) for each in (model, blueprint))
    what = f"Its folds to a flop bet of a tenth of the pot, on {len(ours)} flops"
    beside = f"the blueprint: {_mean_share(theirs)}"
    return Row(what, _mean_share(ours), beside, "under 15%", ours.mean() < 0.15)


def rows(folder: Path) -> Iterator[Row]:
    source, blueprint = folder / "release", folder / "blueprint"
    release.trained_blueprint(source, blueprint, BLUEPRINT_MINUTES)
    models = trained("holdem-search", folder / "search", MARKS)
    model = models[PLAYED]
    yield from value_errors(folder / "search", models)
    yield from decision_times(f"{model}:search=flop", str(blueprint), SECONDS)
    yield from holdem_preflop.against_blueprint(model, blueprint)
    yield small_bets(model, blueprint)
    yield from on_the_flop(model, blueprint)
    yield against_lbr(model)
    yield against_release(model, source, blueprint, folder / "match")
