"""The checkpoints of a sweep: their names, and what they are."""

import contextlib
import functools
import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from sparring.config.text_files import read_text
from sparring.errors import InputError, quoted
from sparring.runs.files import read_json, write_json
from sparring.sweep.adapter import FOLDER, Adapter
from sparring.sweep.bundle import NAME
from sparring.sweep.documents import digest, file_digest, files_digest, read_object
from sparring.sweep.output import RESERVED_NAMES
from sparring.sweep.settings import MAX_MODELS, SweepSettings
from sparring.sweep.tensors import tensors_in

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

    @property
    def step(self) -> int | None:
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
    """The script's lists are bash arrays, whose items people paste with their quotes."""
    inside = re.fullmatch(r"""\s*(?:"([^"]*)"|'([^']*)')\s*""", text)
    return (inside[1] or inside[2] or "" if inside else text).strip()


def _stamp(path: Path) -> str:
    status = path.stat()
    return digest([status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns])
