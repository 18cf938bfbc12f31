"""The settings that every way of training a blueprint has."""

from types import MappingProxyType
from typing import Literal

from pydantic import Field

from sparring.config.section import Section
from sparring.holdem.entry import HoldemEntry
from sparring.holdem.rules.table import Table

BLUEPRINT_DEFAULTS = MappingProxyType(
    {
        "holdem": {"raise_choices": [1]},
        "evaluation": {"opponents": ["random", "always-call", "equity"], "games": 20_000},
    }
)


class CardFit(Section):
    labels: int = Field(
        100_000,
        ge=1000,
        le=10**7,
        description="labelled flops and turns that hold'em's card model is fitted to",
    )
    steps: int = Field(2000, ge=1, le=10**6, description="gradient steps of the card model's fit")


class HoldemSettings(Section):
    game: Literal["holdem"] = Field("holdem", description="the only game that it plays")
    holdem: Table = Table()
    cards: CardFit = CardFit()

    def game_entry(self) -> HoldemEntry:
        return HoldemEntry(self.holdem)
