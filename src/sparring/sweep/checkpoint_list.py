"""Reads the list of models that a sweep is given. Nothing is opened or downloaded yet."""

import csv
import dataclasses
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from sparring.config.text_files import read_text
from sparring.errors import InputError, quoted
from sparring.llm.chat.model import find_llms, names_chat_model, parse_chat_model
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.checkpoints.hub import HubModel, hub_id
from sparring.llm.checkpoints.verl_output import STEP_FOLDER, merged_folder, step_folders
from sparring.sweep.output import RESERVED_NAMES
from sparring.sweep.reference import Reference
from sparring.sweep.settings import MAX_MODELS, SweepSettings
from sparring.sweep.tasks.bundle import NAME
from sparring.sweep.training_job import TrainingJob

MAX_PATH_LENGTH = 4000
SEPARATORS = "|\t,;"  # ours, and a spreadsheet's
NAME_CELL = re.compile(rf'("?)[\w.-]*\1 *(?P<separator>[{SEPARATORS}])')
COMMENT = re.compile(r"(?<=\s)#.*")
HEADINGS = {"name", "label", "model", "checkpoint", "path", "folder", "directory"}
EMPTY_CELLS = re.compile(rf'(?:^"")?(?:[{SEPARATORS}](?:"")?){{1,100}}$')

Listed = Checkpoint | HubModel | Reference | TrainingJob


def listed_checkpoints(settings: SweepSettings) -> list[Listed]:
    items = list(settings.models)
    if settings.model_list:
        items += _file_items(Path(settings.model_list).expanduser())
        if not items:
            raise InputError(f"{settings.model_list} lists no checkpoint")
    _check_count(len(items))
    listed = [_listed(item, settings) for item in items]
    counts = Counter(model.name for model in listed)
    listed = [_named_by_step(model) if counts[model.name] > 1 else model for model in listed]
    names = names_of(listed)
    _check_count(len(names))
    prefixes = [f"{job.name or 'global'}_step_N" for job in listed if isinstance(job, TrainingJob)]
    for name, count in Counter([*prefixes, *names]).items():
        if count > 1:
            raise InputError(f"{count} checkpoints are named {name}; give each its own name")
    return listed


def names_of(listed: Iterable[Listed]) -> list[str]:
    return [
        name
        for model in listed
        for name in (model.steps() if isinstance(model, TrainingJob) else [model.name])
    ]


def _file_items(path: Path) -> list[str]:
    items: list[str] = []
    for number, line in enumerate(read_text(path, limit_mb=1).split("\n"), start=1):
        row = EMPTY_CELLS.sub("", _without_comment(line.strip())).strip()
        if not row or row.lstrip('"').startswith("#"):
            continue
        cells = _cells(row)
        if len(cells) > 2:
            raise InputError(
                f"{path}, line {number} has {len(cells)} columns; give a name and a path"
            )
        titles = [cell.lower() for cell in cells]
        is_heading = not items and set(titles) <= HEADINGS and not _is_folder(cells[-1])
        if is_heading and titles[1:] == ["name"]:
            raise InputError(f"{path}, line {number}: put the names' column before the paths'")
        if not is_heading:
            items.append("|".join(cells))
    return items


def _without_comment(line: str) -> str:
    """One follows a space, unless the line as it stands ends in a folder's name."""
    is_path = any(_is_folder(cell) for cell in _cells(line)[-1:])
    return line if is_path else COMMENT.sub("", line)


def _cells(row: str) -> list[str]:
    """What follows the name tells the separator, since a path may hold the others."""
    named = NAME_CELL.match(row)
    if not named or len(row) > MAX_PATH_LENGTH or _is_folder(row):
        return [row]
    cells = next(csv.reader([row], delimiter=named["separator"], skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _check_count(count: int) -> None:
    if count > MAX_MODELS:
        raise InputError(f"{count:,} checkpoints are over the limit of {MAX_MODELS:,}")


def _listed(item: str, settings: SweepSettings) -> Listed:
    """From `name|source`, `name=source` or a source."""
    is_unnamed_spec = names_chat_model(item) and not os.path.lexists(item)
    name, text = ("", item) if is_unnamed_spec else _name_and_path(item)
    if not text or "\0" in text or len(text) > MAX_PATH_LENGTH:
        raise InputError(f"the checkpoint {quoted(item)} needs a path")
    if names_chat_model(text) and not os.path.lexists(text):
        chat = parse_chat_model(text, find_llms(settings.llms))
        return Reference(_checked_name(name or _default_name(chat.id)), chat)
    if found := hub_id(text):
        return HubModel(_checked_name(name or _default_name(text)), *found)
    path = Path(os.path.abspath(os.path.expanduser(text)))  # noqa: PTH100, PTH111
    if _is_folder(str(path)) and not os.path.lexists(path / "config.json"):
        if STEP_FOLDER.fullmatch(path.name):
            return Checkpoint(_checked_name(name or path.name), merged_folder(path) or path)
        has_steps = bool(step_folders(path))
        inner = None if has_steps else min(path.glob("*/global_step_*"), default=None)
        if inner:
            raise InputError(f"{path} holds training jobs; name one, such as {inner.parent}")
        if settings.watch or has_steps:
            return TrainingJob(_checked_name(name) if name else "", path)
    return Checkpoint(_checked_name(name or path.name), path)


def _default_name(model_id: str) -> str:
    """`org/repo@v2` gives `repo-v2`."""
    return re.sub("[^A-Za-z0-9._-]", "-", model_id.split("/", 1)[-1])


def _checked_name(name: str) -> str:
    if not NAME.fullmatch(name) or name in RESERVED_NAMES:
        way_out = "give it a name of letters, digits, '.', '_' and '-', as NAME=PATH"
        if "/" in name:
            way_out += ". An endpoint lists that name if it is its --served-model-name"
        raise InputError(f"a checkpoint cannot be named {quoted(name)}; {way_out}")
    return name


def _named_by_step(model: Listed) -> Listed:
    """For `global_step_N/actor/huggingface`, whose own name is the same at every step."""
    if isinstance(model, Checkpoint) and model.name == model.path.name:
        for part in filter(STEP_FOLDER.fullmatch, reversed(model.path.parts)):
            return dataclasses.replace(model, name=part)
    return model


def _name_and_path(item: str) -> tuple[str, str]:
    item = _unquoted(item)
    name, divider, path = map(_unquoted, item.partition("|" if "|" in item else "="))
    if divider == "=" and "/" in name:
        # `org/name=/models/a` is meant as a name and a path, and `runs/lr=0.1/step_5` as a path.
        two_parts = path.startswith(("/", "~", "./", "../")) or _is_folder(path)
        divider = divider if two_parts and not _is_folder(item) else ""
    return (name, path) if divider else ("", item)


def _is_folder(text: str) -> bool:
    return os.path.isdir(os.path.expanduser(text))  # noqa: PTH111, PTH112


def _unquoted(text: str) -> str:
    """The old script's lists are bash arrays, whose items people paste with their quotes."""
    inside = re.fullmatch(r"""\s*(?:"([^"]*)"|'([^']*)')\s*""", text)
    if inside:
        text = inside[1] or inside[2] or ""
    return text.strip()
