import hashlib
import json

import numpy as np
import pytest

from sparring.algorithms.alphazero.offline_dataset import OfflineDataset
from sparring.errors import InputError
from sparring.games.game import ROW
from sparring.games.registry import load_game
from sparring.runs.folder import RunFolder, find_model
from sparring.xiangqi.records.ccz_arrays import MOVE_TABLE, PLANES
from sparring.xiangqi.records.replay import Replay
from sparring.xiangqi.records.writing import format_pgn
from sparring.xiangqi.rules.encoding import MIRROR, MIRROR_ACTIONS
from sparring.xiangqi.rules.notation import format_move
from sparring_cli.importing import run_import
from tests.builders import TINY_RUN
from tests.commands import command, command_json
from tests.known import DATA, RECORDS
from tests.processes import set_flags
from tests.xiangqi.binary_records import cbl, cbr

SAMPLE = RECORDS.parent / "chinesechesszero_two_games.npz"
COLUMNS = {move: column for column, move in enumerate(MOVE_TABLE.tolist())}


@pytest.fixture
def add(tmp_path, capsys):
    def add(*paths, skip_bad=False, **options):
        run_import(paths, tmp_path / "run", skip_bad, as_json=True, **options)
        return json.loads(capsys.readouterr().out)

    return add


def imported(tmp_path):
    (part,) = RunFolder(tmp_path / "run").imports.parts()
    return part


def data_set(seeds, plies=40):
    """As a sound collector would write it, and what we should see in it."""
    rows, seen = [], []
    for seed in seeds:
        rng, replay, game = np.random.default_rng(seed), Replay(), []
        for ply in range(plies):
            moves = [replay.env.turned(0, action) for action in replay.now.moves.tolist()]
            shares = rng.dirichlet(np.ones(len(moves)))
            game.append((replay.env.setup(0).board, np.array(moves), shares, (-1) ** ply))
            seen.append((replay.now.observations[0], shares))
            replay.take(int(rng.choice(replay.now.moves)))
        rows += [*game, *((b[MIRROR], MIRROR_ACTIONS[m], s, w) for b, m, s, w in game)]
    states, mcts = np.zeros((len(rows), 17, 7, 90), np.float16), np.zeros((len(rows), 2086))
    for row, (board, moves, shares, _) in enumerate(rows):
        states[row, 0], states[row, 8] = PLANES[:, None] == board, PLANES[:, None] == -board
        mcts[row, [COLUMNS[move] for move in moves.tolist()]] = shares
    winners = np.array([row[3] for row in rows], np.float32)
    return {"states": states.reshape(-1, 17, 7, 10, 9), "mcts": mcts, "winners": winners}, seen


def saved(folder, arrays):
    folder.mkdir()
    for name, array in arrays.items():
        np.save(folder / name, array)
    return folder


def habitual_games(count):
    """They take the biggest piece, else move as far forward as they can: a habit to learn."""
    game, rng, texts = load_game("xiangqi"), np.random.default_rng(0), []
    for _ in range(count):
        replay = Replay()
        while len(replay.moves) < 40 and not replay.now.endings[0]:
            moves = replay.now.moves
            keys = 100 * game.gains(replay.now) + moves % 90 + rng.random(len(moves))
            replay.take(int(rng.choice(moves) if len(replay.moves) < 4 else moves[keys.argmax()]))
        texts.append(format_pgn(replay.record({})))
    return "".join(texts)


def test_the_move_table_is_chinesechesszeros():
    text = " ".join(map(format_move, MOVE_TABLE.tolist()))
    assert hashlib.sha256(text.encode()).hexdigest().startswith("b749d198be65587f")


@pytest.mark.parametrize("broken", [False, True], ids=["sound", "one board a game"])
def test_a_data_set_gives_every_rows_position_and_policy(tmp_path, add, broken):
    arrays, seen = data_set([1, 2])
    if broken:
        arrays["states"] = arrays["states"][39::40].repeat(40, axis=0)
    report = add(saved(tmp_path / "set", arrays))
    counts = [report[key] for key in ("games", "samples", "repaired", "mirrored")]
    assert counts == [2, 80, 2 * broken, 2]
    part = imported(tmp_path)
    assert np.array_equal(part["observations"], [observation for observation, _ in seen])
    assert np.allclose(part["policy"], np.concatenate([shares for _, shares in seen]), atol=1e-3)
    assert part["values"].tolist() == [1, -1] * 40
    assert add(tmp_path / "set/mcts.npy")["already_there"] == 2


