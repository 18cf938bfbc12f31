"""A Hugging Face checkpoint folder: its config, its digests, and which others it can replace."""

import contextlib
import filecmp
import functools
import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from sparring.errors import InputError
from sparring.llm.adapter import FOLDER, Adapter
from sparring.llm.digests import digest, file_digest, files_digest
from sparring.llm.json_files import read_object
from sparring.llm.tensors import tensors_in
from sparring.storage.files import read_json, write_json

TOKENIZER_FILES = (
    *("tokenizer.json", "tokenizer_config.json", "tokenizer.model", "vocab.json", "merges.txt"),
    *("added_tokens.json", "special_tokens_map.json", "chat_template.jinja"),
)
WEIGHT_FILES = ("*.safetensors", "pytorch_model*.bin")
INCIDENTAL_KEYS = ("_name_or_path", "transformers_version", "use_cache")
EMBEDDINGS = re.compile(r"embed_tokens|word_embeddings|wte")
STEP = re.compile(r"(?:step|checkpoint|ckpt|iter)[._-]?(\d{1,12})", re.IGNORECASE)


@dataclass(frozen=True)
class Checkpoint:
    name: str
    path: Path
    commit: str = ""  # of a Hub repository, which stands for the weights
    known_step: int | None = None
    revision: str = ""  # of a watched step: changes whenever one of its files is written

    @property
    def step(self) -> int | None:
        if self.known_step is not None:
            return self.known_step
        return step_in(self.name, *reversed(self.path.parts[-3:]))

    @functools.cached_property
    def config(self) -> dict[str, object]:
        config = read_object(self.path / "config.json")
        return {key: value for key, value in sorted(config.items()) if key not in INCIDENTAL_KEYS}

    @property
    def text_config(self) -> dict[str, object]:
        inner = self.config.get("text_config")
        return self.config | (inner if isinstance(inner, dict) else {})

    @functools.cached_property
    def adapter(self) -> Adapter | None:
        return Adapter(folder) if os.path.lexists(folder := self.path / FOLDER) else None

    @functools.cached_property
    def tokenizer_digest(self) -> str:
        paths = (self.path / name for name in TOKENIZER_FILES)
        return files_digest(self.path, filter(Path.is_file, paths))

    def weight_files(self) -> list[Path]:
        paths = (path for pattern in WEIGHT_FILES for path in self.path.glob(pattern))
        return sorted(filter(Path.is_file, paths))

    def weights_digest(self, cache: Path) -> str:
        """Of every byte. A file is read again only if its size, times or inode have changed."""
        if self.commit:
            return digest([self.config, self.commit])
        known: dict[str, str] = {}
        with contextlib.suppress(InputError):
            known = read_json(cache, "digests")["digests"]
        files = self.weight_files() + (self.adapter.files() if self.adapter else [])
        stamps = {path: _stamp(path) for path in files}
        if new := [path for path, stamp in stamps.items() if stamp not in known]:
            with ThreadPoolExecutor(8) as pool:
                known |= zip(map(stamps.get, new), pool.map(file_digest, new), strict=True)  # type: ignore[arg-type]
            if cache.parent.is_dir():
                write_json(cache, {"digests": known})
        return digest([self.config, [known[stamp] for stamp in stamps.values()]])

    def has_weights_of(self, other: "Checkpoint") -> bool:
        ours, theirs = self.weight_files(), other.weight_files()
        if len(ours) != len(theirs):
            return False
        pairs = zip(ours, theirs, strict=True)
        return all(a.samefile(b) or filecmp.cmp(a, b, shallow=False) for a, b in pairs)

    def can_replace(self, other: "Checkpoint") -> bool:
        """Whether a server that was started with the other can be given our weights."""
        if self.adapter or "quantization_config" in self.config:
            return False
        return self._unswappable == other._unswappable

    @functools.cached_property
    def _unswappable(self) -> str:
        """A digest of all that a swap would silently leave as it was."""
        generation = self.path / "generation_config.json"
        stops = read_object(generation).get("eos_token_id") if generation.is_file() else None
        tensors = sorted(t for path in self.path.glob("*.safetensors") for t in tensors_in(path))
        # vLLM 0.32 on a CPU keeps the old output layer if that is tied to the embeddings.
        headless = not any("lm_head" in tensor.name for tensor in tensors)
        tied = headless or self.text_config.get("tie_word_embeddings")
        embeddings = [t.digest() for t in tensors if tied and EMBEDDINGS.search(t.name)]
        shapes = [(tensor.name, tensor.shape) for tensor in tensors]
        return digest([self.config, self.tokenizer_digest, stops, shapes, embeddings])


def step_in(*texts: str) -> int | None:
    return next((int(found[1]) for text in texts if (found := STEP.search(text))), None)


def _stamp(path: Path) -> str:
    status = path.stat()
    return digest([status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns])
