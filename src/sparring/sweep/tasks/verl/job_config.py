"""A verl job's saved settings, as a sweep's. The keys are those of verl 0.9's PPO trainer."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from sparring.config.setting_tables import flattened, merged, table_of
from sparring.errors import InputError, quoted
from sparring.llm.yaml_files import read_yaml

NO_TURN_LIMIT = 10_000
# The budgets of tokens stay Sparring's: verl's 512 would cut most jobs' episodes short.
VERL_DEFAULTS = {
    "sampling": {"temperature": 0.0, "top_p": 1.0, "top_k": -1},
    "agent": {"parser": "hermes"},
    "budgets": {
        "assistant_turns": NO_TURN_LIMIT,
        "user_turns": NO_TURN_LIMIT,
        "observation_characters": 256,
    },
}

ROLLOUT = "actor_rollout_ref.rollout"
TURNS = f"{ROLLOUT}.multi_turn"
AS_THEY_ARE = {
    "samples": f"{ROLLOUT}.val_kwargs.n",
    "sampling.temperature": f"{ROLLOUT}.val_kwargs.temperature",
    "sampling.top_p": f"{ROLLOUT}.val_kwargs.top_p",
    "sampling.top_k": f"{ROLLOUT}.val_kwargs.top_k",
    "budgets.prompt_tokens": f"{ROLLOUT}.prompt_length",
    "budgets.response_tokens": f"{ROLLOUT}.response_length",
    "budgets.assistant_tokens": f"{ROLLOUT}.response_length",
    "budgets.observation_characters": f"{TURNS}.max_tool_response_length",
    "agent.calls_per_turn": f"{TURNS}.max_parallel_calls",
    "verl.truncate_side": f"{TURNS}.tool_response_truncate_side",
    "verl.default_agent": f"{ROLLOUT}.agent.default_agent_loop",
    "verl.prompt_key": "data.prompt_key",
    "verl.source_key": "data.reward_fn_key",
}
# Where the rollout's own is absent, as in a file that a user has cut down.
STAND_INS = {
    f"{ROLLOUT}.prompt_length": "data.max_prompt_length",
    f"{ROLLOUT}.response_length": "data.max_response_length",
}
TURN_LIMITS = {
    "budgets.assistant_turns": f"{TURNS}.max_assistant_turns",
    "budgets.user_turns": f"{TURNS}.max_user_turns",
}
TOOL_FILES = {
    "agent.tool_config": f"{TURNS}.tool_config_path",
    "verl.function_tools": f"{TURNS}.function_tool_path",
}
UNMATCHED = {
    "reward_model.enable": "a reward model",
    "reward.reward_model.enable": "a reward model",
    "reward_model.reward_loop_module_path": "a reward manager of its own",
    "reward.reward_manager.module.path": "a reward manager of its own",
    "data.custom_cls.path": "a dataset class of its own",
    f"{ROLLOUT}.agent.agent_loop_config_path": "an agent loop of its own",
    f"{ROLLOUT}.agent.agent_loop_manager_class": "an agent loop of its own",
    f"{TURNS}.interaction_config_path": "a simulated user",
    f"{ROLLOUT}.ignore_eos": "replies that go on past their end",
}
MANAGERS, FORMATS = ("naive", "dapo"), ("hermes", "qwen3_coder")


class Interpolated:
    """A YAML file in which `${…}` means what it does to verl."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._tree = OmegaConf.create(read_yaml(path))
        except OmegaConfBaseException as error:
            raise InputError(f"{path}: {str(error).splitlines()[0]:.200}") from None

    def get(self, *keys: str) -> Any:
        """The first of them that has a value, or None."""
        for key in keys:
            try:
                value = OmegaConf.select(self._tree, key, throw_on_missing=True)
                if OmegaConf.is_config(value):
                    value = OmegaConf.to_container(value, resolve=True)
            except (OmegaConfBaseException, RecursionError) as error:
                cause = str(error).splitlines()[0]
                raise InputError(f"{self.path}: cannot resolve {key}: {cause:.200}") from None
            if value is not None:
                return value
        return None


