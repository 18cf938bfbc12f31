"""Whether a run suits this machine: its memory, its GPU and the plug-ins installed on it."""

import dataclasses
from collections import Counter

from sparring.algorithms.algorithm import Extensible, Footprint, MemoryNeed
from sparring.config.setting_tables import flattened
from sparring.errors import InputError
from sparring.runs.folder import Run
from sparring.runs.settings import Settings
from sparring.runtime.machine import memory_limit

MB = 2**20
LEARNER_BYTES, PROCESS_BYTES = 300 * MB, 100 * MB  # before any network or game
# Copies of the weights. Training has gradients, two moments and a snapshot to roll back to.
TRAINING_COPIES, SAVING_COPIES = 7, 6
SERVING_COPIES = 10  # in inference, the evaluator and Redis


def check_hardware(run: Run, *, replicas: int | None) -> list[str]:
    """Refuses settings that will not fit or whose plug-ins fail, and returns warnings.

    `replicas` is the selfplay replicas beside all other services, or None for a learner alone.
    """
    warnings = _check_capacity(run, replicas)
    # Second, because the trial builds the network, which may be what does not fit.
    algorithm = run.settings.build_algorithm()
    if isinstance(algorithm, Extensible):
        algorithm.try_plugins()
    return warnings


def _check_capacity(run: Run, replicas: int | None) -> list[str]:
    settings, fallback = run.settings, cpu_fallback(run.settings)
    on_gpu = settings.wants_gpu() and not fallback
    parts = settings.build_algorithm().footprint()
    if on_gpu and parts.replay_is_on_device:
        parts = dataclasses.replace(parts, replay=MemoryNeed(parts.replay.settings, 0))
    needs = _memory_needs(parts, settings.services.lanes, replicas, on_gpu=on_gpu)
    warnings = [fallback] if fallback else []
    total = LEARNER_BYTES + needs.total()
    if total <= (limit := memory_limit()):
        return warnings
    values = flattened(settings.model_dump())
    ((keys, most),) = needs.most_common(1)
    named = ", ".join(f"{key} = {values[key]}" for key in keys)
    problem = (
        f"this run needs about {total / 1e9:,.1f} GB of memory, and the limit here is "
        f"{limit / 1e9:,.1f} GB; {most / 1e9:,.1f} GB of that is for {named}"
    )
    if run.has_learned and run.settings == run.stored:  # what was stored must still open
        return [*warnings, problem]
    replay = parts.replay
    if total - replay.bytes <= limit and set(replay.settings).isdisjoint(settings.lasting_keys()):
        return [*warnings, f"once its replay memory is full, {problem}"]  # it can be lowered then
    raise InputError(f"{problem}. Lower {'one of those' if len(keys) > 1 else 'it'}")


def gpus_for(settings: Settings) -> int:
    """How many the run will use. A device that is named is the only one."""
    if not settings.wants_gpu():
        return 0
    from sparring.networks.devices import gpu_count  # imports torch

    return gpu_count() if ":" not in settings.services.device else 1


def cpu_fallback(settings: Settings) -> str:
    """A warning if the settings would use a GPU and torch has none, or else ""."""
    if not settings.wants_gpu():
        return ""
    from sparring.networks.devices import why_no_cuda  # imports torch

    if not (cause := why_no_cuda()):
        return ""
    return (
        f"the network runs on the CPU, because torch cannot use a GPU: {cause} "
        "(set services.device=cpu if that is what you want)"
    )


def _memory_needs(
    parts: Footprint, lanes: int, replicas: int | None, *, on_gpu: bool
) -> Counter[tuple[str, ...]]:
    """Bytes of main memory, by the settings that decide them."""
    copies = [(parts.weights, SAVING_COPIES), (parts.replay, 1)]
    if not on_gpu:
        copies += [(parts.weights, TRAINING_COPIES), (parts.training, 1)]
    if replicas is not None:
        copies += [(parts.weights, SERVING_COPIES), (_replica(parts, lanes), replicas)]
        if not on_gpu:
            copies += [(parts.inference, 1)]
    needs = Counter[tuple[str, ...]]()
    for need, count in copies:
        needs[need.settings] += count * need.bytes
    return needs


def _replica(parts: Footprint, lanes: int) -> MemoryNeed:
    keys = ("services.replicas", "services.lanes", *parts.lane.settings)
    return MemoryNeed(keys, PROCESS_BYTES + lanes * parts.lane.bytes)
