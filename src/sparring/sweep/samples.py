"""One sample's folder: how it is written, and how it is found on disk."""

import contextlib
import enum
import json
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from sparring.errors import InputError
from sparring.llm.json_files import encoded
from sparring.storage.files import read_json
from sparring.storage.upgrade import FORMAT, Kind, upgrade
from sparring.sweep.output import rename_first
from sparring.sweep.sample_format import Fingerprint, Metadata, Score

WORKSPACE, WORKSPACE_BEFORE = "workspace_after", "workspace_before"
METADATA, HISTORY = "nanoclaw_metadata.json", "conversation_history.json"
TRAJECTORY, EVENTS, SCORE = "trajectory.json", "tool_events.jsonl", "sparring_score.json"
READY, SETUP_FAILED = "ready", "setup_failed"
NOT_SCORED = "not_scored"
REMEMBERED_ENTRIES = 50
CHECKPOINT_PARTS = {"weights", "tokenizer"}  # of a fingerprint


class SampleState(enum.StrEnum):
    COMPLETE = "complete"
    SETUP_FAILED = "setup_failed"
    MISSING = "missing"
    DAMAGED = "damaged"
    OUTDATED = "outdated"


@dataclass(frozen=True)
class Sample:
    state: SampleState
    why: str = ""
    fingerprint: Fingerprint | None = None  # legacy samples have none
    # An EpisodeSummary; for a legacy sample, its stop reason and whatever numbers it recorded.
    summary: Mapping[str, Any] = field(default_factory=dict)

    def differs_in(self, wanted: Mapping[str, str]) -> list[str]:
        had = self.fingerprint if self.state == SampleState.COMPLETE else None
        return [part for part, value in wanted.items() if had and had.get(part) != value]

    def is_of_other_checkpoint(self, wanted: Mapping[str, str]) -> bool:
        return not CHECKPOINT_PARTS.isdisjoint(self.differs_in(wanted))

    def against(self, wanted: Mapping[str, str]) -> "Sample":
        """Outdated, if these parts of its fingerprint are not as they should be."""
        parts = self.differs_in(wanted)
        return (
            Sample(SampleState.OUTDATED, f"made with other {', '.join(parts)}") if parts else self
        )


def publish(
    staged: Path, target: Path, metadata: Metadata, files: Mapping[str, bytes], *, shared: bool
) -> bool:
    """Whatever stood at the target is moved to beside the staged folder. But in a folder that is
    `shared` by nodes, a sample that another has just recorded stays, and the answer is False."""
    entries = sorted(os.listdir(staged / WORKSPACE)) if (staged / WORKSPACE).is_dir() else []  # noqa: PTH208
    integrity = {
        "format": FORMAT,
        "checksums": {name: zlib.crc32(data) for name, data in files.items()},
        "workspace_entries": entries[:REMEMBERED_ENTRIES],
    }
    for name, data in {**files, METADATA: encoded({**metadata, **integrity}, indent=2)}.items():
        with (staged / name).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    target.parent.mkdir(parents=True, exist_ok=True)
    if os.path.lexists(target):
        if shared and is_recorded(target, metadata["fingerprint"]):
            return False
        with contextlib.suppress(FileNotFoundError):
            target.rename(staged.with_name("replaced"))
    return rename_first(staged, target)


def is_recorded(folder: Path, fingerprint: Fingerprint) -> bool:
    return inspect(folder).against(fingerprint).state == SampleState.COMPLETE


def inspect(folder: Path) -> Sample:
    if not os.path.lexists(folder):
        return Sample(SampleState.MISSING)
    try:
        metadata = _object(folder / METADATA)
        if ours := "fingerprint" in metadata:
            metadata = upgrade(Kind.OTHER, metadata, folder / METADATA)
        fingerprint = dict(metadata["fingerprint"]) if ours else None
        if metadata.get("status") == SETUP_FAILED:
            return Sample(SampleState.SETUP_FAILED, str(metadata.get("setup_error")), fingerprint)
        if metadata.get("status") != READY:
            raise ValueError(f"its status is {metadata.get('status')!r:.40}")
        is_of_row = "data_file" in metadata
        if not is_of_row and not (folder / WORKSPACE).is_dir():
            raise ValueError(f"it has no {WORKSPACE}")
        summary = _verified_summary(folder, metadata) if ours else _legacy_summary(folder)
    except OSError as error:
        return Sample(SampleState.DAMAGED, f"{Path(error.filename or '').name}: {error.strerror}")
    except (KeyError, TypeError, AttributeError):
        return Sample(SampleState.DAMAGED, f"{METADATA} was altered")
    except ValueError as error:
        return Sample(SampleState.DAMAGED, str(error))
    return Sample(SampleState.COMPLETE, "", fingerprint, summary)


def outcome(folder: Path, fingerprint: Mapping[str, str]) -> tuple[Sample, Score]:
    """The sample, and its score or why it has none."""
    sample = inspect(folder).against(fingerprint)
    if sample.state != SampleState.COMPLETE:
        return sample, Score(score=None, cause=str(sample.state), detail=sample.why)
    return sample, stored_score(folder / SCORE) or Score(score=None, cause=NOT_SCORED)


def stored_score(path: Path) -> Score | None:
    try:
        return cast(Score, read_json(path, "score", "cause", "verifier", kind=Kind.SCORE))
    except InputError:
        return None


def _verified_summary(folder: Path, metadata: Mapping[str, Any]) -> Mapping[str, Any]:
    for name in (HISTORY, TRAJECTORY, EVENTS):
        if zlib.crc32((folder / name).read_bytes()) != metadata["checksums"][name]:
            raise ValueError(f"{name} is not as it was written")
    entries = metadata["workspace_entries"]
    if entries and (lost := set(entries) - set(os.listdir(folder / WORKSPACE))):  # noqa: PTH208
        raise ValueError(f"{WORKSPACE} has lost {min(lost)!r:.60}")
    return dict(metadata["summary"])


def _legacy_summary(folder: Path) -> Mapping[str, Any]:
    _object(folder / TRAJECTORY)
    history = _object(folder / HISTORY)
    return {key: value for key, value in history.items() if isinstance(value, int | float)} | {
        "termination_reason": str(history.get("termination_reason"))
    }


def _object(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise ValueError(f"{path.name} is not a JSON object")
    return value