@pytest.mark.skipif(not SAMPLE.exists(), reason="a clone has no reference data")
def test_the_real_sample_is_repaired_into_two_legal_games(tmp_path, add):
    report, part, real = add(SAMPLE), imported(tmp_path), dict(np.load(SAMPLE))
    assert (report["repaired"], part["sizes"].tolist()) == (2, [320, 456])
    boards = iter(part["observations"])
    for rows in (range(320), range(640, 1096)):
        replay = Replay()
        assert np.array_equal(next(boards), replay.now.observations[0])
        for row in rows:
            legal = {replay.env.turned(0, action) for action in replay.now.moves.tolist()}
            assert legal == set(MOVE_TABLE[real["mcts"][row] > 0].tolist())
            if row != rows[-1]:
                moves = replay.now.moves
                after = replay.env.observe_after(
                    ROW.repeat(len(moves)), moves[:, None], np.ones(len(moves), "i4")
                )
                (action,) = moves[(after.observations == next(boards)).all(axis=1)]
                replay.take(int(action))
        red = real["states"][row, 0].reshape(7, 90)
        assert np.array_equal(PLANES[:, None] == replay.env.setup(0).board, red)


@pytest.mark.parametrize(
    ("name", "place", "value", "cause"),
    [
        ("mcts", 7, 0, "row 7: mcts sums to 0, not 1"),
        ("mcts", (50, 3), np.nan, "row 50: mcts has NaN"),
        ("winners", 9, np.nan, "row 9: winners is nan"),
        ("states", (3, 0, 0, 4, 4), 2, "row 3: states has a number that is not 0 or 1"),
        ("states", (0, 0, 5), 0, "row 0: .* Red has no general"),
        ("mcts", 0, np.eye(2086)[8], "row 0: mcts gives a share to a0a9, which is not legal"),
        ("states", slice(0, 5), None, "row 4: the game found does not reach the stored board"),
        ("winners", None, None, "row 79 is not in winners; the lengths are states 80"),
    ],
)
def test_a_malformed_set_is_refused_with_its_row_and_nothing_is_added(
    tmp_path, add, name, place, value, cause
):
    arrays, _ = data_set([1])
    if place is None:
        arrays[name] = arrays[name][:-1]
    else:
        arrays[name][place] = arrays[name][0] if value is None else value
    (tmp_path / "good.pgn").write_text("h2e2")
    with pytest.raises(InputError, match=cause):
        add(tmp_path / "good.pgn", saved(tmp_path / "set", arrays))
    assert not (tmp_path / "run").exists()


def test_a_game_is_added_once_whatever_its_notation_and_is_valued_by_its_result(tmp_path, add):
    (folder := tmp_path / "games").mkdir()
    (folder / "a.pgn").write_text("1. h2e2 h9g7 0-1")
    (folder / "B.PGN").write_bytes("1. 炮二平五 马8进7 0-1".encode("gbk"))
    assert [add(folder)[key] for key in ("games", "samples", "total_samples")] == [1, 0, 2]
    assert imported(tmp_path)["values"].tolist() == [-1, 1]
    assert len(RunFolder(tmp_path / "run").imports.folders()) == 1
    assert "holds imported" in command("train", "kuhn", "--run", tmp_path / "run", status=2).stderr


def test_every_bad_record_is_named_and_they_can_be_skipped(tmp_path, add):
    (folder := tmp_path / "games").mkdir()
    for name, text in {"a.pgn": "h2e3", "b.pgn": "h2e2", "c.xqf": "x", "d.txt": ""}.items():
        (folder / name).write_text(text)
    with pytest.raises(InputError, match=r"a.pgn, game 1: ply 1.*\n.*c.xqf.*\n.*--skip-bad"):
        add(folder)
    report = add(folder, skip_bad=True)
    assert (report["games"], len(report["skipped"]), report["other_files"]) == (1, 2, 1)


def test_skipping_a_bad_game_keeps_the_rest_of_its_file(tmp_path, add):
    file = DATA / "field/one_bad_game.pgn"
    with pytest.raises(InputError, match=r"game 2: ply 2: e9e7 .*\nnothing was added; --skip-bad"):
        add(file)
    assert not (tmp_path / "run").exists()
    report = add(file, skip_bad=True)
    assert (report["games"], report["left_out"]) == (2, 1)
    assert ["game 2: ply 2" in line for line in report["skipped"]] == [True]
    assert imported(tmp_path)["values"].tolist() == [1, -1, 0, 0]


def test_zeros_from_a_cut_download_cost_only_the_game_that_they_are_in(tmp_path, add):
    games = [
        f'[Event "{n}"]\n1. {move} h9g7 1-0\n' for n, move in enumerate(["h2e2", "b2e2", "c3c4"])
    ]
    games[1] = games[1].replace("h9g7", "h9\0\0\0")
    (file := tmp_path / "cut.pgn").write_text("".join(games) + "\0" * 512)
    assert add(file, skip_bad=True)["games"] == 2


