import itertools

import numpy as np
import pyspiel
import pytest

import sparring
from sparring.algorithms.trainer import Compute
from sparring.errors import InputError
from sparring.games.hidden import ENDED
from sparring.holdem.blueprint.game import Holdem
from sparring.holdem.blueprint.mccfr.model import BUCKETS, CERTAIN, POLICY_TABLE
from sparring.holdem.cards.deck import parse_cards, visible_cards_of
from sparring.holdem.cards.equity import EXACT, duel_equities, mutual_equities
from sparring.holdem.rules.betting import ACTOR, CALL, FOLD, GOING, STATUS, owed
from sparring.holdem.rules.notation import parse_actions
from sparring.holdem.rules.table import Table
from sparring.runs.folder import RunFolder
from sparring.runs.sources import read_overrides
from sparring.runtime.predictor import predict_rows
from tests.builders import TINY_BLUEPRINT, blueprint_model, holdem_model

SHORT = "holdem.stacks=[500,500]", "holdem.bet_sizes=[0.5]"
# A game of three private ranks and one public coin, which is turned on the flop. It reverses the
# ranks one time in three.
TOY_DEALS = [(*ranks, coin) for ranks in itertools.permutations(range(3), 2) for coin in (0, 1, 0)]


def algorithm_and_trainer(*changes):
    settings = read_overrides("holdem-blueprint", [*TINY_BLUEPRINT, *changes]).fresh()
    algorithm = settings.build_algorithm()
    compute = Compute(settings.services.threads)
    return algorithm, algorithm.trainer(blueprint_model().weights, "cpu", 0, compute)


def toy_chunk(rng, count):
    first, second, coin = rng.choice(TOY_DEALS, count).T
    ranks, streets = np.stack([first, second], axis=1), np.arange(4)
    buckets = ranks[:, :, None] + 3 * coin[:, None, None] * (streets > 0)
    edges = np.sign(first - second)[:, None] * np.where(streets, 1 - 2 * coin[:, None], 1 / 3)
    return {"buckets": buckets.astype(np.uint16), "edges": edges.astype(np.float16)}


def toy_game(game):
    """The same game for OpenSpiel, which pays the outcomes and knows nothing of equities."""
    lines = ['EFG 2 R "toy" { "0" "1" } ""']
    chances = " ".join(f'"{n}" 1/{len(TOY_DEALS)}' for n in range(len(TOY_DEALS)))
    lines.append(f'c "" 1 "" {{ {chances} }} 0')
    infosets = [{}, {}]

    def grow(node, deal):
        state = game.tree.states[[node]]
        seat, street = int(state[0, ACTOR]), int(game.streets[node])
        name = f"{node}/{deal[seat] + 3 * deal[2] * (street > 0)}"
        number = infosets[seat].setdefault(name, len(infosets[seat]) + 1)
        places = np.flatnonzero(game.legal[node])
        names = " ".join(f'"{place}"' for place in places)
        lines.append(f'p "" {seat + 1} {number} "{name}" {{ {names} }} 0')
        for place in places:
            if (child := game.tree.children[node, place]) != ENDED:
                grow(child, deal)
                continue
            end = game.betting.after(state, game.tree.actions[node, [place]])
            won = game.betting.winnings(end, np.array([(deal[0] > deal[1]) != deal[2]]))[0]
            lines.append(f't "" {len(lines)} "" {{ {won} {-won} }}')

    for deal in TOY_DEALS:
        grow(0, deal)
    return pyspiel.load_efg_game("\n".join(lines) + "\n")


def toy_exploitability(algorithm, table):
    game, layout = algorithm.game, algorithm._layout
    spiel, policy = toy_game(game), {}

    def fill(state):
        if not state.is_chance_node() and not state.is_terminal():
            name = state.information_state_string()
            node, bucket = map(int, name.rpartition("-")[2].split("/"))
            first = layout.rows(game.streets[node], bucket) + layout.columns[node]
            shares = table[first : first + layout.counts[node]].astype(float)
            actions = {int(state.action_to_string(a)): a for a in state.legal_actions()}
            ordered = [actions[place] for place in sorted(actions)]
            policy[name] = list(zip(ordered, shares / shares.sum(), strict=True))
        for action in state.legal_actions():
            fill(state.child(action))

    fill(spiel.new_initial_state())
    return pyspiel.exploitability(spiel, policy)


@pytest.mark.parametrize("changes", [["training.pruning=0"], ["services.threads=2"]])
def test_it_solves_a_small_game_by_openspiels_measure(changes):
    algorithm, trainer = algorithm_and_trainer(*SHORT, *changes)
    assert toy_exploitability(algorithm, trainer.weights()[POLICY_TABLE]) > 50
    rng = np.random.default_rng(0)
    for _ in range(400):  # with threads the figure varies from run to run
        trainer.ingest(toy_chunk(rng, 4000))
    assert toy_exploitability(algorithm, trainer.weights()[POLICY_TABLE]) < 1  # a chip


def test_pruning_visits_fewer_decisions():
    visited = []
    for pruning in (0, 2):
        trainer = algorithm_and_trainer(f"training.pruning={pruning}")[1]
        for seed in range(10):
            trainer.ingest(toy_chunk(np.random.default_rng(seed), 500))
        visited.append(trainer.train()["decision_nodes"])
    assert visited[1] < 0.8 * visited[0]


