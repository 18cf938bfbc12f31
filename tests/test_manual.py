"""The manual agrees with the product. Its grpcurl examples are run by the end-to-end tests."""

import re
import shlex
import shutil
import subprocess

import pytest
import typer.main
from typer.testing import CliRunner

from sparring.v1 import evaluator_pb2, inference_pb2, learner_pb2, selfplay_pb2
from sparring_cli.app import app
from tests.builders import blueprint_model
from tests.known import unpacked
from tests.manual import DOCS, shown_commands
from tests.processes import SPARRING, program

PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
SURFACE = (DOCS / "public-surface.md").read_text()


def leaves(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaves(command, (*words, name))
        else:
            yield " ".join((*words, name)), command


COMMANDS = dict(leaves(typer.main.get_command(app)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], path


def test_every_command_that_is_shown_parses():
    shown = [words for page in PAGES for words in shown_commands(page)]
    assert len(shown) > 30
    for words in shown:
        name = next(name for name in COMMANDS if shlex.join(words).startswith(name))
        COMMANDS[name].make_context(name, words[len(name.split()) :])


SMALLER = {"match": "--games 2 --simulations 2", "exploit": "", "export": "", "import": ""}
NOT_HERE = ("pikafish", "domineering", ".xqf", "holdem-botzone", "--llm")


def test_the_commands_that_use_a_run_work_on_stored_ones(tmp_path, monkeypatch):
    program("fairy-stockfish")
    monkeypatch.chdir(tmp_path)
    for name in ("xiangqi", "holdem", "connect_four"):
        unpacked(name, tmp_path / "runs")
    unpacked("kuhn", tmp_path / "runs").rename("runs/leduc")
    (tmp_path / "runs/holdem-blueprint").write_bytes(blueprint_model().encode())
    shutil.copytree("runs/xiangqi/games", "games")
    lines = {shlex.join(words) for page in PAGES for words in shown_commands(page)}
    lines = [line for line in lines if not any(word in line for word in NOT_HERE)]
    lines = [f"{line} {SMALLER[verb]}" for line in lines if (verb := line.split()[0]) in SMALLER]
    assert len(lines) >= 8
    for line in sorted(lines):
        hands = " --hands 1" * line.startswith("exploit runs/holdem")
        done = CliRunner().invoke(app, line + hands, catch_exceptions=False)
        assert (done.exit_code, bool(done.stdout)) == (0, True), line


def printed_and_shown(session, folder):
    lines = session.replace("\\\n", "").splitlines()
    typed = "\n".join(line[2:] for line in lines if line.startswith("$ "))
    script = f'sparring() {{ {shlex.join(SPARRING)} "$@" 2>&1; }}\n{typed}'
    printed = subprocess.check_output(["bash", "-ec", script], cwd=folder, text=True)
    return printed.splitlines(), [line for line in lines if not line.startswith("$ ")]


def test_a_session_that_is_shown_prints_what_it_says(tmp_path):
    (session,) = re.findall(r"```console\n(.*?)```", (DOCS / "xiangqi.md").read_text(), re.DOTALL)
    printed, shown = printed_and_shown(session, tmp_path)
    assert printed == shown


def without_figures(line):
    """Its words, since the last digits of a result may differ from one processor to another."""
    return re.sub(r"[-+]?\d[\d,.]*", "0", line).split()


@pytest.mark.parametrize("page", ["engines.md", "solver.md"])
def test_a_guide_begins_with_commands_and_what_they_print(page, tmp_path):
    text = (DOCS / page).read_text()
    sessions = re.findall(r"```console\n(.*?)```", text, re.DOTALL)
    if page == "engines.md":
        program("fairy-stockfish")
        sessions = sessions[:1]  # the others are long
    for session in sessions:
        printed, shown = printed_and_shown(session, tmp_path)
        words = [without_figures(line) for line in printed]
        assert [
            line for line in shown if "…" not in line and without_figures(line) not in words
        ] == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_public_surface_lists_every_command_and_rpc():
    assert [name for name in COMMANDS if f"`{name}`" not in SURFACE] == []
    for module in (evaluator_pb2, inference_pb2, learner_pb2, selfplay_pb2):
        (service,) = module.DESCRIPTOR.services_by_name.values()
        methods = ", ".join(f"`{method.name}`" for method in service.methods)
        assert f"| `{service.name}` | {methods} |" in SURFACE
