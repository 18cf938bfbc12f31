"""Deep CFR's settings. The defaults are those of the `leduc` preset."""

import math
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from sparring.config.plugin_slot import LOSS_SLOT, MAX_NAME, network_slot
from sparring.config.section import Section

MAX_UNITS = 2000

NETWORK_SLOT = network_slot("perceptron")
PLUGIN_SLOTS = (NETWORK_SLOT, LOSS_SLOT)


class PerceptronShape(Section):
    kind: str = Field(
        "perceptron",
        min_length=1,
        max_length=MAX_NAME,
        description="`perceptron`, or a plug-in's name",
    )
    width: int = Field(64, ge=8, le=4096, description="units in each hidden layer")
    depth: int = Field(3, ge=1, le=16, description="the number of hidden layers")


class Traversal(Section):
    traversals: int = Field(
        10_000, ge=1, le=10**8, description="traversals per iteration, for each player"
    )
    unit: int = Field(
        10_000,
        ge=1,
        le=100_000,
        description="traversals in one work unit, which a lane runs as a batch",
    )
    thinning: float = Field(
        0.0,
        ge=0,
        le=1,
        description="below a decision with N actions, each sample is kept with "
        "probability `N ** -thinning`",
    )
    overlap: bool = Field(
        False, description="one player's traversals go on while the other's network is fitted"
    )

    @model_validator(mode="after")
    def _has_few_units(self) -> Self:
        if self.units() > MAX_UNITS:
            raise ValueError(f"traversals may be at most {MAX_UNITS} times unit")
        return self

    def units(self) -> int:
        return math.ceil(self.traversals / self.unit)

    def unit_size(self, chunk: int) -> int:
        """Surplus units, beyond those of the settings, repeat their sizes."""
        return min(self.unit, self.traversals - chunk % self.units() * self.unit)


class DeepCfrTraining(Section):
    variant: Literal["bootstrapped", "reservoir"] = Field(
        "bootstrapped",
        description="`bootstrapped` is Deep DCFR+; `reservoir` is the original Deep CFR",
    )
    iterations: int = Field(
        0, ge=0, le=10**9, description="the run ends after this many iterations; 0 means never"
    )
    memory: int = Field(
        1_000_000,
        ge=1,
        le=500_000_000,
        description="the capacity of each reservoir buffer, in samples",
    )
    min_samples: int = Field(0, ge=0, description="samples to ingest before the first fit")
    batch_size: int = Field(1024, ge=1, le=262_144, description="samples per gradient step")
    advantage_steps: int = Field(
        60,
        ge=1,
        le=10**6,
        description="gradient steps on a player's advantage network after its traversals",
    )
    policy_steps: int = Field(
        20,
        ge=0,
        le=10**6,
        description="gradient steps on the average policy during each player's traversals",
    )
    final_policy_steps: int = Field(
        3000,
        ge=0,
        le=10**6,
        description="gradient steps on the average policy when the run stops: the final fit",
    )
    learning_rate: float = Field(
        3e-3, gt=0, le=1, description="AdamW's learning rate at the start of each fit"
    )
    final_learning_rate: float = Field(
        1e-4, gt=0, le=1, description="the learning rate at the end of each fit"
    )
    schedule_iterations: int = Field(
        0,
        ge=0,
        description="iterations over which the starting rate falls to the final rate; 0 holds it",
    )
    weight_decay: float = Field(0.0, ge=0, le=1, description="AdamW's weight decay")
    gradient_clip: float = Field(
        1.0, ge=0, description="the largest gradient norm; 0 turns clipping off"
    )
    extra_loss: str = Field("", max_length=MAX_NAME, description="the name of a loss plug-in")


class DeepCfrSettings(Section):
    algorithm: Literal["deepcfr"] = Field(
        "deepcfr", description="the algorithm, which decides what the other keys are"
    )
    game: str = Field(
        "leduc_poker", max_length=500, description="`holdem`, or an OpenSpiel game string"
    )
    network: PerceptronShape = PerceptronShape()
    traversal: Traversal = Traversal()
    training: DeepCfrTraining = DeepCfrTraining()
    network_options: dict[str, Any] = Field({}, description="the network plug-in's own settings")
    loss_options: dict[str, Any] = Field({}, description="the loss plug-in's own settings")
