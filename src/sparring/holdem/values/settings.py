"""The settings of a run that learns a blueprint, and then values to search with."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from sparring.config.section import Section
from sparring.holdem.blueprint.mccfr.settings import TabularRun
from sparring.runs.settings import Demand

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm


class Labelling(Section):
    blueprint_deals: int = Field(
        4_000_000, ge=1, description="the blueprint trains on so many, before any turn is solved"
    )
    spots_a_flop: int = Field(
        4, ge=1, le=1000, description="turns that are solved for each flop that is searched"
    )
    turns_first: int = Field(
        200, ge=0, description="a searched flop becomes a label once so many turns are learned"
    )
    iterations: int = Field(
        192, ge=4, le=10_000, description="of a turn's solve; each visits a quarter of the rivers"
    )


class ValueTraining(Section):
    width: int = Field(64, ge=8, le=1024, description="units in each layer of a value network")
    depth: int = Field(2, ge=1, le=8, description="its hidden layers")
    window: int = Field(
        30_000, ge=10, le=10**6, description="each learns from so many of its newest spots"
    )
    steps_a_spot: int = Field(24, ge=1, le=10_000, description="gradient steps for each new spot")
    batch_size: int = Field(512, ge=16, le=65_536, description="holes in each step")
    learning_rate: float = Field(0.002, gt=0, le=1, description="AdamW's")
    weight_decay: float = Field(0.05, ge=0, le=10, description="AdamW's")
    spots_a_version: int = Field(
        50, ge=1, description="the most spots between two published versions"
    )


class PreflopSolve(Section):
    flops_first: int = Field(
        40, ge=1, description="the first street is solved once so many flops are learned"
    )
    pace: float = Field(
        1.8,
        ge=0,
        le=100,
        description="its rounds are so many times the square root of the flops learned; 0 leaves "
        "the first street to the blueprint",
    )
    decks: int = Field(6, ge=1, le=1000, description="in each round; a deck makes 17 flops")


class SearchRun(TabularRun):
    weight_keys = (*TabularRun.weight_keys, "values.width", "values.depth")
    checkpoint_keys = (*TabularRun.checkpoint_keys, "values.window", "preflop.decks")

    algorithm: Literal["search"] = Field(
        "search", description="the algorithm, which decides what the other keys are"
    )
    labels: Labelling = Labelling()
    values: ValueTraining = ValueTraining()
    preflop: PreflopSolve = PreflopSolve()

    def build_algorithm(self) -> "Algorithm":
        from sparring.holdem.values.algorithm import LearnedSearch

        return LearnedSearch(self)

    def demand(self) -> Demand:
        return Demand(0.15, 4, 1, lane_fills_a_core=True)
