"""Finds the plug-ins that settings name. A process imports only those that it asks for."""

import difflib
import functools
import inspect
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import create_model

from sparring.config.entry_points import installed_names, load_entry_point
from sparring.config.plugin_slot import PluginSlot
from sparring.config.section import Section
from sparring.config.setting_tables import parsed
from sparring.errors import InputError, quoted
from sparring.plugins import LossPlugin, NetworkPlugin, SearchPlugin

Plugin = TypeVar("Plugin", bound=Section)

BASES: Mapping[str, type[Section]] = {
    "network": NetworkPlugin,
    "loss": LossPlugin,
    "search": SearchPlugin,
}


def load_plugin(slot: PluginSlot, settings: Section) -> Any:
    """The plug-in that the settings choose, with its options validated, or None."""
    if not (name := slot.chosen(settings)):
        return None
    section, plugin_class = slot.options, _find(slot, name)
    # As a section of its own, so that a message gives each key as the user writes it.
    fields: dict[str, Any] = {section: (plugin_class, plugin_class.model_construct())}
    table = create_model("Options", __base__=Section, **fields)
    manual = f"the fields of {plugin_class.__module__}.{plugin_class.__name__}"
    options = parsed(table, {section: getattr(settings, section)}, slot.label(settings), manual)
    return getattr(options, section)


def complete_options(
    slots: Iterable[PluginSlot], settings: Section
) -> Mapping[str, Mapping[str, Any]]:
    """Each chosen plug-in's section with its defaults, so that a run keeps those it began with."""
    return {
        slot.options: plugin.model_dump(mode="json", by_alias=True)
        for slot in slots
        if (plugin := load_plugin(slot, settings))
    }


@functools.cache  # inference builds a network for every weight version
def _find(slot: PluginSlot, name: str) -> type[Section]:
    if name not in (installed := installed_names(slot.group)):
        choices = [*filter(None, slot.built_in), *installed]
        close = difflib.get_close_matches(name, choices, n=1)
        hint = f"did you mean {close[0]}? If not, install" if close else "install"
        others = f", or choose from {', '.join(choices)}" if choices else ""
        raise InputError(
            f"{slot.key} = {quoted(name)} names a {slot.noun} plug-in that is not "
            f"installed; {hint} the package that adds it to {slot.group}{others}"
        )
    found, source = load_entry_point(slot.group, name, slot.noun)
    base = BASES[slot.noun]
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{source} is not a subclass of sparring.plugins.{base.__name__}")
    if inspect.isabstract(found):
        raise InputError(f"{source} does not define {', '.join(found.__abstractmethods__)}")
    return found
