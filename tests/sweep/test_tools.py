import json

import pytest

from sparring.sweep.agent import bash_filter
from tests.sweeps import observe


def test_the_file_tools_write_edit_and_find(tmp_path):
    edits = [{"path": "d/一.txt", "old_text": old, "new_text": "z"} for old in ("b", "none")]
    seen = observe(
        tmp_path,
        ("write_file", {"path": "d/一.txt", "content": "a a\nb 汉\n"}),
        ("edit_file", {"path": "d/一.txt", "old_text": "a", "new_text": "c"}),
        ("edit_file", {"path": "d/一.txt", "old_text": "a", "new_text": "c", "replace_all": True}),
        ("apply_patch", {"changes_json": json.dumps(edits)}),
        ("mkdir", {"path": "e/f"}),
        ("read_file", {"path": "d/一.txt", "limit": None}),
        ("read_file", {"path": "d/一.txt", "limit": 3}),
        ("list_dir", {"recursive": True, "limit": 3}),
        ("grep", {"pattern": r"z\s"}),
        ("find", {"pattern": "**/*.txt"}),
    )
    assert seen[:7] == [
        "Success: file written.",
        "Error: old_text occurs 2 times; give more of it, or set replace_all",
        "Success: applied 2 edit(s).",
        "Error: old_text is not in the file (change #2)",
        "Success: directory exists: e/f.",
        "c c\nz 汉\n",
        "c c\n... truncated after 3 characters",
    ]
    kinds = {"d": "dir", "d/一.txt": "file", "e": "dir"}
    entries = [{"path": path, "type": kind} for path, kind in kinds.items()]
    expected = [
        {"path": ".", "entries": entries, "truncated": True},
        {"matches": [{"path": "d/一.txt", "line": 2, "text": "z 汉"}], "truncated": False},
        {"files": ["d/一.txt"], "truncated": False},
    ]
    assert seen[7:] == [json.dumps(value, indent=2, ensure_ascii=False) for value in expected]


def test_file_tools_refuse_paths_that_leave_even_without_a_sandbox(tmp_path):
    (tmp_path / "secret").write_text("SECRET")
    (tmp_path / "workspace").mkdir()
    (tmp_path / "workspace/up").symlink_to(tmp_path)
    paths = [str(tmp_path / "secret"), "../secret", "up/secret"]
    calls = [(t, {"path": p, "content": "x"}) for t in ("read_file", "write_file") for p in paths]
    searches = [("grep", {"pattern": "S", "glob": glob}) for glob in ("up/*", "../*")]
    seen = observe(tmp_path, *calls, *searches, sandbox={"kind": "off"})
    assert all(text.startswith("Error:") for text in seen[:6])
    assert "SECRET" not in "".join(seen)
    assert (tmp_path / "secret").read_text() == "SECRET"


def test_bash_gives_output_errors_and_status(tmp_path):
    (tmp_path / "workspace").mkdir()
    (tmp_path / "workspace/a.py").write_text("print(null, true)")
    seen = observe(
        tmp_path,
        ("bash", {"command": "echo 汉; cat none"}),
        ("bash", {"script": "true\ntrue"}),
        ("bash", {"path": "a.py"}),
        ("bash", {"command": "python3 << EOF\nprint(6 & 3, '$HOME')\nEOF"}),
        ("bash", {"command": "grep none a.py"}),
        ("bash", {"command": "seq 99999"}),
    )
    missing = "cat: none: No such file or directory"
    assert seen[0] == f"Error: bash exited with code 1\n汉\n\n[stderr]\n{missing}"
    assert seen[1:5] == ["(no output)", "None True", "2 $HOME", "(no output)"]
    assert seen[5][8000:] == "\n...(truncated)"


def test_a_long_observation_keeps_its_two_ends_in_characters(tmp_path):
    (tmp_path / "workspace").mkdir()
    (tmp_path / "workspace/a").write_bytes(("汉" * 5000 + "字" * 5000).encode() + b"\xff")
    (seen,) = observe(tmp_path, ("read_file", {"path": "a", "limit": 20_000}))
    assert seen == "汉" * 4096 + "...(truncated)..." + "字" * 4095 + "\ufffd"


def test_every_malformed_call_costs_one_error(tmp_path):
    calls = [
        ("rm", {}),
        ("mkdir", "a"),
        ("read_file", {}),
        ("read_file", {"path": "\0"}),
        ("write_file", {"path": "a", "content": "\ud800"}),
        ("list_dir", {"limit": "many"}),
        ("grep", {"pattern": "("}),
        ("apply_patch", {"changes_json": "[" * 5000}),
        ("bash", {}),
        ("bash", {"command": "ls", "script": "ls"}),
        ("bash", {"command": "ls\0"}),
        ("bash", {"command": "ls", "timeout": "nan"}),
        ("bash", {"command": "#" * 200_000}),
        ("bash", {"path": "none.sh"}),
        ("bash", {"command": "ls 2>&1"}),
    ]
    *errors, last = observe(tmp_path, *calls, ("mkdir", {"path": "a"}))
    assert [text[:6] for text in errors] == ["Error:"] * len(calls)
    assert last.startswith("Success")


def test_bash_and_its_filter_can_be_turned_off(tmp_path):
    merged = ("bash", {"command": "echo `echo a` >&2 2>&1"})
    assert observe(tmp_path, merged, agent={"bash_filter": False}) == ["[stderr]\na"]
    assert observe(tmp_path, merged, agent={"allow_bash": False}) == [
        "Error: the bash tool is turned off"
    ]


@pytest.mark.parametrize("text", ["a &", "a 2>&1", "`a`", "diff <(a) b", "cat ../a", "cd .."])
def test_the_filter_refuses_what_training_does(text):
    assert bash_filter.shell_violation(text)
    assert not bash_filter.shell_violation("a && b || echo {1..3} wait... $(c) a../b")


@pytest.mark.parametrize("code", ["import shutil", "open('../a')", "open('/a')", "re.compile(a)"])
def test_the_filter_reads_inline_python(code):
    assert bash_filter.python_violation(bash_filter.code_argument(f'python3 -u -c "{code}"'))
    assert not bash_filter.python_violation("print(open('a/b').read(), '...')")
