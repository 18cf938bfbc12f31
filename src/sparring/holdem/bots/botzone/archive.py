"""Packs the `bot` package and an agent's weights into the zip that Botzone runs."""

import io
import json
import zipfile
from importlib import resources

import numpy as np

from sparring.algorithms.average_policy import POLICY
from sparring.errors import InputError
from sparring.games.registry import HOLDEM
from sparring.holdem.blueprint.encoding import CARD_MODEL
from sparring.holdem.blueprint.mccfr.buckets import CENTROIDS
from sparring.holdem.blueprint.mccfr.layout import TableLayout
from sparring.holdem.blueprint.mccfr.model import POLICY_TABLE
from sparring.holdem.blueprint.mccfr.settings import TabularRun
from sparring.holdem.blueprint.settings import HoldemSettings
from sparring.holdem.cards.deck import RIVER, TURN
from sparring.holdem.entry import holdem_of
from sparring.holdem.rules.betting import ACTOR, STREET, owed, top
from sparring.holdem.rules.table import SEATS, Table
from sparring.holdem.search.streets import NO_SEARCH
from sparring.kernels.arrays import Array, Arrays
from sparring.players.specs import ModelSpec

BOTZONE = Table(first_to_act=["small_blind"] * 4)
MOST_BYTES = 4 * 2**20  # of a zip that Botzone takes
MAIN = "import os\n\nfrom bot.protocol import main\n\nmain(os.path.dirname(__file__))\n"


def searches_the_river(spec: ModelSpec) -> bool:
    """A model that would search from the flop gets as much of its search as fits."""
    if (street := spec.options.get("search", RIVER)) == TURN:
        raise InputError("a Botzone bot has no time to search the turn; use search=river or none")
    return street != NO_SEARCH


def bot_archive(spec: ModelSpec, *, any_order: bool) -> bytes:
    table = _checked_table(spec, any_order)
    settings = {
        "sizes": [table.bet_sizes, table.kept_sizes()],
        "first_to_act": [SEATS.index(seat) for seat in table.first_to_act],
        "search": searches_the_river(spec),
    }
    used = (f"{POLICY}.", f"{CARD_MODEL}.", *CENTROIDS)
    weights = {name: array for name, array in spec.model.weights.items() if name.startswith(used)}
    run = spec.model.settings
    if isinstance(run, TabularRun):
        weights |= _table_with_its_tree(run, weights[POLICY_TABLE], searches_the_river(spec))
    stored, packed = io.BytesIO(), io.BytesIO()
    np.savez(stored, **weights)  # type: ignore[arg-type]
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__main__.py", MAIN)
        archive.writestr("settings.json", json.dumps(settings))
        archive.writestr("weights.npz", stored.getvalue())
        for file in resources.files(f"{__package__}.bot").iterdir():
            if file.name.endswith(".py"):
                archive.writestr(f"bot/{file.name}", file.read_bytes())
    return packed.getvalue()


def _table_with_its_tree(settings: TabularRun, table: Array, searches: bool) -> Arrays:
    """A bot that searches needs no river rows, which are most of the table."""
    game = holdem_of(settings.game_entry())
    layout, states = TableLayout(game, settings.buckets.by_street()), game.tree.states
    return {
        POLICY_TABLE: table[: -layout.blocks(table)[RIVER].size] if searches else table,
        "tree.actions": game.tree.actions,
        "tree.children": game.tree.children,
        "tree.states": np.column_stack([top(states), owed(states), states[:, [ACTOR, STREET]]]),
        "tree.cells": layout.rows(game.streets, np.zeros_like(game.streets)) + layout.columns,
        "tree.widths": layout.widths,
    }


def _checked_table(spec: ModelSpec, any_order: bool) -> Table:
    settings = spec.model.settings
    if not isinstance(settings, HoldemSettings):
        raise InputError(f"a Botzone bot plays {HOLDEM}, and {spec.name} plays {settings.game}")
    if plugins := [
        slot.label(settings)
        for slot in settings.plugin_slots
        if slot.is_for_play and slot.chosen(settings)
    ]:
        raise InputError(f"a Botzone bot cannot run {plugins[0]}; train the built-in network")
    table = settings.holdem
    usable = BOTZONE.model_copy(update={"first_to_act": ["small_blind", *table.first_to_act[1:]]})
    if table.rules() != usable.rules():
        raise InputError(f"Botzone plays {BOTZONE.rules()}, and {spec.name} {table.rules()}")
    if table.rules() != BOTZONE.rules() and not any_order:
        raise InputError(
            f"on Botzone the small blind acts first on every street, and {spec.name} trained for "
            "another order; train the preset holdem-botzone, give another preset its "
            "holdem.first_to_act, or add --force"
        )
    return table
