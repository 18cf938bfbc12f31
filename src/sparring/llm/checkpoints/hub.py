"""Checkpoints on the Hugging Face Hub, named as `org/repo` or `org/repo@revision`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from sparring.errors import InputError
from sparring.llm.checkpoints.adapter import FOLDER
from sparring.llm.checkpoints.checkpoint import Checkpoint, step_in

HUB_ID = re.compile(r"(\w[\w.-]{0,95}/\w[\w.-]{0,95})(?:@(\w[\w./-]{0,199}))?", re.ASCII)
SMALL_FILES = ["*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken"]
WEIGHTS = ("*.safetensors", "pytorch_model*.bin")  # the first kind that the repository has


@dataclass(frozen=True)
class HubModel:
    name: str
    repo: str
    revision: str | None

    def download(self, *, weights: bool) -> Checkpoint:
        """Into the Hub's own cache, unless it is there."""
        path = self._snapshot(self.revision, SMALL_FILES)
        if weights:
            self._download_weights(path)
        step = step_in(self.name, self.revision or "", self.repo)
        return Checkpoint(self.name, path, commit=path.name, known_step=step)

    def _download_weights(self, snapshot: Path) -> None:
        for pattern in WEIGHTS:
            if any(self._snapshot(snapshot.name, [pattern], ignored="*/*").glob(pattern)):
                break
        if (snapshot / FOLDER).is_dir():
            self._snapshot(snapshot.name, [f"{FOLDER}/*"])

    def _snapshot(
        self, revision: str | None, patterns: list[str], ignored: str | None = None
    ) -> Path:
        from huggingface_hub import snapshot_download

        try:
            return Path(
                snapshot_download(
                    self.repo, revision=revision, allow_patterns=patterns, ignore_patterns=ignored
                )
            )
        except Exception as error:  # the client raises its own errors, httpx's and the system's
            said = " ".join(str(error).split())
            raise InputError(
                f"{self.name}: there is no folder {self.repo}, and the Hugging Face Hub did not "
                f"give that model: {said:.400}"
            ) from None


def hub_id(text: str) -> tuple[str, str | None] | None:
    """The repository and the revision. A folder wins, so `runs/mistyped` is never sent away."""
    found = HUB_ID.fullmatch(text)
    if os.path.lexists(text) or not found:
        return None
    return None if Path(text).parent.is_dir() and not found[2] else (found[1], found[2])
