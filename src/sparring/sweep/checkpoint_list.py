"""Reads the names and paths of the checkpoints that a sweep is given."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import TypedDict

from sparring.config.text_files import read_text
from sparring.errors import InputError, quoted
from sparring.llm.checkpoint import Checkpoint
from sparring.sweep.bundle import NAME
from sparring.sweep.output import RESERVED_NAMES
from sparring.sweep.settings import MAX_MODELS, SweepSettings


class ListedModel(TypedDict):
    name: str
    path: str


class ModelListing(TypedDict):
    """What `eval run --validate-only` prints."""

    models: list[ListedModel]


def listing_of(checkpoints: list[Checkpoint]) -> ModelListing:
    return {"models": [{"name": found.name, "path": str(found.path)} for found in checkpoints]}


def listed_checkpoints(settings: SweepSettings) -> list[Checkpoint]:
    items = list(settings.models)
    if settings.model_list:
        text = read_text(Path(settings.model_list).expanduser(), limit_mb=1)
        lines = (line.strip() for line in text.split("\n"))
        items += [line for line in lines if line and not line.startswith("#")]
        if not items:
            raise InputError(f"{settings.model_list} lists no checkpoint")
    if len(items) > MAX_MODELS:
        raise InputError(f"{len(items):,} checkpoints are over the limit of {MAX_MODELS:,}")
    checkpoints = [*map(named_checkpoint, items)]
    for name, count in Counter(checkpoint.name for checkpoint in checkpoints).items():
        if count > 1:
            raise InputError(f"{count} checkpoints are named {name}; give each its own name")
    return checkpoints


def named_checkpoint(item: str) -> Checkpoint:
    """From `name|path`, `name=path` or a path."""
    name, text = _name_and_path(item)
    if not text or "\0" in text or len(text) > 4000:
        raise InputError(f"the checkpoint {quoted(item)} needs a path")
    path = Path(os.path.abspath(os.path.expanduser(text)))  # noqa: PTH100, PTH111
    if not NAME.fullmatch(name := name or path.name) or name in RESERVED_NAMES:
        raise InputError(
            f"a checkpoint cannot be named {quoted(name)}; "
            "give it a name of letters, digits, '.', '_' and '-', as NAME=PATH"
            + ". An endpoint lists that name if it is its --served-model-name"
            * ("/" in name)
        )
    return Checkpoint(name, path)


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
    return (inside[1] or inside[2] or "" if inside else text).strip()
