"""The page's private API. `POST /api/run/status` calls the method `status` of the part `run`."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any

from anyio import to_thread
from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import Response

from sparring.errors import InputError, NotFoundError, quoted
from sparring_web.catalog import Catalog
from sparring_web.open_tabs import OpenTabs
from sparring_web.responses import json_response


class Api:
    """Each method takes one pydantic model, which is read from the body, and returns JSON."""

    def __init__(self, catalog: Catalog, tabs: OpenTabs) -> None:
        self._catalog, self._tabs = catalog, tabs
        self._lock = threading.Lock()

    async def respond(self, request: Request) -> Response:
        name, body = request.path_params["name"], await request.body()
        # Abandoned, so that a long search does not hold up the server when it stops.
        return await to_thread.run_sync(self._call, name, body, abandon_on_cancel=True)

    def _call(self, name: str, body: bytes) -> Response:
        with self._lock:  # the parts hold state, so two first calls must not each make their own
            method = self._methods.get(name)
        if not method:
            raise NotFoundError(f"there is no call {quoted(name)}")
        (parameter,) = inspect.signature(method).parameters.values()
        try:
            argument = parameter.annotation.model_validate_json(body)
        except ValidationError as error:
            flaw = error.errors()[0]
            raise InputError(f"{'.'.join(map(str, flaw['loc']))}: {flaw['msg']}") from None
        return json_response(method(argument))

    @functools.cached_property
    def _methods(self) -> dict[str, Callable[[Any], object]]:
        """Imported at the first call, so that a run whose page nobody opens pays nothing."""
        from sparring_web import (
            holdem,
            opponents,
            review,
            runs,
            solver,
            sweeps,
            tournaments,
            xiangqi,
        )

        catalog, loaded = self._catalog, opponents.Opponents()
        parts = {
            "run": runs.RunApi(catalog, self._tabs),
            "xiangqi": xiangqi.XiangqiApi(catalog, loaded),
            "review": review.ReviewApi(catalog, loaded),
            "holdem": holdem.HoldemApi(catalog, loaded),
            "solver": solver.SolverApi(catalog),
            "tournament": tournaments.TournamentApi(catalog),
            "sweep": sweeps.Sweeps(catalog),
        }
        return {"page/watch": self._tabs.watch, "page/leave": self._tabs.leave} | {
            f"{prefix}/{name}": method
            for prefix, part in parts.items()
            for name, method in inspect.getmembers(part, inspect.ismethod)
            if not name.startswith("_")
        }
