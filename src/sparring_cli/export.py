"""`sparring export`."""

import json
from pathlib import Path

from sparring.errors import InputError, quoted
from sparring.holdem.bots.botzone.archive import MOST_BYTES, bot_archive, searches_the_river
from sparring.matches.exploiting import policy_table
from sparring.matches.seating import run_arena
from sparring.players.registry import model_spec
from sparring.storage.files import write_whole
from sparring.storage.output_file import check_output


def run_export(run: str, form: str, output: Path, as_json: bool, *, force: bool) -> None:
    form = form or ("onnx" if output.suffix.lower() == ".onnx" else "openspiel")
    if form not in ("openspiel", "botzone", "onnx"):
        raise InputError(f"there is no format {quoted(form)}; choose openspiel, botzone or onnx")
    spec = model_spec(run)
    check_output(output, [Path(spec.name)])
    model = spec.model
    facts: dict[str, object]
    if form == "botzone":
        data = bot_archive(spec, any_order=force)
        if len(data) > MOST_BYTES:
            raise InputError(
                f"it has {len(data) / 2**20:.1f} MB, and Botzone takes {MOST_BYTES // 2**20}; "
                "export it with search=river, or train one with fewer buckets"
            )
        write_whole(output, data)
        facts = {"bytes": len(data), "search": "river" if searches_the_river(spec) else "none"}
        said = f"a Botzone bot of {len(data) / 1000:,.0f} kB, with search={facts['search']}"
    elif form == "onnx":
        algorithm = spec.inspectable()
        from sparring.networks.onnx_file import as_onnx  # brings in torch

        module = algorithm.module(model.weights)
        write_whole(output, data := as_onnx(module))
        facts = {"bytes": len(data), "inputs": module.inputs, "outputs": module.outputs}
        said = f"an ONNX model from {', '.join(module.inputs)} to {' and '.join(module.outputs)}"
    else:
        table = policy_table(run_arena(model.settings), spec)
        write_whole(output, json.dumps(table, indent=1).encode())
        facts = {"information_states": len(table)}
        said = f"{len(table):,} information states of {model.settings.game}"
    about = {"game": model.settings.game, "version": model.version}
    print(
        json.dumps({"file": str(output)} | facts | about) if as_json else f"wrote {output}: {said}"
    )
