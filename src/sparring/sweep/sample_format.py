"""The JSON in a sample's folder. Users' scripts read these keys, so they cannot change."""

from typing import Any, Literal, NotRequired, TypedDict

from sparring.llm.checkpoints.chat_template import Message

Fingerprint = dict[str, str]  # a digest for each part: weights, tokenizer, tools, task and so on


class DroppedCall(TypedDict):
    name: str
    arguments: object


class AssistantEvent(TypedDict):
    type: Literal["assistant"]
    time: str  # ISO 8601, in UTC
    assistant_turn: int  # from 1
    content: str
    response_start: int  # the reply is response_ids[response_start:response_end]
    response_end: int
    dropped_calls: NotRequired[list[DroppedCall]]  # those beyond agent.calls_per_turn


class ToolEvent(TypedDict):
    type: Literal["tool"]
    time: str
    assistant_turn: int  # that made the call
    tool: str
    arguments: object  # as the model wrote them, so not always an object
    response: Message


Event = AssistantEvent | ToolEvent


class Conversation(TypedDict):
    messages: list[Message]
    events: list[Event]


class EpisodeSummary(TypedDict):
    termination_reason: str
    assistant_turns: int
    user_turns: int
    tool_call_count: int
    prompt_tokens: int
    response_tokens: int  # sampled and observed
    assistant_tokens: int  # sampled only
    response_budget: int
    elapsed_seconds: float


class BuilderRecord(TypedDict):
    returncode: int
    stdout: str  # its tail
    stderr: str
    elapsed_seconds: float


class Origin(TypedDict, total=False):
    """Where a sample's task is from. A bundle's has the first four keys, and a row the others."""

    workspace_after: str
    task_dir: str
    verifier_path: str
    env_builder: BuilderRecord
    data_file: str
    data_row: int  # from 0


class Metadata(Origin):
    """nanoclaw_metadata.json, before `samples.publish` adds the checksums."""

    task_id: str
    status: str  # "ready" or "setup_failed"
    setup_error: NotRequired[str]
    result_dir: str
    rollout_step: int
    rollout_sample_index: int  # of the task among all
    rollout_n: int  # of the sample in its task
    tool_call_count: int
    fingerprint: Fingerprint
    summary: NotRequired[EpisodeSummary]


class ConversationHistory(EpisodeSummary, Conversation):
    """conversation_history.json."""

    task_id: str
    status: Literal["completed", "failed"]
    final_answer: str | None


class Rollout(TypedDict):
    task_id: str
    step: int
    sample_index: int
    rollout_n: int


class RewardInput(TypedDict):
    """What an episode gives a verl job's reward, besides its row."""

    solution_str: str  # the whole response, with observations and without special tokens
    extra_info: dict[str, Any]  # added to the row's


class Trajectory(Conversation):
    """trajectory.json."""

    request_id: str
    summary: EpisodeSummary
    rollout: Rollout
    workspace: Metadata
    prompt_ids: NotRequired[list[int]]  # a reference row has no ids
    response_ids: NotRequired[list[int]]
    response_mask: NotRequired[list[int]]  # 1 where the model sampled the id
    response_logprobs: NotRequired[list[float]]  # 0 where it did not
    reward_input: NotRequired[RewardInput]  # of a row


class Score(TypedDict):
    """sparring_score.json, or a task's floor. Without a `score` it has a `cause`."""

    # total_score / 100, clipped to [0, 1]; or a reward's `acc`, or else its `score`
    score: float | None
    # why the verifier gave none. The score is then 0, if a model may be the reason
    cause: str | None
    detail: NotRequired[str]  # of the cause
    score_of_listed: NotRequired[float | None]  # total_score over the details' summed max_score
    total_score: NotRequired[float]
    details: NotRequired[list[object]]  # as the verifier wrote them
    reward: NotRequired[dict[str, Any]]  # all that a verl job's reward returned
    ground_truth: NotRequired[str]  # of its row, for show
    verifier: NotRequired[str]  # a digest of the verifier, the task and the judge's model
