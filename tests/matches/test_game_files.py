"""`--pgn`, `--phh` and `-o` lose nothing that a file held."""

import re
import tomllib

import pokerkit
import pytest

import sparring
from sparring.xiangqi.records.reading import read_records
from tests.builders import tiny_model
from tests.commands import command, command_json
from tests.known import STORED_LATER, unpacked
from tests.processes import contents

MATCH = "match", "greedy", "random"
OWN_GAME = '[Event "全国象棋个人赛"]\r\n[Red "胡荣华"]\r\n\r\n1. 炮二平五 {中炮} 马８进７ *'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-be"])
def test_games_are_added_to_a_pgn_file_but_never_one_that_it_holds(tmp_path, encoding):
    before = ("\ufeff" * (encoding == "utf-16-be") + OWN_GAME).encode(encoding)
    (pgn := tmp_path / "a.pgn").write_bytes(before)
    for games, seed, total in [(2, 0, 3), (2, 0, 3), (4, 0, 5), (2, 1, 7)]:
        command(*MATCH, "--games", games, "--seed", seed, "--pgn", pgn)
        assert pgn.read_bytes().startswith(before)
        assert len(read_records(pgn)) == total
    assert read_records(pgn)[0].tags["Red"] == "胡荣华"


def test_a_game_is_known_again_on_another_day_and_after_an_editor_has_saved_it(tmp_path):
    command(*MATCH, "--games=2", "--pgn", pgn := tmp_path / "a.pgn")
    older = re.sub(r'Date "[\d.]+"', 'Date "2020.01.01"', pgn.read_text())
    pgn.write_bytes(saved := older.strip().replace("\n", "\r\n").encode("utf-8-sig"))
    command(*MATCH, "--games=2", "--pgn", pgn)
    assert pgn.read_bytes() == saved


def test_hands_are_added_to_a_phh_file_with_numbers_of_their_own(tmp_path):
    phh = tmp_path / "a.phhs"
    for games, seed in [(4, 0), (4, 0), (6, 0), (4, 1)]:
        command("match", "equity", "random", "--games", games, "--seed", seed, "--phh", phh)
    assert list(tomllib.loads(phh.read_text())) == [str(number) for number in range(1, 11)]
    hands = pokerkit.HandHistory.loads_all(phh.read_text())
    assert [hand.hand for hand in hands] == list(range(1, 11))


def test_a_tournaments_hands_have_numbers_of_their_own(tmp_path):
    command("tournament", "equity", "random", "always-call", "--games=4", "-o", tmp_path)
    hands = tomllib.loads((tmp_path / "games.phhs").read_text()).values()
    assert [hand["hand"] for hand in hands] == list(range(1, 13))


def test_a_tournaments_games_can_be_rated_from_the_tags_that_ordo_reads(tmp_path):
    found = command_json("tournament", "greedy", "random", "--games=10", "-o", tmp_path)
    tags = r'\[White "(.*)"\]\n\[Black "(.*)"\]\n(?:.*\n)*?\[Result "(.*)"\]'
    games = re.findall(tags, (tmp_path / "games.pgn").read_text())
    for_white = {"1-0": 1, "1/2-1/2": 0.5, "0-1": 0}
    points = [for_white[r] if white == "greedy" else 1 - for_white[r] for white, _, r in games]
    assert (len(games), sum(points) / 10) == (10, found["matches"][0]["score"])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("match greedy random --book book.pgn --pgn book.pgn", "this command reads it"),
        ("match greedy random --book book.pgn --pgn link.pgn", "this command reads it"),
        ("match model.bin random --pgn model.bin", "this command reads it"),
        ("match greedy random --pgn notes.txt", "is not PGN"),
        ("match greedy random --pgn model.bin", "is not PGN"),
        ("match greedy random --pgn xiangqi/games/00000001.pgn", "belongs to the run"),
        ("match greedy random --pgn xiangqi_tournament/games.pgn", "belongs to the tournament"),
        ("match greedy random --pgn new/games.pgn --output new", "--output writes"),
        ("export kuhn.bin --format openspiel -o kuhn.bin", "this command reads it"),
        ("export kuhn.bin --format openspiel -o xiangqi/deep/er/still/file", "belongs to the run"),
        ("record book.pgn -o link.pgn", "this command reads it"),
        ("record book.pgn -o xiangqi_tournament/games.jsonl", "belongs to the tournament"),
    ],
)
def test_no_output_replaces_an_input_or_a_stored_file(words, cause, files):
    before = contents(files)
    assert cause in command(*words.split(), cwd=files, status=2).stderr
    assert contents(files) == before


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    run, kuhn = unpacked("xiangqi", folder), unpacked("kuhn", folder)
    unpacked("xiangqi_tournament", folder, STORED_LATER)
    (run / "deep/er/still").mkdir(parents=True)
    (run / "deep/er/still/file").write_text("{}")
    (run / "evaluator/best.safetensors").rename(folder / "model.bin")
    (kuhn / "evaluator/best.safetensors").rename(folder / "kuhn.bin")
    (folder / "book.pgn").write_text('[Event "x"]\n\n1. h2e2 h9g7 *\n')
    (folder / "link.pgn").symlink_to("book.pgn")
    (folder / "notes.txt").write_text("Buy milk.\n")
    return folder


def test_a_run_is_the_same_player_however_its_path_is_spelled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (run := tmp_path / "a.safetensors").write_bytes(tiny_model().encode())
    for name in (run.name, f"./{run.name}"):
        command("match", name, "random", "--games=2", "--simulations=2", "--pgn=a.pgn")
    assert len(read_records(tmp_path / "a.pgn")) == 2


def test_a_match_that_is_stopped_adds_the_games_that_it_finished(tmp_path):
    def interrupt(share):
        if share > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sparring.match("greedy", "random", games=256, pgn=tmp_path / "a.pgn", on_progress=interrupt)
    assert len(read_records(tmp_path / "a.pgn")) == 128
