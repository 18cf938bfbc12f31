"""Redis and the four services on this machine."""

import contextlib
import os
import secrets
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from sparring import access
from sparring.bus.client import Client
from sparring.bus.embedded import server_command, server_input
from sparring.errors import InputError, UnavailableError
from sparring.rpc.listener import Listener, free_port
from sparring.runs.files import is_locked, locked
from sparring.runs.folder import Run, RunFolder
from sparring_cli.serve import LOOPBACK
from sparring_cli.supervisor import Child, Supervisor

SERVICES = ("inference", "learner", "evaluator")
STOP_SECONDS, SAVE_SECONDS = 8, 120
USUAL_PAGE_PORT = 8080


@dataclass(frozen=True)
class Wiring:
    redis: str | None
    port: int
    metrics_port: int | None
    ui_port: int | None
    log_format: str
    engines: Sequence[str]


@dataclass(frozen=True)
class Addresses:
    ports: dict[str, int]  # of SERVICES, and of "redis" if we start it
    redis: str
    page: Listener

    def of(self, service: str) -> str:
        return f"{LOOPBACK}:{self.ports[service]}"


def find_addresses(wiring: Wiring, replicas: int, tell: Callable[[str], None]) -> Addresses:
    """Checks that the ports are free, and that the TLS files and an outside Redis will do."""
    access.read_access().check_reachable_as(LOOPBACK)
    port, redis = wiring.port, wiring.redis
    ports: dict[str, int] = {}
    wanted = {name: port and port + offset for offset, name in enumerate(SERVICES)}
    for name, number in (wanted if redis else wanted | {"redis": 0}).items():
        while (found := free_port(Listener(LOOPBACK, number))) in ports.values():
            pass
        ports[name] = found
    if first := wiring.metrics_port:
        for number in range(first, first + len(SERVICES) + replicas):
            if free_port(Listener(LOOPBACK, number), "--metrics-port") in ports.values():
                raise InputError(f"--port and --metrics-port both need {number}; move one")
    page = _page_listener(wiring, ports.values())
    if not redis:
        return Addresses(ports, f"redis://{LOOPBACK}:{ports['redis']}", page)
    try:
        for warning in Client(redis).check_server():
            tell(f"warning: {warning}")
    except UnavailableError as error:
        raise InputError(f"cannot use --redis: {error}") from None
    return Addresses(ports, redis, page)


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
            stack.enter_context(locked(logs, folder.busy_message()))
        yield


@contextlib.contextmanager
def launched(
    folder: RunFolder,
    run: Run,
    addresses: Addresses,
    wiring: Wiring,
    tell: Callable[[str], None],
) -> Iterator[Supervisor]:
    def service(name: str, *flags: object, replica: int = 0) -> list[str]:
        words = [sys.executable, "-P", "-m", "sparring_cli", "serve", name, *flags]
        words += ["--port", addresses.ports[name]] if name in addresses.ports else []
        if wiring.metrics_port:
            offset = [*SERVICES, "selfplay"].index(name) + replica
            words += ["--metrics-port", wiring.metrics_port + offset]
        return [*map(str, words)]

    # Secrets, and a URL that may hold one, stay off the command lines.
    variables = {name: os.environ[name] for name in access.VARIABLES if name in os.environ}
    variables |= {"SPARRING_REDIS": addresses.redis, "SPARRING_RUN_ID": run.id}
    variables["SPARRING_LOG_FORMAT"] = wiring.log_format
    redis = []
    if "redis" in addresses.ports:
        password = access.read_secret(access.REDIS_PASSWORD)
        if not password and access.read_access().token:  # an open Redis would undo the token
            password = variables[access.REDIS_PASSWORD] = secrets.token_hex()
        (folder.path / "redis").mkdir(exist_ok=True)
        command = server_command(folder.path / "redis", addresses.ports["redis"])
        redis = [Child("redis", command, server_input(password))]
    supervisor = Supervisor(folder.logs, variables, tell)
    learner = Child("learner", service("learner", f"--run={folder.path}"))
    named = (f"--engine={definition}" for definition in wiring.engines)
    evaluator = Child("evaluator", service("evaluator", f"--folder={folder.evaluator}", *named))
    inference = Child("inference", service("inference"))
    target = f"--inference={addresses.of('inference')}"
    replicas = [
        Child(f"selfplay-{n + 1}", service("selfplay", target, replica=n), may_retire=True)
        for n in range(run.settings.services.replicas)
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
