"""Finds the plug-ins that settings name. A process imports only those that it asks for."""

import difflib
import functools
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import create_model

from sparring.algorithms.alphazero.settings import (
    LOSS_SLOT,
    NETWORK_SLOT,
    SEARCH_SLOT,
    AlphaZeroSettings,
    PluginSlot,
)
from sparring.config.entry_points import installed_names, load_entry_point
from sparring.config.section import Section
from sparring.config.setting_tables import parsed
from sparring.errors import InputError, quoted
from sparring.plugins import LossPlugin, NetworkPlugin, SearchPlugin

Plugin = TypeVar("Plugin", bound=Section)


@dataclass(frozen=True)
class PluginKind(Generic[Plugin]):
    base: type[Plugin]
    method: str  # that a subclass must define
    slot: PluginSlot

    def load(self, settings: AlphaZeroSettings) -> Plugin | None:
        """The plug-in that the settings choose, with its options validated, or None."""
        if not (name := self.slot.chosen(settings)):
            return None
        section, plugin_class = self.slot.options, _find(self, name)
        # As a section of its own, so that a message gives each key as the user writes it.
        fields: dict[str, Any] = {section: (plugin_class, plugin_class.model_construct())}
        table = create_model("Options", __base__=Section, **fields)
        manual = f"the fields of {plugin_class.__module__}.{plugin_class.__name__}"
        options = parsed(table, {section: getattr(settings, section)}, self.label(settings), manual)
        plugin: Plugin = getattr(options, section)
        return plugin

    def label(self, settings: AlphaZeroSettings) -> str:
        return f"the {self.slot.noun} plug-in {self.slot.chosen(settings)}"


# Each base is abstract, and is used only to check a plug-in's class.
NETWORK = PluginKind(NetworkPlugin, "build", NETWORK_SLOT)  # type: ignore[type-abstract]
LOSS = PluginKind(LossPlugin, "loss", LOSS_SLOT)  # type: ignore[type-abstract]
SEARCH = PluginKind(SearchPlugin, "search", SEARCH_SLOT)  # type: ignore[type-abstract]


def complete_options(settings: AlphaZeroSettings) -> Mapping[str, Mapping[str, Any]]:
    """Each chosen plug-in's section with its defaults, so that a run keeps those it began with."""
    return {
        kind.slot.options: plugin.model_dump(mode="json", by_alias=True)
        for kind in (NETWORK, LOSS, SEARCH)
        if (plugin := kind.load(settings))
    }


@functools.cache  # inference builds a network for every weight version
def _find(kind: PluginKind[Any], name: str) -> type[Section]:
    if name not in (installed := installed_names(kind.slot.group)):
        choices = [*filter(None, kind.slot.built_in), *installed]
        close = difflib.get_close_matches(name, choices, n=1)
        hint = f"did you mean {close[0]}? If not, install" if close else "install"
        raise InputError(
            f"{kind.slot.key} = {quoted(name)} names a {kind.slot.noun} plug-in that is not "
            f"installed; {hint} the package that adds it to {kind.slot.group}"
            + f", or choose from {', '.join(choices)}"
            * bool(choices)
        )
    found, source = load_entry_point(kind.slot.group, name, kind.slot.noun)
    if not (isinstance(found, type) and issubclass(found, kind.base)):
        raise InputError(f"{source} is not a subclass of sparring.plugins.{kind.base.__name__}")
    if inspect.isabstract(found):
        raise InputError(f"{source} does not define {kind.method}")
    return found
