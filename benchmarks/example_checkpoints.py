"""Writes three checkpoints for the scripted server, to try a sweep of examples/bundle on."""

import sys
from pathlib import Path

from benchmarks.toy_checkpoints import answer, call, write_checkpoint

SOLVED = {"step_20": 1, "step_40": 6, "step_60": 8}  # how many of the tasks each one solves


def _write(path: str, content: str) -> str:
    return call("write_file", path=path, content=content)


SOLUTIONS = {  # by a few words of the task's prompt
    "hello": _write("greeting.txt", "hello"),
    "addresses.txt": _write(
        "addresses.txt", "admin@example.com\nhelp@example.com\nsales@example.com\n"
    ),
    "level ERROR": _write("count.txt", "37"),
    "ticket 4417": _write("owner.txt", f"user{4417 * 31 % 997}"),
    "service.ini": _write("service.ini", "[web]\nport = 9090\n\n[database]\nport = 8080\n"),
    "stats.py": _write("stats.py", "from statistics import median\n"),
    "totals.json": _write("totals.json", '{"北京": 150, "上海": 100, "成都": 48}'),
    "inbox/": call("bash", command="mkdir notes && mv inbox/*.txt notes/"),
}


def main(folder: Path) -> None:
    for name, count in SOLVED.items():
        replies = {cue: [reply, answer()] for cue, reply in list(SOLUTIONS.items())[:count]}
        print(write_checkpoint(folder / name, replies | {"": [answer()]}))


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit("usage: python -m benchmarks.example_checkpoints FOLDER")
    main(Path(sys.argv[1]))
