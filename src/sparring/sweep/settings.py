"""A sweep's settings. docs/sweep-settings.md lists them with their environment variables."""

from typing import Literal

from pydantic import Field

from sparring.config.section import Section
from sparring.llm.settings import DAY, SamplingSettings, Seconds, VllmSettings

MAX_MODELS, MAX_TOKENS = 1000, 2**21


class Budgets(Section):
    assistant_turns: int = Field(35, ge=1, le=10_000, description="generations in an episode")
    user_turns: int = Field(35, ge=1, le=10_000, description="turns of observations")
    prompt_tokens: int = Field(
        8192, ge=1, le=MAX_TOKENS, description="a task with a longer prompt is left unscored"
    )
    response_tokens: int = Field(
        22_768, ge=1, le=MAX_TOKENS, description="the model's and the observations' together"
    )
    assistant_tokens: int = Field(
        16_384, ge=1, le=MAX_TOKENS, description="the model's, over all its turns"
    )
    observation_characters: int = Field(
        8192, ge=2, le=2**20, description="a longer observation loses its middle"
    )


class AgentSettings(Section):
    system_prompt: str = Field("", description="a file to use instead of ours")
    user_prompt: str = Field("", description="likewise; `{task}` in it stands for the task")
    tool_config: str = Field("", description="verl's tool YAML, to use instead of our schemas")
    parser: Literal["qwen3_coder", "hermes"] = Field(
        "qwen3_coder", description="of tool calls: `qwen3_coder` or `hermes`"
    )
    calls_per_turn: int = Field(1, ge=1, le=100, description="later ones are recorded, not run")
    allow_bash: bool = Field(True, description="if false, `bash` answers with an error")
    bash_filter: bool = Field(True, description="refuse by text what training refuses")
    max_steps: int = Field(0, ge=0, description="turns that our system prompt asks for; 0 none")
    tool_timeout: Seconds = Field(20, gt=0, le=600, description="seconds, for the file tools")


class SandboxSettings(Section):
    kind: Literal["auto", "bubblewrap", "landlock", "off"] = Field(
        "auto", description="`auto`, `bubblewrap`, `landlock` or `off`"
    )
    python: str = Field("", description="the interpreter of task code; empty means our own")
    builder_timeout: Seconds = Field(600, gt=0, le=DAY, description="seconds")
    verifier_timeout: Seconds = Field(300, gt=0, le=DAY, description="seconds")
    memory_mb: int = Field(4096, ge=64, description="for a command and its descendants")
    processes: int = Field(256, ge=8, description="likewise")
    file_mb: int = Field(512, ge=1, description="the largest file that it may write")


class JudgeSettings(Section):
    url: str = Field("", description="an OpenAI-compatible server that verifiers may ask")
    model: str = Field("", description="its model's name")


class SweepSettings(Section):
    tasks: str = Field("", description="the bundle's folder")
    output: str = Field("", description="the folder of results")
    models: list[str] = Field([], max_length=MAX_MODELS, description="each `NAME=PATH` or `PATH`")
    model_list: str = Field("", description="or a file with a `name|path` on each line")
    samples: int = Field(1, ge=1, le=1000, description="episodes of each task for each checkpoint")
    workers: int = Field(32, ge=1, le=1024, description="requests to the servers at once")
    batch_size: int = Field(
        16, ge=1, le=4096, description="episodes kept open beyond two for each worker"
    )
    logprobs: bool = Field(False, description="keep each sampled token's log-probability")
    save_workspace_before: bool = Field(False, description="in each sample's folder")
    score: bool = Field(True, description="run the verifiers")
    validate_only: bool = Field(False, description="check the checkpoints and stop")
    resume: bool = Field(True, description="keep finished samples; if false, redo them all")
    overwrite: bool = Field(
        True, description="if false, never replace a sample, even a damaged one"
    )
    replace_other: bool = Field(False, description="redo samples that have another fingerprint")
    continue_on_error: bool = Field(True, description="go on past a checkpoint that fails")
    budgets: Budgets = Budgets()
    sampling: SamplingSettings = SamplingSettings()
    agent: AgentSettings = AgentSettings()
    vllm: VllmSettings = VllmSettings()
    sandbox: SandboxSettings = SandboxSettings()
    judge: JudgeSettings = JudgeSettings()
