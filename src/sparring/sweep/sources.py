"""Where a sweep's settings come from: variables, a verl job's settings, a TOML file, then flags."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

from sparring.config.setting_tables import merged, parsed, read_toml, table_of
from sparring.errors import InputError, quoted
from sparring.llm.settings import SamplingSettings, VllmSettings
from sparring.sweep.settings import SweepSettings

MANUAL = "docs/sweep-reference.md"
VARIABLES = {
    "tasks": "BASE_TASKS",
    "output": "OUTPUT_ROOT",
    "samples": "N_RESP_PER_PROMPT",
    "workers": "AGENT_NUM_WORKERS",
    "batch_size": "PROMPT_BATCH_SIZE",
    "logprobs": "CALCULATE_LOG_PROBS",
    "save_workspace_before": "NANOCLAW_SAVE_WORKSPACE_BEFORE",
    "validate_only": "MODEL_INPUT_VALIDATE_ONLY",
    "resume": "RESUME_SKIP_COMPLETED_MODELS",
    "overwrite": "OVERWRITE_OUTPUT",
    "continue_on_error": "CONTINUE_ON_MODEL_ERROR",
    "budgets.assistant_turns": "MAX_TURNS",
    "budgets.user_turns": "MAX_TURNS",
    "budgets.prompt_tokens": "MAX_PROMPT_LENGTH",
    "budgets.response_tokens": "MAX_RESPONSE_LENGTH",
    "budgets.assistant_tokens": "MAX_ASSISTANT_RESPONSE_LENGTH",
    "budgets.observation_characters": "MAX_TOOL_RESPONSE_LENGTH",
    **{f"sampling.{name}": f"ROLLOUT_{name.upper()}" for name in SamplingSettings.model_fields},
    "agent.tool_config": "TOOL_CONFIG_PATH",
    "agent.allow_bash": "NANOCLAW_ALLOW_BASH",
    "agent.max_steps": "NANOCLAW_MAX_STEPS",
    "vllm.command": "SPARRING_VLLM_COMMAND",
    "vllm.nodes": "INFER_NNODES",
    "vllm.devices": "NPUS_PER_NODE",
    "vllm.tensor_parallel": "INFER_TP",
    "vllm.max_num_batched_tokens": "ROLLOUT_MAX_NUM_BATCHED_TOKENS",
    "vllm.gpu_memory_utilization": "ROLLOUT_GPU_MEMORY_UTILIZATION",
    "vllm.enforce_eager": "ROLLOUT_ENFORCE_EAGER",
    "vllm.release_timeout": "MODEL_RESOURCE_RELEASE_TIMEOUT",
    "vllm.cooldown": "MODEL_SWITCH_COOLDOWN",
    "sandbox.builder_timeout": "NANOCLAW_ENV_BUILDER_TIMEOUT",
    "judge.url": "MOCK_API_BASE",
    "judge.model": "MOCK_MODEL_NAME",
}
# The first that is set. Under torchrun, GROUP_RANK is the node's and RANK is the process's.
RANK_VARIABLES = (
    *("VC_TASK_INDEX", "JOB_COMPLETION_INDEX", "GROUP_RANK"),
    *("NODE_RANK", "RANK", "SLURM_PROCID"),
)
WITHOUT_EFFECT = (
    "ROLLOUT_FREE_CACHE_ENGINE",
    "SETUP_ENVIRONMENT",
    "NANOCLAW_CLEANUP_WORKSPACES",
    "NANOCLAW_KEEP_FAILED_WORKSPACES",
    "NANOCLAW_STRICT_RESULT_DIR",
)
FOR_ANY_TASKS = {"output", "workers", "batch_size", "continue_on_error", "vllm"}

Layer = tuple[str, Mapping[str, Any]]  # settings, and the name of their source


def read_settings(
    variables: Mapping[str, str], file: Path | None, flags: Iterable[Mapping[str, Any]]
) -> SweepSettings:
    """Each source is validated alone, so that an error names it."""
    inherited = _from_variables(variables)
    given: list[Layer] = [(str(file), read_toml(file))] if file else []
    given += [("the options", layer) for layer in flags]
    chosen = _combined(given)
    if chosen.get("data") or chosen.get("job_config"):
        # The old script's variables describe its own loop, and not this job's.
        inherited = [(name, layer) for name, layer in inherited if layer.keys() <= FOR_ANY_TASKS]
        inherited += _from_verl(chosen)
    values = _combined([*inherited, *given])
    if not values.get("models") and not values.get("model_list"):
        values["models"] = _listed_models(variables)
    settings = parsed(SweepSettings, values, "the settings", MANUAL)
    vllm = settings.vllm.model_copy(update={"rank": _rank(settings.vllm, variables)})
    return settings.model_copy(update={"vllm": vllm})


def _combined(layers: Iterable[Layer]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for source, layer in layers:
        parsed(SweepSettings, layer, source, MANUAL)
        if layer.keys() & {"models", "model_list"}:
            values |= {"models": [], "model_list": ""}
        values = merged(values, layer)
    return values


def _from_verl(chosen: Mapping[str, Any]) -> list[Layer]:
    from sparring.sweep.tasks.verl.job_config import VERL_DEFAULTS, read_job_config

    if chosen.get("tasks"):
        raise InputError("give either --tasks, or --data or --job-config")
    layers: list[Layer] = [("verl's defaults", VERL_DEFAULTS)]
    if name := chosen.get("job_config"):
        layers.append((name, read_job_config(Path(name).expanduser(), chosen)))
    return layers


def _rank(settings: VllmSettings, variables: Mapping[str, str]) -> int:
    """-1 on a single node, or if it is not known, which matters only to `eval run`."""
    if settings.nodes == 1:
        return -1
    given = [(name, variables.get(name, "").strip()) for name in RANK_VARIABLES]
    if settings.rank >= 0:
        given.insert(0, ("vllm.rank", str(settings.rank)))
    for name, text in given:
        if text:
            if not re.fullmatch("[0-9]{1,9}", text) or int(text) >= settings.nodes:
                raise InputError(
                    f"{name} should be from 0 to {settings.nodes - 1}, as INFER_NNODES is "
                    f"{settings.nodes}, not {quoted(text)}"
                )
            return int(text)
    return -1


def ignored_variables(variables: Mapping[str, str]) -> list[str]:
    """Those of the old script that are set, and have no effect on a sweep."""
    return [name for name in WITHOUT_EFFECT if name in variables]


def _from_variables(variables: Mapping[str, str]) -> list[Layer]:
    layers: list[Layer] = []
    for key, name in VARIABLES.items():
        text = variables.get(name, "").strip()
        if key == "agent.tool_config":
            text = _from_work_dir(text, variables.get("WORK_DIR", "").strip())
        if text and not (key == "agent.max_steps" and text.lower() in ("none", "null")):
            given = parsed(SweepSettings, table_of(key, text), name, MANUAL, strict=False)
            layers.append((name, given.model_dump(exclude_unset=True)))
    return layers


def _from_work_dir(path: str, work_dir: str) -> str:
    """The old script changes to WORK_DIR before it reads the tool file."""
    if not path or path.startswith("~") or os.path.exists(path):  # noqa: PTH110
        return path
    return str(Path(work_dir, path))


def _lines(text: str) -> list[str]:
    """`$(cat FILE)` brings a file's byte order mark along."""
    return [line.strip() for line in text.removeprefix("\ufeff").splitlines() if line.strip()]


def _listed_models(variables: Mapping[str, str]) -> list[str]:
    for suffix in ("_LIST", ""):
        paths, names = (
            _lines(variables.get(name, ""))
            for name in (f"MODEL_PATH{suffix}", f"MODEL_NAME{suffix}")
        )
        if names and len(names) != len(paths) and (paths or suffix):
            raise InputError(
                f"MODEL_NAME{suffix} has {len(names)} names, "
                f"and MODEL_PATH{suffix} has {len(paths)} paths"
            )
        if paths:
            return [f"{n}|{path}" for n, path in zip_longest(names, paths, fillvalue="")]
    return []
