"""What to try after `sparring train`."""

import shlex
import shutil
import sys
from pathlib import Path

from sparring.matches.exploiting import exploit_method
from sparring.matches.seating import run_arena
from sparring.players.registry import FAIRY, Engines
from sparring.runs.settings import Settings


def suggestions(
    run: Path, settings: Settings, iterations: float, preset: str, engines: Engines
) -> list[str]:
    on_path = shutil.which("sparring") or not sys.argv[0].endswith("sparring")
    sparring = "sparring" if on_path else shlex.quote(sys.argv[0].removeprefix(f"{Path.cwd()}/"))
    path, arena = shlex.quote(str(run)), run_arena(settings)
    limit = settings.iteration_limit()
    more = f" --set training.iterations={2 * limit}" if limit and iterations >= limit else ""
    steps = {
        "train on": f"{sparring} train {shlex.quote(preset)} --run {path} --minutes 30{more}",
        "look at it": f"{sparring} ui {path}",
        "measure it": f"{sparring} match {path} {arena.usual_opponent()}",
    }
    if arena.game.engine_player:
        steps["use it as an engine"] = f"{sparring} engine {path}"
        if FAIRY in engines:
            steps["measure it"] = f"{sparring} match {path} {FAIRY}:depth=3 --simulations 800"
        else:
            steps["get a stronger opponent"] = f"apt install {FAIRY}"
    if method := exploit_method(settings):
        steps["find its weaknesses"] = f"{sparring} exploit {path}"
    if method == "exact":
        steps["export its policy"] = f"{sparring} export {path} -o policy.json"
    return [f"{purpose + ':':<25}{command}" for purpose, command in steps.items()]
