"""Sweeps need packages that training does not."""

import importlib.util

from sparring.errors import SparringError

NEEDED = ("aiohttp", "omegaconf", "pyarrow", "scipy", "transformers", "yaml")


def require_llm_extra() -> None:
    if missing := [name for name in NEEDED if not importlib.util.find_spec(name)]:
        raise SparringError(
            f"sweeps need {', '.join(missing)}; in Sparring's folder, run: pip install '.[llm]'"
        )
