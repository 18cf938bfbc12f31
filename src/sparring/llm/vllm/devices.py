"""The accelerators: which there are, how they divide into replicas, and their memory in use."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from sparring.errors import InputError
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.settings import VllmSettings
from sparring.llm.vllm.architecture import indivisible_heads

CUDA, ASCEND = "CUDA_VISIBLE_DEVICES", "ASCEND_RT_VISIBLE_DEVICES"
USUAL_TENSOR_PARALLEL = (4, 2, 1)


class Devices:
    """With none found and none asked for, there is one replica, and nothing pins it."""

    def __init__(self, settings: VllmSettings) -> None:
        variables, names, restricted = _found()
        if restricted and settings.devices > len(names):
            raise InputError(
                f"NPUS_PER_NODE asks for {settings.devices} devices, "
                f"and {variables[0]} allows {len(names)}"
            )
        if settings.devices:
            names = names if restricted else [*map(str, range(settings.devices))]
            names = names[: settings.devices]
        self.names = names
        self._variables = variables
        self._asked = settings.tensor_parallel
        if self._asked and len(names) % self._asked:
            raise InputError(
                f"INFER_TP is {self._asked}, which does not divide {len(names)} devices"
            )

    def tensor_parallel(self, checkpoint: Checkpoint) -> int:
        """The devices of one replica, between which the model's heads are split."""
        config, count = checkpoint.text_config, len(self.names) or 1
        if not self._asked:
            sizes = (size for size in USUAL_TENSOR_PARALLEL if count % size == 0)
            return next(size for size in sizes if not indivisible_heads(config, size))
        if heads := indivisible_heads(config, self._asked):
            raise InputError(
                f"{checkpoint.name}: its {heads}, and vLLM cannot split those heads over "
                f"{self._asked} devices; change INFER_TP, or leave it unset"
            )
        return self._asked

    def pins(self, size: int) -> list[Mapping[str, str]]:
        """For each replica of so many devices, the variables that hold it to its own."""
        return [
            dict.fromkeys(self._variables, ",".join(self.names[start : start + size]))
            for start in range(0, len(self.names), size)
        ] or [{}]

    def used_megabytes(self) -> dict[str, int] | None:
        """None where we cannot ask."""
        rows = _ask_nvidia("index,uuid,memory.used")
        used = {
            name: int(row[2])
            for name in self.names
            for row in rows
            if len(row) == 3 and (name == row[0] or row[1].startswith(name)) and row[2].isdigit()
        }
        return used if len(used) == len(self.names) else None


def _found() -> tuple[list[str], list[str], bool]:
    """The variables that pin a device, the devices' names, and whether a variable listed them."""
    for variable in (ASCEND, CUDA):
        if names := os.environ.get(variable, "").replace(",", " ").split():
            return [variable], [name for name in names if name != "-1"], True
    if count := len(list(Path("/dev").glob("davinci[0-9]*"))):
        return [ASCEND], [*map(str, range(count))], False
    if CUDA not in os.environ and (rows := _ask_nvidia("index")):
        return [CUDA], [row[0] for row in rows], False
    return [CUDA, ASCEND], [], False


def _ask_nvidia(columns: str) -> list[list[str]]:
    command = ["nvidia-smi", f"--query-gpu={columns}", "--format=csv,noheader,nounits"]
    try:
        lines = subprocess.run(command, capture_output=True, timeout=60, check=True).stdout.decode()
    except (OSError, subprocess.SubprocessError):
        return []
    return [[cell.strip() for cell in line.split(",")] for line in lines.splitlines()]
