"""Redis and the four services on this machine."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from sparring.bus.client import Client
from sparring.bus.embedded import server_command
from sparring.errors import InputError, UnavailableError
from sparring.rpc.server import Listener, free_port
from sparring.runs.files import is_locked, locked
from sparring.runs.folder import Run, RunFolder
from sparring_cli.serve import LOOPBACK
from sparring_cli.supervisor import Child, Supervisor

SERVICES = ("inference", "learner", "evaluator")
STOP_SECONDS, SAVE_SECONDS = 8, 120


@dataclass(frozen=True)
class Addresses:
    ports: dict[str, int]  # of SERVICES, and of "redis" if we start it
    redis: str

    def of(self, service: str) -> str:
        return f"{LOOPBACK}:{self.ports[service]}"


def find_addresses(port: int, redis: str | None, tell: Callable[[str], None]) -> Addresses:
    """Checks that the ports are free and that an outside Redis will do."""
    ports: dict[str, int] = {}
    wanted = {name: port and port + offset for offset, name in enumerate(SERVICES)}
    for name, number in (wanted if redis else wanted | {"redis": 0}).items():
        while (found := free_port(Listener(LOOPBACK, number))) in ports.values():
            pass
        ports[name] = found
    if not redis:
        return Addresses(ports, f"redis://{LOOPBACK}:{ports['redis']}")
    try:
        for warning in Client(redis).check_server():
            tell(f"warning: {warning}")
    except UnavailableError as error:
        raise InputError(f"cannot use --redis: {error}") from None
    return Addresses(ports, redis)


def check_idle(folder: RunFolder) -> None:
    if folder.is_held() or is_locked(folder.path / "logs"):
        raise InputError(folder.busy_message())


@contextlib.contextmanager
def claimed(folder: RunFolder, run: Run) -> Iterator[None]:
    """Store the run's settings, and keep other launchers out even while the learner restarts."""
    logs = folder.path / "logs"
    with contextlib.ExitStack() as stack:
        with folder.hold():
            folder.adopt(run)
            logs.mkdir(exist_ok=True)
            stack.enter_context(locked(logs, folder.busy_message()))
        yield


@contextlib.contextmanager
def launched(
    folder: RunFolder,
    run: Run,
    addresses: Addresses,
    engines: Sequence[str],
    tell: Callable[[str], None],
) -> Iterator[Supervisor]:
    def service(name: str, *flags: object) -> list[str]:
        port = ["--port", addresses.ports[name]] if name in addresses.ports else []
        return [
            *map(str, [sys.executable, "-P", "-m", "sparring_cli", "serve", name, *port, *flags])
        ]

    # The URL may hold a password, so it stays off the command lines.
    variables = {"SPARRING_REDIS": addresses.redis, "SPARRING_RUN_ID": run.id}
    supervisor = Supervisor(folder.path / "logs", variables, tell)
    redis = []
    if "redis" in addresses.ports:
        (folder.path / "redis").mkdir(exist_ok=True)
        redis = [Child("redis", server_command(folder.path / "redis", addresses.ports["redis"]))]
    learner = Child("learner", service("learner", f"--run={folder.path}"))
    named = (f"--engine={definition}" for definition in engines)
    evaluator = Child("evaluator", service("evaluator", f"--folder={folder.evaluator}", *named))
    inference = Child("inference", service("inference"))
    replica = service("selfplay", "--inference", addresses.of("inference"))
    replicas = [
        Child(f"selfplay-{number + 1}", replica, may_retire=True)
        for number in range(run.settings.services.replicas)
    ]
    try:
        for child in [*redis, learner, inference, *replicas, evaluator]:
            supervisor.start(child)
        yield supervisor
    finally:
        # Self-play hands in its games first, so that the learner's last checkpoint has them.
        supervisor.stop([*replicas, evaluator], STOP_SECONDS)
        if supervisor.stop([learner], SAVE_SECONDS):
            tell("the learner did not save as it stopped; the newest samples wait in Redis")
        supervisor.stop([inference, *redis], STOP_SECONDS)
