"""Finds the checkpoints of a verl job."""

from dataclasses import dataclass
from pathlib import Path

from sparring.errors import InputError
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.checkpoints.validation import validate_checkpoint
from sparring.llm.checkpoints.verl_output import (
    is_merge_outdated,
    merge_advice,
    merged_folder,
    step_folders,
)
from sparring.llm.settings import VllmSettings


class OutdatedMergeError(InputError):
    """The merged weights in a step are those of shards that have since been replaced."""


@dataclass(frozen=True)
class TrainingJob:
    name: str  # empty if the user gave none
    path: Path

    def steps(self) -> dict[str, int]:
        """By the name that each has in a sweep."""
        return {self.name_of(step): step for step in step_folders(self.path)}

    def name_of(self, step: int) -> str:
        return f"{self.name or 'global'}_step_{step}"

    def checkpoints(self, settings: VllmSettings) -> tuple[list[Checkpoint], dict[str, str]]:
        """Those that can be served, and why each of the others cannot."""
        found, skipped = [], {}
        for name, step in self.steps().items():
            try:
                found.append(self.checkpoint(name, step, settings))
            except InputError as error:
                skipped[name] = str(error)
        return found, skipped

    def checkpoint(self, name: str, step: int, settings: VllmSettings) -> Checkpoint:
        """Raises `InputError` with the reason why that step cannot be served."""
        folder = step_folders(self.path).get(step, self.path / name)
        if not (merged := merged_folder(folder)):
            advice = merge_advice(folder) or "files that are not Hugging Face weights"
            raise InputError(f"{name}: {folder} has only {advice}")
        if is_merge_outdated(folder, merged):
            raise OutdatedMergeError(
                f"{name}: {folder} was saved again after {merged} was made, and so has "
                f"{merge_advice(folder)}. If it was only copied, touch {merged / 'config.json'}"
            )
        found = Checkpoint(name, merged, known_step=step)
        validate_checkpoint(found, settings)
        return found