def test_a_damaged_byte_that_hides_the_encoding_is_named_with_the_way_out(tmp_path, add):
    moves = ["\u70ae\u4e8c\u5e73\u4e94", "\u70ae\u516b\u5e73\u4e94"]
    data = "".join(f'[Red "\u8bb8\u94f6\u5ddd"]\n1. {move} 1-0\n' for move in moves).encode()
    (file := tmp_path / "damaged.pgn").write_bytes(data[:7] + data[8:])
    with pytest.raises(InputError, match="if that is wrong, give --encoding"):
        add(file, skip_bad=True)
    assert (
        command_json("import", file, "--run", tmp_path / "r", "--encoding", "UTF-8")["games"] == 2
    )


def test_skipping_every_game_is_an_error(tmp_path, add):
    (tmp_path / "a.pgn").write_text("1. h2e3 1-0\n1. h2e4 1-0")
    with pytest.raises(InputError, match=r"game 1: .*\n.*game 2: .*\nnothing was added$"):
        add(tmp_path / "a.pgn", skip_bad=True)


def test_a_folders_collections_libraries_and_site_files_are_found(tmp_path, add):
    (folder := tmp_path / "games").mkdir()
    (folder / "a.pgns").write_text("1. c3c4 1-0\n1. g3g4 1-0")
    (folder / "b.CBL").write_bytes(cbl([cbr(["b2e2"]), cbr(["b2e3"]), cbr(["b0c2"])]))
    (folder / "c.wxf").write_bytes((DATA / "field/playok_result.wxf").read_bytes())
    (folder / "d.ubb").write_bytes((DATA / "field/ubb.txt").read_bytes())
    report = add(folder, skip_bad=True)
    assert [report[key] for key in ("files", "games", "left_out")] == [4, 6, 1]


def test_a_game_that_reads_two_ways_is_imported_as_chosen_or_with_a_warning(tmp_path, add):
    (file := tmp_path / "a.pgn").write_text('[FEN "3k5/9/9/9/9/9/9/9/R8/R3K4 w"] a1b1')
    assert "legal both ways" in add(file)["warnings"][0]
    assert [add(file, ranks="1-10")[key] for key in ("games", "warnings")] == [1, []]


def test_a_long_games_positions_are_those_of_playing_it_move_by_move(tmp_path, add):
    rng, replay = np.random.default_rng(3), Replay("3akab2/9/4b4/9/9/9/9/2N6/4A4/3AK1B2 b")
    boards, policies = [], []
    for _ in range(300):
        boards.append(replay.now.observations[0])
        policies.append(replay.now.moves == (action := int(rng.choice(replay.now.moves))))
        replay.take(action)
    (tmp_path / "long.pgn").write_text(format_pgn(replay.record({}, "1-0")))
    add(tmp_path / "long.pgn")
    part = imported(tmp_path)
    assert np.array_equal(part["observations"], boards)
    assert np.array_equal(part["policy"], np.concatenate(policies))
    assert part["values"].tolist() == [-1, 1] * 150


def test_imports_alone_raise_held_out_accuracy_and_self_play_then_goes_on(tmp_path, add):
    (tmp_path / "games.pgn").write_text(habitual_games(200))
    add(tmp_path / "games.pgn")
    changes = [*TINY_RUN, "evaluation.share=0", "training.steps_per_version=50"]
    flags = ["--run", run := tmp_path / "run", "--port", 0, "--selfplay", 0, *set_flags(changes)]
    status = command_json("train", "xiangqi", *flags)
    assert (status["samples"], status["metrics"]["imports_learned"]) == (0, 1)

    imports = RunFolder(run).imports
    held = OfflineDataset(
        load_game("xiangqi"), imports.parts(), 200, imports.total("samples")
    ).held_out
    assert len(held.counts) > 200

    def accuracy(model):
        logits = model.predictor().predict("policy_value", held._asdict()).outputs["logits"]
        rows = np.split(np.arange(len(logits)), held.counts.cumsum()[:-1])
        return np.mean([held.policy[row[logits[row].argmax()]] for row in rows], dtype=float)

    before = accuracy(find_model(str(RunFolder(run).checkpoints.paths()[0])))
    after = accuracy(find_model(str(run)))
    print(f"held-out accuracy rose from {before:.1%} to {after:.1%}")
    assert after == pytest.approx(status["metrics"]["held_out_accuracy"], abs=0.01)
    assert after > max(3 * before, 0.4)

    flags = ["--run", run, "--port", 0, "--selfplay", 1, "--samples", 2000]
    resumed = command_json("train", "xiangqi", *flags)
    assert resumed["samples"] >= 2000
    assert "imports_learned" not in resumed["metrics"]
