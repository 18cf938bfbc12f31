"""Reads the tasks that the settings name."""

import sys
from collections.abc import Sequence
from typing import Any

from sparring.errors import InputError
from sparring.sweep.output import OutputFolder
from sparring.sweep.sandbox.policy import SandboxPolicy
from sparring.sweep.settings import SweepSettings
from sparring.sweep.tasks.bundle import read_bundle
from sparring.sweep.tasks.bundle_source import BundleSource
from sparring.sweep.tasks.source import Task, TaskSource
from sparring.sweep.tasks.verl.rows import read_rows
from sparring.sweep.tasks.verl.source import VerlSource


def read_tasks(settings: SweepSettings) -> Sequence[Task]:
    """For a command that runs none of their code."""
    if settings.data:
        return read_rows(settings.data, settings.verl)
    return read_bundle(settings.tasks)


def read_source(settings: SweepSettings) -> TaskSource[Any]:
    if settings.data:
        rows = read_rows(settings.data, settings.verl)
        return VerlSource(settings, rows, _sandbox_policy(settings))
    if settings.reward:
        raise InputError("--reward scores the rows of --data; a bundle has its own verifiers")
    tasks = read_bundle(settings.tasks) if settings.tasks or not settings.games.any else []
    return BundleSource(settings, tasks, _sandbox_policy(settings))


def _sandbox_policy(settings: SweepSettings) -> SandboxPolicy:
    if sys.platform != "linux":
        raise InputError("sweeps need Linux")
    policy = SandboxPolicy(settings.sandbox)
    if settings.output:
        policy.check_hidden([OutputFolder(settings.output).path])
    return policy
