"""The keys of report.json. docs/sweep-reference.md says how each figure is computed."""

from typing import Literal, NotRequired, TypedDict

from sparring.sweep.games.results import GameScores
from sparring.sweep.output import Conditions


class ScoreDifference(TypedDict):
    """One checkpoint's score minus another's, paired by task."""

    mean: float
    interval: list[float]  # [low, high], at 95%
    tasks: int  # that both have a score for
    p: float
    p_corrected: NotRequired[float]  # `statistics.correct` adds these two
    real: NotRequired[bool]


class ModelReport(TypedDict):
    name: str
    step: int | None
    mean_score: float | None  # None, as is the interval, if no sample has a score
    interval: list[float] | None
    mean_score_of_listed: float | None
    scored: int  # samples
    zeroed_by_cause: dict[str, int]  # those of them that scored 0 since their verifier failed
    zeroed_examples: dict[str, str]  # by cause
    unscored: int
    unscored_by_cause: dict[str, int]
    unscored_examples: dict[str, str]  # by cause
    pass_at_k: dict[str, float]  # by k
    categories: dict[str, float | None]
    stop_reasons: dict[str, int]
    means: dict[str, float | None]  # tokens, turns and tool calls per episode
    without_fingerprint: int  # legacy samples
    conditions: Conditions | None
    task_scores: dict[str, float]  # each scored task's mean
    token_exact: bool  # False for a reference row
    games: GameScores | None
    ranked: bool
    difference_from_first: ScoreDifference | None
    difference_from_best: ScoreDifference | None


class Floor(TypedDict):
    """What the untouched workspaces, or empty answers, score."""

    mean_score: float | None
    tasks: int  # that have a floor
    task_scores: dict[str, float | None]


class Conduct(TypedDict):
    """Shares of one model's episodes."""

    limit_hit: float  # that a budget ended
    malformed_call: float  # with a call that could not be read, or that named no tool
    tool_error: float  # in which a verl job's tool raised, crashed or hung
    flagged: float
    all_passed: float | None  # of its tasks: the chance that all of `k` samples pass
    k: int  # the same for every model
    tool_error_example: str


class Flag(TypedDict):
    """An episode that may have gone for the score and not the task."""

    model: str
    task: str
    sample: int
    kind: str  # "wrote_score_file" or "looked_for_verifier"
    text: str  # from its tool call


class PickRound(TypedDict):
    checkpoints: list[str]
    tasks: int
    samples: int  # of each task


class Pick(TypedDict):
    name: str
    score: float  # on episodes that had no part in the choice
    interval: list[float]
    episodes: int  # of all its rounds
    contenders: list[str]  # that cannot be told from it
    scored_on: Literal["fresh_samples", "held_back_tasks"]
    rounds: list[PickRound]  # the last gives the score
    left_out: list[str]  # checkpoints that failed
    unscored: NotRequired[int]  # of the last round's samples


def entrants(pick: Pick) -> set[str]:
    return {*pick["rounds"][0]["checkpoints"], *pick["left_out"]}


class SweepReport(TypedDict):
    format: NotRequired[int]
    output: str
    tasks: int
    first: str | None  # the first checkpoint that has a score
    best: str | None  # None if the leader does not beat the floor
    tied_for_best: list[str]
    floor: Floor
    models: list[ModelReport]
    scale: list[float]  # [0, 1], widened to hold every score
    behaviour: dict[str, Conduct]  # by model
    flags: list[Flag]  # at most 100 of each model
    pick: NotRequired[Pick]
    failures: NotRequired[dict[str, str]]  # from `run_sweep`: why a checkpoint did not finish
    skipped: NotRequired[dict[str, str]]  # from `run_sweep`: why a training job's step was not run
