"""Starts a learner's ranks with torch's own launcher, and runs those after the first."""

import contextlib
import json
import logging
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import psutil

from sparring.algorithms.algorithm import DataParallel
from sparring.algorithms.trainer import Compute
from sparring.errors import InputError, RankError, StoppedError
from sparring.runs.settings import Settings, validated
from sparring.runs.sizing import size_run
from sparring.runtime.processes.die_with_parent import dying_with_parent
from sparring.runtime.rpc.listener import LOOPBACK

if TYPE_CHECKING:
    from sparring.networks.ranks import Ranks

SETTINGS = "settings"
TORCHRUN_VARIABLE, BAD_INPUT = "TORCHELASTIC_RUN_ID", 2

log = logging.getLogger(__name__)


def join() -> "Ranks | None":
    """The group that `torchrun` started this process in, if it has several ranks."""
    if TORCHRUN_VARIABLE not in os.environ or int(os.environ["WORLD_SIZE"]) == 1:
        return None
    from sparring.networks.ranks import Ranks

    return Ranks()


def launch(settings: Settings, count: int, arguments: Sequence[str], stop: threading.Event) -> None:
    """Runs `sparring` with those arguments as each of so many ranks on this machine."""
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher.api import LaunchConfig, elastic_launch

    check_data_parallel(settings, count)
    os.environ["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"  # it would listen on every interface
    logging.getLogger("torch.distributed").setLevel(logging.CRITICAL)
    program, *words = dying_with_parent([sys.executable, "-P", "-m", "sparring_cli", *arguments])
    threading.Thread(target=_pass_on, args=[stop], daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        tempfile.tempdir = folder  # for the launcher's own files
        config = LaunchConfig(
            min_nodes=1,
            max_nodes=1,
            nproc_per_node=count,
            run_id="sparring",
            rdzv_backend="c10d",
            rdzv_endpoint=str(Path(folder, "rendezvous")),
            rdzv_configs={"store_type": "file"},
            local_addr=LOOPBACK,
            max_restarts=0,  # whatever supervises the learner restarts it
            signals_to_handle="SIGQUIT",  # on the others it would not wait for the final fit
        )
        try:
            elastic_launch(config, program)(*words)
        except ChildFailedError as error:
            endings = {rank: failure.exitcode for rank, failure in error.failures.items()}
            if stop.is_set() and -signal.SIGTERM in endings.values():
                raise StoppedError("stopped before the ranks had joined") from None
            if BAD_INPUT in endings.values():
                sys.exit(BAD_INPUT)  # that rank has said why
            rank, status = min(endings.items(), key=lambda ending: ending[1])
            how = f"was killed by signal {-status}" if status < 0 else "failed, as it says above"
            raise RankError(f"rank {rank} of the learner {how}") from None


def _pass_on(stop: threading.Event) -> None:
    stop.wait()
    while True:  # since a rank may be yet to start
        for rank in psutil.Process().children():
            with contextlib.suppress(psutil.Error):
                if rank.environ().get("RANK") == "0" and rank.status() != psutil.STATUS_ZOMBIE:
                    return rank.terminate()
        threading.Event().wait(0.1)


def check_data_parallel(settings: Settings, ranks: int) -> None:
    if ranks == 1:
        return
    if not isinstance(algorithm := settings.build_algorithm(), DataParallel):
        raise InputError(f"{settings.algorithm} has no gradients to share; use one learner")
    if (rows := algorithm.batch_size()) < 2 * ranks:
        raise InputError(f"training.batch_size is {rows}, too few for {ranks} learners to share")


@contextlib.contextmanager
def leading(ranks: "Ranks | None", settings: Settings) -> Iterator[None]:
    """Rank 0 tells any others which run they work on. If it fails, they find it gone."""
    if ranks:
        check_data_parallel(settings, ranks.size)
        text = json.dumps(settings.model_dump()).encode()
        ranks.announce(SETTINGS, {SETTINGS: np.frombuffer(text, np.uint8)})
    try:
        with contextlib.suppress(StoppedError):
            yield
    except RankError as error:
        log.error("%s", error)
        os._exit(1)  # an orderly exit would wait for the stalled rank
    if ranks:
        ranks.dismiss()
        ranks.leave()


def follow(ranks: "Ranks") -> None:
    """Until rank 0 dismisses it. It needs neither Redis nor the run's folder."""
    _, first = next(jobs := ranks.jobs())
    settings = validated(json.loads(first[SETTINGS].tobytes()), "rank 0")
    algorithm = settings.build_algorithm()
    assert isinstance(algorithm, DataParallel)
    compute = Compute(size_run(settings, learners=ranks.size).threads, ranks)
    work = algorithm.follower(settings.services.device, compute)
    log.info("rank %d of %d has joined", ranks.rank, ranks.size)
    for job, arrays in jobs:
        work(job, arrays)
    ranks.leave()
