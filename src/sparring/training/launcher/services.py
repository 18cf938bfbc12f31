"""Redis and the four services on this machine."""

import contextlib
import itertools
import os
import secrets
import shlex
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sparring.errors import InputError, SparringError, UnavailableError
from sparring.runs.folder import Run, RunFolder
from sparring.runs.ownership import free_lease
from sparring.runs.sizing import Sizing
from sparring.runs.status import stored_status
from sparring.runtime import access
from sparring.runtime.bus.client import Client, RunKeys
from sparring.runtime.bus.embedded import server_command, server_input
from sparring.runtime.processes.supervisor import Child, Supervisor
from sparring.runtime.rpc.listener import LOOPBACK, Listener, free_port
from sparring.storage.files import is_locked, locked

SERVICES = ("inference", "learner", "evaluator")
STOP_SECONDS = 8
USUAL_PAGE_PORT = 8080
VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


@dataclass(frozen=True)
class Wiring:
    """Where the services listen, and what they are started with."""

    redis: str | None = None
    port: int = 0
    metrics_port: int | None = None
    ui_port: int | None = None
    log_format: str = "text"
    engines: Sequence[str] = ()
    llms: Sequence[str] = ()


@dataclass(frozen=True)
class Addresses:
    ports: dict[str, int]  # of SERVICES, and of "redis" if we start it
    redis: str
    page: Listener
    more_inference: list[int]  # the ports of the replicas after the first

    def of(self, service: str) -> str:
        return f"{LOOPBACK}:{self.ports[service]}"


def find_addresses(wiring: Wiring, sizing: Sizing) -> Addresses:
    """Checks that the ports are free, and that the TLS files will do."""
    access.read_access().check_reachable_as(LOOPBACK)
    port, redis = wiring.port, wiring.redis
    wanted = {name: port and port + offset for offset, name in enumerate(SERVICES)}
    wanted |= {} if redis else {"redis": 0}
    taken: list[int] = []
    for number in [*wanted.values(), *[0] * (sizing.inference - 1)]:
        while (found := free_port(Listener(LOOPBACK, number))) in taken:
            pass
        taken.append(found)
    if first := wiring.metrics_port:
        for number in range(first, first + len(SERVICES) + sizing.selfplay + sizing.inference - 1):
            if free_port(Listener(LOOPBACK, number), "--metrics-port") in taken:
                raise InputError(f"--port and --metrics-port both need {number}; move one")
    ports, page = dict(zip(wanted, taken, strict=False)), _page_listener(wiring, taken)
    redis = redis or f"redis://{LOOPBACK}:{ports['redis']}"
    return Addresses(ports, redis, page, taken[len(wanted) :])


def check_redis(url: str, folder: RunFolder, run: Run) -> None:
    """Refuses an outside Redis that the learner would refuse."""
    client = Client(url)
    try:
        client.check_server()
        free_lease(RunKeys(client, run.id), folder, run)
    except UnavailableError as error:
        raise InputError(f"cannot use --redis: {error}") from None


def _page_listener(wiring: Wiring, taken: Collection[int]) -> Listener:
    """Training never fails for want of a port that nobody asked for."""
    if wiring.ui_port is not None:
        if free_port(Listener(LOOPBACK, wiring.ui_port), "--ui-port") in taken and wiring.ui_port:
            raise InputError(f"--port and --ui-port both need {wiring.ui_port}; move one")
        return Listener(LOOPBACK, wiring.ui_port)
    with contextlib.suppress(InputError):
        if wiring.port and free_port(usual := Listener(LOOPBACK, USUAL_PAGE_PORT)) not in taken:
            return usual
    return Listener(LOOPBACK, 0)


def check_idle(folder: RunFolder) -> None:
    if folder.is_held() or is_locked(folder.logs):
        raise InputError(folder.busy_message())


@contextlib.contextmanager
def claimed(folder: RunFolder, run: Run) -> Iterator[None]:
    """Store the run's settings, and keep other launchers out even while the learner restarts."""
    logs = folder.logs
    with contextlib.ExitStack() as stack:
        with folder.hold():
            folder.adopt(run)
            folder.learner_address.unlink(missing_ok=True)
            logs.mkdir(exist_ok=True)
            folder.stopping.unlink(missing_ok=True)
            stack.enter_context(locked(logs, folder.busy_message()))
        yield