def read_job_config(path: Path, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """What the user has `chosen` is not read, so that it can stand in for what cannot be."""
    job, given = Interpolated(path), flattened(chosen)
    if not job.get("data.val_files", "data.max_response_length", f"{ROLLOUT}.name"):
        raise InputError(
            f"{path} does not hold a verl job's settings; "
            "Hydra saves them as outputs/DATE/TIME/.hydra/config.yaml"
        )
    _refuse_unmatched(job)
    folder = Path(given.get("verl.folder") or _working_folder(path)).expanduser()
    found: dict[str, Any] = {"verl.folder": str(folder)}
    for setting, key in AS_THEY_ARE.items():
        if setting not in given:
            found[setting] = job.get(key, STAND_INS.get(key, key))
    for setting, key in TURN_LIMITS.items():
        found[setting] = job.get(key) or NO_TURN_LIMIT
    for setting, key in TOOL_FILES.items():
        if setting not in given and (name := job.get(key)):
            found[setting] = _within(folder, name)
    if any(job.get(key) for key in TOOL_FILES.values()):
        found["agent.parser"] = _one_of(job, FORMATS, f"{TURNS}.format")
    found |= _prompt_settings(job)
    if "data" not in given:
        found["data"] = _validation_files(job, folder)
    if "reward" not in given:
        found |= _reward_settings(job, folder)
    with contextlib.suppress(InputError):  # it may be named for the time at which the job began
        saved = job.get("trainer.default_local_dir")
        if saved and Path(_within(folder, saved)).is_dir():
            found["models"] = [_within(folder, saved)]
    layer: dict[str, Any] = {}
    for setting, value in found.items():
        if value is not None:
            layer = merged(layer, table_of(setting, value))
    return layer


def _refuse_unmatched(job: Interpolated) -> None:
    for key, what in UNMATCHED.items():
        if job.get(key):
            raise InputError(f"{job.path}: the job has {what} ({key}), which a sweep cannot match")
    _one_of(job, MANAGERS, "reward_model.reward_manager", "reward.reward_manager.name")


def _one_of(job: Interpolated, known: tuple[str, ...], *keys: str) -> str:
    value = str(job.get(*keys) or known[0])
    if value not in known:
        raise InputError(
            f"{job.path}: {keys[-1]} is {quoted(value)}, "
            f"and a sweep can match only {' and '.join(known)}"
        )
    return value


def _working_folder(path: Path) -> Path:
    """Where the job was started, if Hydra noted that and the folder is on this machine."""
    notes = path.with_name("hydra.yaml")
    if notes.is_file():
        started_in = Interpolated(notes).get("hydra.runtime.cwd")
        if started_in and Path(str(started_in)).is_dir():
            return Path(str(started_in))
    return Path()


def _within(folder: Path, name: object) -> str:
    return str(folder / Path(str(name)).expanduser())


def _prompt_settings(job: Interpolated) -> dict[str, Any]:
    arguments = job.get("data.apply_chat_template_kwargs") or {}
    template = job.get("actor_rollout_ref.model.custom_chat_template")
    if template and isinstance(arguments, dict):
        arguments = {"chat_template": template} | arguments
    return {
        "verl.template_kwargs": arguments,
        "verl.long_prompts": "skip" if job.get("data.filter_overlong_prompts") else "cut",
    }


def _validation_files(job: Interpolated, folder: Path) -> list[str]:
    if not (files := job.get("data.val_files")):
        raise InputError(f"{job.path} has no data.val_files; name the rows with --data")
    most = job.get("data.val_max_samples")
    if isinstance(most, int) and most > 0:
        raise InputError(
            f"{job.path}: the job validates on {most:,} rows that it draws (data.val_max_samples); "
            "name the rows with --data"
        )
    return [_within(folder, name) for name in (files if isinstance(files, list) else [files])]


def _reward_settings(job: Interpolated, folder: Path) -> dict[str, Any]:
    """As in verl, the older places of these keys win."""
    penalties = ("reward_model", "reward")
    keys = (f"{section}.reward_kwargs.overlong_buffer_cfg.enable" for section in penalties)
    found: dict[str, Any] = {"verl.needs_acc": bool(job.get(*keys))}
    for section in ("custom_reward_function", "reward.custom_reward_function"):
        if name := job.get(f"{section}.path"):
            file = str(name).removeprefix("file://")
            place = file if file.startswith("pkg://") else _within(folder, file)
            found["reward"] = f"{place}:{job.get(f'{section}.name') or 'compute_score'}"
            return found | {"verl.reward_kwargs": job.get(f"{section}.reward_kwargs")}
    for section in ("sandbox_fusion", "reward_model.sandbox_fusion", "reward.sandbox_fusion"):
        if url := job.get(f"{section}.url"):
            memory = job.get(f"{section}.memory_limit_mb") or 1024
            arguments = {"sandbox_fusion_url": url, "memory_limit_mb": memory}
            return found | {"verl.reward_kwargs": arguments, "verl.servers": [url]}
    return found
