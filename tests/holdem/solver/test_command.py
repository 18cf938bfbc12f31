"""What `sparring solve` reads and prints."""

import csv
import re

import pytest

from tests.commands import command, command_json
from tests.holdem.solver.spots import FLOP, RIVER, flags


def test_the_text_gives_a_hole_its_own_row_if_its_suits_matter():
    spot = "--board=Ks9s5s2c7h", "--pot=100", "--stack=100", "--moves=allin"
    lines = command("solve", *spot, "--ranges", "KQ", "Q4s").stdout.splitlines()
    assert re.fullmatch(r"Q4s hh dd cc .* 100\.0% +0\.0% .*", lines[1].strip())
    assert re.fullmatch(r"Qs4s .* 0\.0% +100\.0% .*", lines[2].strip())


def test_amounts_and_repeated_sizes_are_read_as_players_type_them():
    spot = "solve", "--board", "Ks9h5d2c7s", "--ranges", "QQ+,86s,QJs", "AK,99", "--stack", "19,000"
    found = command_json(*spot, "--pot", "2,000bb", "--bets", 0.5, "--bets", 2)
    assert found["strategy"]["actions"] == ["check", "r1000", "r4000", "r19000"]
    assert "pot must be a number such as" in command(*spot, "--pot", "6,5", status=2).stderr


def test_the_worth_of_the_whole_range_is_the_value_of_the_game():
    spot = "--board", "Ks9h5d2c7s", "--pot", 2000, "--stack", 19000
    printed = command("solve", *spot, "--ranges", "QQ+,86s,QJs", "AK,99").stdout
    worth = re.search(r"all +\S+ +\S+ +(\S+)", printed)[1]
    assert float(worth) == pytest.approx(float(re.search(r"value (\S+)", printed)[1]), abs=0.06)


def test_a_decision_that_is_far_from_solved_is_pointed_out():
    rough, fine = (command("solve", *flags(RIVER), "--target", t).stdout for t in (1, 0.001))
    assert "only roughly solved" in rough
    assert "only roughly solved" not in fine


def test_the_csv_has_each_hole_and_the_whole_range(tmp_path):
    path = tmp_path / "a.csv"
    at = command_json("solve", *flags(FLOP), "--moves=r600", "--csv", path)["strategy"]
    *rows, whole = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    assert [row["hole"] for row in rows] == at["holes"]
    assert [float(row["equity"]) for row in rows] == at["equities"]
    assert [[float(row[f"{a}_value"]) for a in at["actions"]] for row in rows] == at[
        "action_values"
    ]
    assert [float(whole[action]) for action in at["actions"]] == at["frequencies"]
    assert {row["fold_value"] for row in rows} == {"-600.0"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_range_may_be_in_a_file(encoding, tmp_path):
    (path := tmp_path / "first range.txt").write_text("QQ+\r\n86s,QJs:0.5\r\n", encoding)
    typed, read = (
        command_json("solve", *flags(RIVER), "--ranges", first, "AK,99")
        for first in ("QQ+,86s,QJs:0.5", f"@{path}")
    )
    assert typed["strategy"] == read["strategy"]
    words = "solve", *flags(RIVER), "--ranges", f"@{path}", "AK", "--csv", path
    assert "this command reads it" in command(*words, status=2).stderr