class Services:
    """The processes of one `sparring train`."""

    def __init__(
        self,
        folder: RunFolder,
        run: Run,
        sizing: Sizing,
        addresses: Addresses,
        wiring: Wiring,
        tell: Callable[[str], None],
    ) -> None:
        self._folder = folder
        self._wiring = wiring
        # Secrets, and a URL that may hold one, stay off the command lines.
        variables = {name: os.environ[name] for name in access.VARIABLES if name in os.environ}
        variables |= {"SPARRING_REDIS": addresses.redis, "SPARRING_RUN_ID": run.id}
        variables["SPARRING_LOG_FORMAT"] = wiring.log_format
        self._redis = []
        self.replica_command = ""  # that adds one, if the Redis is ours
        if "redis" in addresses.ports:
            folder.redis.mkdir(exist_ok=True)
            if not (password := access.read_secret(access.REDIS_PASSWORD)):
                password = variables[access.REDIS_PASSWORD] = secrets.token_hex()
                _write_privately(folder.redis_password, password)
                named = shlex.quote(str(folder.redis_password.absolute()))
                self.replica_command = f"{access.PASSWORD_FILE}={named} "
            self.replica_command += (
                f"sparring serve selfplay --redis {addresses.redis} "
                f"--inference={addresses.of('inference')}"
            )
            command = server_command(folder.redis, addresses.ports["redis"])
            self._redis = [Child("redis", command, server_input(password))]
        self._supervisor = Supervisor(folder.logs, variables, tell)
        self._metrics_ports = itertools.count(wiring.metrics_port or 0)
        self._sizing, ports = sizing, addresses.ports
        # In the order of their metrics' ports.
        self._inference = [self._inference_replica(0, ports["inference"])]
        flags = [f"--run={folder.path}", *[f"--learners={sizing.learners}"] * (sizing.learners > 1)]
        self._learner = Child("learner", self._command("learner", ports["learner"], *flags))
        flags = [f"--folder={folder.evaluator}", *(f"--engine={text}" for text in wiring.engines)]
        flags += [f"--llm={text}" for text in wiring.llms]
        self._evaluator = Child("evaluator", self._command("evaluator", ports["evaluator"], *flags))
        targets = (f"{LOOPBACK}:{port}" for port in (ports["inference"], *addresses.more_inference))
        flags = [f"--inference={','.join(targets)}"]
        self._replicas = [
            Child(f"selfplay-{n + 1}", self._command("selfplay", 0, *flags), may_retire=True)
            for n in range(sizing.selfplay)
        ]
        self._inference += map(
            self._inference_replica, itertools.count(1), addresses.more_inference
        )

    def start(self) -> None:
        others = [self._learner, *self._inference, *self._replicas, self._evaluator]
        for child in [*self._redis, *others]:
            self._supervisor.start(child)

    def tend(self) -> None:
        if not self._folder.holds_run():
            raise SparringError(
                f"{self._folder.path} was moved or deleted while it trained; "
                "if it was moved, resume it with the new --run"
            )
        self._supervisor.tend(lambda: stored_status(self._folder).samples)

    def cpu_seconds(self) -> float:
        return self._supervisor.cpu_seconds()

    def stop(self, is_saving: Callable[[], bool]) -> str:
        """Returns what went wrong with the learner, or "". It has as long as it `is_saving`."""
        with contextlib.suppress(OSError):  # the disk may be full
            self._folder.stopping.touch()
        # Self-play hands in its games first, so that the learner's last checkpoint has them.
        self._supervisor.stop([*self._replicas, self._evaluator], _is_soon)
        self._supervisor.stop([self._learner], lambda waited: is_saving() or _is_soon(waited))
        self._supervisor.stop([*self._inference, *self._redis], _is_soon)
        process = self._learner.process
        return self._supervisor.post_mortem(self._learner) if process and process.returncode else ""

    def close(self) -> None:
        """Kill whatever still runs."""
        self._supervisor.stop(self._supervisor.children, lambda _: False)
        with contextlib.suppress(OSError):
            self._folder.redis_password.unlink()

    def _inference_replica(self, number: int, port: int) -> Child:
        name, variables = "inference" + f"-{number + 1}" * bool(number), {}
        if self._sizing.gpus > 1:
            visible = os.environ.get(VISIBLE_GPUS) or ",".join(map(str, range(self._sizing.gpus)))
            variables[VISIBLE_GPUS] = visible.split(",")[self._sizing.inference_gpu(number)]
        return Child(name, self._command("inference", port), variables=variables)

    def _command(self, service: str, port: int, *flags: str) -> list[str]:
        words = [sys.executable, "-P", "-m", "sparring_cli", "serve", service, *flags]
        words += ["--port", str(port)] * bool(port)
        if self._wiring.metrics_port:
            words += ["--metrics-port", str(next(self._metrics_ports))]
        return words


def _write_privately(path: Path, secret: str) -> None:
    path.unlink(missing_ok=True)  # one that is there may be open to others
    path.touch(0o600, exist_ok=False)
    path.write_text(secret)


def _is_soon(waited: float) -> bool:
    return waited < STOP_SECONDS
