"""The folder that a verl training job saves into, with a `global_step_N` for each checkpoint."""

import contextlib
import re
import shlex
from pathlib import Path

from sparring.llm.checkpoints.adapter import CONFIG, FOLDER
from sparring.llm.checkpoints.checkpoint import WEIGHT_FILES

STEP_FOLDER = re.compile(r"global_step_([0-9]{1,12})")
TRACKER = "latest_checkpointed_iteration.txt"  # which verl writes after a step's last file
EXPORT = "huggingface"  # verl's own, with weights only if it was asked to save them
LORA_MARKS = (FOLDER, "lora_train_meta.json")  # beside the export; the second from verl 0.8
DEEPEST = 3  # actor/model/huggingface, where Megatron saves from verl 0.9
CLOCK_GRAIN = 2  # seconds, of the coarsest file systems
SHARDS = {
    "FSDP": ("model_world_size_*_rank_*.pt", "*.distcp"),
    "Megatron": ("dist_ckpt/*.distcp", "model/dist_ckpt/*.distcp"),
}


def step_folders(output: Path) -> dict[int, Path]:
    """In the order of training."""
    named = ((STEP_FOLDER.fullmatch(path.name), path) for path in output.glob("global_step_*"))
    return dict(sorted((int(found[1]), path) for found, path in named if found and path.is_dir()))


def last_saved_step(output: Path) -> int | None:
    with contextlib.suppress(OSError, ValueError):
        return int((output / TRACKER).read_bytes())
    return None


def merged_folder(step: Path) -> Path | None:
    """The folder in a step that holds the actor's Hugging Face weights."""
    patterns = ("*/" * depth + "config.json" for depth in range(DEEPEST + 1))
    folders = (path.parent for pattern in patterns for path in step.glob(pattern))
    merged = [
        folder
        for folder in sorted(folders)
        if "critic" not in folder.relative_to(step).parts
        and any(any(folder.glob(pattern)) for pattern in WEIGHT_FILES)
        and not is_raw_lora_export(folder)
    ]
    return min(merged, key=lambda folder: folder.name != EXPORT, default=None)


def is_merge_outdated(step: Path, merged: Path) -> bool:
    """A job that resumes from an earlier step saves this one again, and leaves the old merge."""
    if merged.name == EXPORT:  # verl writes its own export with the shards
        return False
    patterns = (f"actor/{pattern}" for patterns in SHARDS.values() for pattern in patterns)
    shards = [shard for pattern in patterns for shard in step.glob(pattern)]
    own_files = [merged / "config.json", *merged.glob(f"{FOLDER}/*")]
    own_files += [path for pattern in WEIGHT_FILES for path in merged.glob(pattern)]
    merged_at = max(path.lstat().st_mtime for path in own_files)
    return any(shard.lstat().st_mtime > merged_at + CLOCK_GRAIN for shard in shards)


def is_raw_lora_export(folder: Path) -> bool:
    """Under LoRA, verl's own export is not the trained model in a form that vLLM loads."""
    if folder.name != EXPORT or (folder / FOLDER).is_dir():  # the merger has written over it
        return False
    return any((folder.parent / mark).exists() for mark in LORA_MARKS)


def merge_advice(path: Path) -> str:
    """Empty unless this step, its `actor` or its export has yet to be merged."""
    actors = [path, path / "actor"]
    if path.name == EXPORT:
        actors = [path.parent.parent if path.parent.name == "model" else path.parent, *actors]
    for actor in actors:
        adapter = actor / "model" / EXPORT / "adapter" / CONFIG
        if adapter.is_file():
            return (
                f"a LoRA adapter; copy the base model to {actor / 'merged'}, "
                f"and {adapter.parent} into that as {FOLDER}"
            )
        for backend, patterns in SHARDS.items():
            if any(any(actor.glob(pattern)) for pattern in patterns):
                return f"unmerged {backend} shards; merge them with `{_merger(backend, actor)}`"
        if is_raw_lora_export(actor / EXPORT):
            return f"an unmerged LoRA export; merge its shards with `{_merger('FSDP', actor)}`"
    return ""


def _merger(backend: str, actor: Path) -> str:
    words = ["python", "-m", "verl.model_merger", "merge", "--backend", backend.lower()]
    return shlex.join([*words, "--local_dir", str(actor), "--target_dir", str(actor / "merged")])
