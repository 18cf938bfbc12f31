"""A setting that may name a plug-in."""

from operator import attrgetter
from typing import NamedTuple

from sparring.config.section import Section

MAX_NAME = 100


class PluginSlot(NamedTuple):
    key: str
    built_in: tuple[str, ...]  # its values that name none
    options: str  # the section that holds the plug-in's own settings
    noun: str
    group: str  # of entry points
    is_for_play: bool = False  # a trained agent needs it too

    def chosen(self, settings: Section) -> str:
        """The plug-in's name, or ""."""
        name: str = attrgetter(self.key)(settings)
        return "" if name in self.built_in else name

    def label(self, settings: Section) -> str:
        return f"the {self.noun} plug-in {self.chosen(settings)}"


def network_slot(*built_in: str) -> PluginSlot:
    group = "sparring.networks"
    return PluginSlot(
        "network.kind", built_in, "network_options", "network", group, is_for_play=True
    )


LOSS_SLOT = PluginSlot("training.extra_loss", ("",), "loss_options", "loss", "sparring.losses")
