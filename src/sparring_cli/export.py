"""`sparring export`."""

import json
from pathlib import Path

from sparring.errors import InputError, quoted
from sparring.evaluation.match import policy_table, run_arena
from sparring.players.registry import model_spec
from sparring.runs.files import check_output, write_whole


def run_export(run: str, form: str, output: Path, as_json: bool) -> None:
    if form != "openspiel":
        raise InputError(f"there is no format {quoted(form)}; the only one is openspiel")
    check_output(output)
    model = (spec := model_spec(run)).model
    table = policy_table(run_arena(model.settings), spec)
    write_whole(output, json.dumps(table, indent=1).encode())
    if as_json:
        about = {"game": model.settings.game, "version": model.version}
        print(json.dumps({"file": str(output), "information_states": len(table)} | about))
    else:
        print(f"wrote {output}: {len(table):,} information states of {model.settings.game}")
