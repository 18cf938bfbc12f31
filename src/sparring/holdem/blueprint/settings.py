"""The card model's settings."""

from pydantic import Field

from sparring.config.section import Section


class CardModel(Section):
    labels: int = Field(
        100_000,
        ge=1000,
        le=10**7,
        description="labelled flops and turns that hold'em's card model is fitted to",
    )
    steps: int = Field(2000, ge=1, le=10**6, description="gradient steps of the card model's fit")
