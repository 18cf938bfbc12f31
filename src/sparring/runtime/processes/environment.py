"""Variables that we set for our own libraries, kept apart from those that the user set."""

import os
from collections.abc import Mapping

# In the environment, so that a service started by the launcher knows them too.
OURS = "_SPARRING_DEFAULT_"


def set_defaults(defaults: Mapping[str, str]) -> None:
    for name, value in defaults.items():
        if name not in os.environ:
            os.environ[name] = os.environ[OURS + name] = value


def users_environment() -> dict[str, str]:
    """For another project's program, which chooses its own defaults."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(OURS) and os.environ.get(OURS + name) != value
    }
