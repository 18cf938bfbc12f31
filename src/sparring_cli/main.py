"""The `sparring` process: what it sets up, and how a failure becomes its exit status."""

import atexit
import contextlib
import gc
import sys

from sparring.errors import InputError, SparringError, described
from sparring.runtime.processes.environment import set_defaults
from sparring_cli.app import app
from sparring_cli.command_line import hide_password
from sparring_cli.streams import protect_output

# The processes share the cores between them, and small matrices gain nothing from threads.
QUIET_LIBRARIES = {"OMP_NUM_THREADS": "1", "GRPC_VERBOSITY": "NONE"}


def main() -> None:
    hide_password()
    gc.set_threshold(100_000)  # at the default, a quarter of start-up goes on collecting
    atexit.register(gc.freeze)  # and most of the exit
    set_defaults(QUIET_LIBRARIES)
    protect_output()
    try:
        try:
            app(prog_name="sparring")
        finally:
            sys.stdout.flush()
    except (SparringError, OSError, MemoryError) as error:
        print(f"error: {described(error)}", file=sys.stderr)
        with contextlib.suppress(OSError):  # if the output is what failed, not again at the exit
            sys.stdout.close()
        sys.exit(2 if isinstance(error, InputError) else 1)
