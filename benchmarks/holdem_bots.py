"""The bots against the real ACPC dealer, and the Botzone zip under a real Python 3.6."""

import json
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.botzone_judge import BotProcess, play_hand
from benchmarks.programs import program
from benchmarks.stack import SPARRING, ServiceStack
from benchmarks.table import Row

MODULE, MINUTES = "benchmarks.holdem_bots", 2
GAME = "holdem.nolimit.2p.reverse_blinds.game"


def at_the_dealer(player: str, hands: int, folder: Path) -> Row:
    """The dealer listens on every interface, so it gets a network namespace of its own."""
    alone = ["unshare", "--user", "--map-root-user", "--net", sys.executable, "-m", MODULE]
    found = json.loads(subprocess.check_output([*alone, player, str(hands), folder]))
    figure = f"{found['warnings']} warnings, {found['chips']:+,} chips in {found['hands']:,} hands"
    met = not found["warnings"] and (found["chips"], found["hands"]) == (found["theirs"], hands)
    what, beside = f"ACPC: {Path(player).name}", f"the dealer counts {found['theirs']:+,}"
    return Row(what, figure, beside, "no warning, and the same chips", met)


def _deal(player: str, hands: str, folder: str) -> None:
    """Against the dealer's own example player, who bets any amount."""
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    home, log = program("ACPC_SERVER"), Path(folder, "dealer.err")
    command = [f"{home}/dealer", f"{folder}/match", f"{home}/{GAME}", hands, "0", "ours", "theirs"]
    with log.open("w") as errors:
        dealer = subprocess.Popen(
            [*command, "-q"], stdout=subprocess.PIPE, stderr=errors, text=True
        )
    assert dealer.stdout
    ours, theirs = dealer.stdout.readline().split()
    example = [f"{home}/example_player", f"{home}/{GAME}", "127.0.0.1", theirs]
    with subprocess.Popen(example):
        bot = [*SPARRING, "bot", "acpc", player, "127.0.0.1", ours, "--json"]
        found = json.loads(subprocess.check_output(bot))
    chips = float(re.findall(r"SCORE:([-.0-9]+)", dealer.communicate()[0])[0])
    warnings = len(re.findall("WARNING|ERROR", log.read_text()))
    print(json.dumps(found | {"theirs": round(chips), "warnings": warnings}))


def on_botzone(run: Path, hands: int) -> Row:
    archive, rng = run.with_suffix(".zip"), random.Random(0)
    export = [*SPARRING, "export", str(run), "--format=botzone", "-o", str(archive)]
    subprocess.run(export, check=True, stdout=subprocess.DEVNULL)
    bot = BotProcess([program("PYTHON_36"), str(archive)], keeps_running=True)
    rivers = sum(play_hand(bot, number, rng) == 3 for number in range(hands))
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{bot.pid}/status").read_text())[0]) / 1024
    bot.close()
    what = f"Botzone: {hands:,} hands, {rivers} of them to the river, with no illegal reply"
    figure = f"at most {max(bot.seconds):.2f} s a turn and {peak:.0f} MB"
    return Row(what, figure, "", "6 s and 256 MB", max(bot.seconds) < 6 and peak < 256)


def rows(folder: Path) -> Iterator[Row]:
    for variable in ("ACPC_SERVER", "PYTHON_36"):
        program(variable)
    for preset in ("holdem-blueprint", "holdem-botzone"):
        with ServiceStack(preset, folder / preset, "--minutes", MINUTES) as stack:
            stack.wait()
    for search, hands in (("none", 10_000), ("river", 300), ("turn", 300)):
        yield at_the_dealer(f"{folder / 'holdem-blueprint'}:search={search}", hands, folder)
    yield on_botzone(folder / "holdem-botzone", 1000)


if __name__ == "__main__":
    _deal(*sys.argv[1:])
