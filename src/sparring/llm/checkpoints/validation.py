"""Checks that a checkpoint's files are present and complete, from headers and indexes alone."""

import os
import re
import zipfile
from pathlib import Path

from safetensors import SafetensorError, safe_open

from sparring.errors import InputError, quoted
from sparring.llm.checkpoints.adapter import FOLDER, MERGE_HINT, Adapter
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.checkpoints.verl_output import is_raw_lora_export, merge_advice
from sparring.llm.json_files import read_object
from sparring.llm.settings import VllmSettings

VOCABULARIES = ("tokenizer.json", "*.model", "*.tiktoken", "tekken.json", "vocab.txt")
LOADED_WEIGHTS = ("*.safetensors", "*.bin", "*.pt")  # vLLM takes the first kind that it finds
TRAINER_STATE = ("training_args", "optimizer", "scheduler", "scaler")
SHARD = re.compile(r"(.+-)([0-9]{5})(-of-([0-9]{5})\.\w+)")
LFS_POINTER, ZIP = b"version https://git-lfs", b"PK"


def validate_checkpoint(checkpoint: Checkpoint, settings: VllmSettings) -> None:
    try:
        _check_folder(checkpoint)
        if settings.loads_weights:
            _check_adapter(checkpoint, settings)
            # Another load format has other files, or none.
            if "--load-format" not in " ".join([settings.command, *settings.arguments]):
                _check_weights(checkpoint.path)
        _check_vocabulary(checkpoint.path)
    except InputError as error:
        raise InputError(f"{checkpoint.name}: {error}") from None


def _check_folder(checkpoint: Checkpoint) -> None:
    path = checkpoint.path
    try:
        os.fsencode(path).decode()
    except UnicodeDecodeError:
        raise InputError(
            f"{path} has a name that is not UTF-8 (GBK, perhaps), which tokenizers and vLLM "
            "cannot open; rename the folder, or give a link to it that `ln -s` made"
        ) from None
    if not path.is_dir():
        raise InputError(f"there is no folder {path}")
    weights = checkpoint.weight_files()
    if not weights and (unmerged := merge_advice(path)):
        raise InputError(f"{path} has only {unmerged}")
    if not (path / "config.json").is_file():
        hint = (
            f"; it is a LoRA adapter, so name the folder that holds it as {FOLDER}/, "
            f"or {MERGE_HINT}"
        )
        raise InputError(f"{path} has no config.json{hint if Adapter(path).files() else ''}")
    read_object(path / "config.json")
    for index in path.glob("*.index.json"):
        shards = read_object(index).get("weight_map")
        if not weights or not isinstance(shards, dict):
            continue
        for shard in set(map(str, shards.values())):
            if not os.path.isfile(path / shard):  # noqa: PTH113
                raise InputError(f"{path} lacks {quoted(shard)}")


def _check_vocabulary(path: Path) -> None:
    """Without one, transformers makes a tokenizer that drops all text, and does not complain."""
    found = any(file.is_file() for pattern in VOCABULARIES for file in path.glob(pattern))
    if not found and not all((path / name).is_file() for name in ("vocab.json", "merges.txt")):
        raise InputError(f"{path} lacks tokenizer.json; copy it from the base model")


def _check_adapter(checkpoint: Checkpoint, settings: VllmSettings) -> None:
    if Adapter(checkpoint.path).weight_files():
        raise InputError(
            f"{checkpoint.path} holds a LoRA adapter that vLLM would not apply; "
            f"move its files into {FOLDER}/ beside the base weights, or {MERGE_HINT}"
        )
    if is_raw_lora_export(checkpoint.path):
        raise InputError(f"{checkpoint.path} has only {merge_advice(checkpoint.path)}")
    if not (adapter := checkpoint.adapter):
        return
    if settings.endpoints:
        raise InputError(f"{adapter.path} is a LoRA adapter, which a swap leaves out; {MERGE_HINT}")
    adapter.check_servable()
    _check_file(adapter.weight_files()[0])


def _check_weights(path: Path) -> None:
    for pattern in LOADED_WEIGHTS:
        if files := sorted(f for f in path.glob(pattern) if f.stem not in TRAINER_STATE):
            break
    else:
        raise InputError(f"{path} has no weights: no *.safetensors or pytorch_model*.bin")
    index = path / "model.safetensors.index.json"
    if index.exists() and files[0].match("*.safe*"):
        shards = read_object(index).get("weight_map")
        if not isinstance(shards, dict) or not shards:
            raise InputError(f"{index} has no weight_map")
        files = sorted({path / str(shard) for shard in shards.values()})
    else:
        _check_numbering(files)
    for file in files:
        _check_file(file)


def _check_numbering(files: list[Path]) -> None:
    """Without an index, a name such as model-00001-of-00003 still says what else is due."""
    shards = filter(None, (SHARD.fullmatch(file.name) for file in files))
    for before, after, count in {(found[1], found[3], int(found[4])) for found in shards}:
        first = 0 if files[0].with_name(f"{before}00000{after}") in files else 1
        for number in range(first, first + count):
            if (shard := files[0].with_name(f"{before}{number:05}{after}")) not in files:
                raise InputError(f"{shard.parent} lacks {quoted(shard.name)}")


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is not a file, or is a link to one that is gone")
    try:
        with path.open("rb") as file:
            start = file.read(len(LFS_POINTER))
        if start == LFS_POINTER:
            raise InputError(f"{path} is a Git LFS pointer; fetch the weights with `git lfs pull`")
        if not start:
            raise InputError(f"{path} is empty; copy it again")
        if path.suffix != ".safetensors" and start.lstrip().startswith((b"<", bytes(8))):
            raise InputError(f"{path} holds a web page or zeros, not weights; copy it again")
        if path.suffix == ".safetensors":
            safe_open(path, "numpy")  # holds the header against the file's size
        elif start.startswith(ZIP):  # torch's older format has no index to judge by
            zipfile.ZipFile(path).close()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (SafetensorError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is cut short or damaged ({error!s:.200}); copy it again"
        ) from None