def test_a_restored_trainer_goes_on_to_the_same_tables():
    chunks = [toy_chunk(np.random.default_rng(seed), 100) for seed in range(4)]
    calm, resumed = (algorithm_and_trainer()[1] for _ in range(2))
    for chunk in chunks[:2]:
        calm.ingest(chunk)
    resumed.restore(calm.state(), [])
    for trainer, chunk in itertools.product((calm, resumed), chunks[2:]):
        trainer.ingest(chunk)
    assert calm.train() == resumed.train()
    for name, table in calm.state().arrays.items():
        assert table.any()
        assert np.array_equal(table, resumed.state().arrays[name])


def test_versions_come_as_the_deals_double_and_then_evenly():
    trainer, due = algorithm_and_trainer(*SHORT)[1], []
    for _ in range(16):
        trainer.ingest(toy_chunk(np.random.default_rng(0), 500))
        if trainer.can_train():
            due.append(trainer.train()["traversals"] // 4)
    assert due == [500, 1000, 2000, 4000, 6000, 8000]


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [("buckets", 8, "a bucket is not"), ("edges", np.nan, "an equity"), ("edges", 2, "an equity")],
)
def test_a_bad_chunk_is_refused_before_it_changes_anything(name, value, reason):
    trainer, chunk = algorithm_and_trainer(*SHORT)[1], toy_chunk(np.random.default_rng(0), 5)
    chunk[name].flat[-1] = value
    with pytest.raises(InputError, match=reason):
        trainer.ingest(chunk)
    assert not trainer.can_train()
    assert not trainer.state().arrays["regrets"].any()


@pytest.mark.parametrize(("street", "size"), [(1, 3), (2, 4), (3, 5)])
def test_shared_runouts_give_each_pairs_own_equity(street, size):
    rng = np.random.default_rng(0)
    decks = np.array([rng.permutation(52) for _ in range(5)], np.uint8)
    holes, boards = decks[:, 5:13].reshape(5, 4, 2), decks[:, :5]
    shared = mutual_equities(holes, boards[:, :size], EXACT, rng)
    for one, other in zip(*np.tril_indices(4, -1), strict=True):
        visible = visible_cards_of(holes[:, one], boards, street)
        assert shared[:, one, other] == pytest.approx(
            duel_equities(visible, holes[:, other], EXACT, rng), abs=1e-6
        )


def test_a_deals_buckets_and_edges_belong_to_the_same_seat():
    model = blueprint_model()
    dealer = model.settings.build_algorithm().actor(model.predictor("cpu"), [1], None)
    deals = dealer.step().arrays
    equities = model.weights["centroids.river"][deals["buckets"][:, :, 3], 50]
    agree = np.sign(equities[:, 0] - equities[:, 1]) * deals["edges"][:, 3]
    assert (agree > 0).sum() > 10 * (agree < 0).sum()
    assert np.corrcoef(deals["edges"].T.astype(float))[:, 3].min() > 0.1


def test_each_kind_of_hole_has_its_own_bucket():
    holes = np.array([parse_cards(text) for text in ("AsKs", "KhAh", "AsKd", "2c2d", "3c2d")])
    cards = visible_cards_of(holes, holes[:1, :1], 0)
    buckets = predict_rows(blueprint_model().predictor("cpu"), BUCKETS, cards)["buckets"]
    assert buckets.tolist() == [167, 167, 155, 0, 1]


def test_the_agent_plays_the_table_and_can_search(tmp_path):
    model = blueprint_model()
    (file := tmp_path / "model").write_bytes(model.encode())
    found, layout = sparring.load(file).strategy(), model.settings.build_algorithm()._layout
    aces = layout.blocks(model.weights[POLICY_TABLE])[0][168, : len(found.actions)] / CERTAIN
    played = found.probabilities[found.holes.index("AsAh")]
    assert played[2:] == pytest.approx(aces[2:], abs=0.01)
    spot = {"board": "Ks9h5d2c7s", "moves": ["call", *["check"] * 5, "r777"]}
    assert sparring.load(f"{file}:search=river").strategy(**spot).actions[:2] == ["fold", "call"]


def test_later_raises_keep_the_sizes_nearest_the_pot():
    game = Holdem(Table(raise_choices=[2, 1, 0]))

    def offered(*moves):
        node = 0
        for action in parse_actions(game.betting, moves)[0]:
            node = game.tree.children[node, game.tree.actions[node].tolist().index(action)]
        return game.tree.actions[node, game.legal[node]].tolist()[:-1]

    assert offered() == [FOLD, CALL, 200, 300, 500]
    assert offered("call", "r300") == offered("r300") == [FOLD, CALL, 600, 900]
    assert offered("r300", "r600") == [FOLD, CALL, 1800]
    assert offered("r300", "r600", "r1800") == [FOLD, CALL]
    assert offered("r300", "r600", "call") == [CALL, 1200, 1800, 3000]
    assert (game.tree.states[:, STATUS] == GOING).all()
    assert np.array_equal(game.legal[:, FOLD], owed(game.tree.states) > 0)
    assert len(Holdem(Table()).streets) == 240_096


def test_a_new_run_takes_the_tree_of_a_deep_cfr_model_and_refuses_a_table(tmp_path):
    folder, file = RunFolder(tmp_path / "run"), tmp_path / "model"
    file.write_bytes(holdem_model("holdem.raise_choices=[0]").encode())
    assert folder.plan(read_overrides("holdem"), str(file)).settings.holdem.raise_choices == [0]
    with pytest.raises(InputError, match="with algorithm = deepcfr, not mccfr"):
        folder.plan(read_overrides("holdem-blueprint"), str(file))
    file.write_bytes(blueprint_model().encode())
    with pytest.raises(InputError, match="holds no regrets; resume its run folder"):
        folder.plan(read_overrides("holdem-blueprint"), str(file))
