"""A sweep's settings. docs/sweep-reference.md lists them with their environment variables."""

from typing import Any, Literal

from pydantic import Field

from sparring.config.section import Section
from sparring.llm.settings import DAY, SamplingSettings, Seconds, VllmSettings

MAX_MODELS, MAX_TOKENS = 1000, 2**21


class Budgets(Section):
    assistant_turns: int = Field(
        35, ge=1, le=10_000, description="the most generations in an episode"
    )
    user_turns: int = Field(
        35, ge=1, le=10_000, description="the most observation turns in an episode"
    )
    prompt_tokens: int = Field(
        8192, ge=1, le=MAX_TOKENS, description="a task with a longer prompt is left unscored"
    )
    response_tokens: int = Field(
        22_768, ge=1, le=MAX_TOKENS, description="sampled and observation tokens in an episode"
    )
    assistant_tokens: int = Field(
        16_384, ge=1, le=MAX_TOKENS, description="sampled tokens, over all of an episode's turns"
    )
    observation_characters: int = Field(
        8192, ge=2, le=2**20, description="a longer observation is truncated in the middle"
    )


class AgentSettings(Section):
    system_prompt: str = Field("", description="a file that replaces the built-in system prompt")
    user_prompt: str = Field(
        "", description="a template file for the user message; `{task}` stands for the task"
    )
    tool_config: str = Field("", description="verl's tool YAML, to replace the built-in schemas")
    parser: Literal["qwen3_coder", "hermes"] = Field(
        "qwen3_coder", description="the tool-call parser: `qwen3_coder` or `hermes`"
    )
    calls_per_turn: int = Field(
        1, ge=1, le=100, description="tool calls run in a turn; later ones are only recorded"
    )
    allow_bash: bool = Field(True, description="if false, `bash` answers with an error")
    bash_filter: bool = Field(
        True, description="refuse the commands that training's text filter refuses"
    )
    max_steps: int = Field(
        0,
        ge=0,
        description="the built-in system prompt asks to finish in this many turns; 0 omits that",
    )
    tool_timeout: Seconds = Field(20, gt=0, le=600, description="seconds that a file tool may take")


class SandboxSettings(Section):
    kind: Literal["auto", "bubblewrap", "landlock", "off"] = Field(
        "auto", description="`auto`, `bubblewrap`, `landlock` or `off`"
    )
    python: str = Field(
        "", description="the interpreter that runs task code; empty means Sparring's"
    )
    builder_timeout: Seconds = Field(
        600, gt=0, le=DAY, description="seconds that a builder may take"
    )
    verifier_timeout: Seconds = Field(
        300, gt=0, le=DAY, description="seconds that a verifier may take"
    )
    memory_mb: int = Field(
        4096, ge=64, description="the memory limit of a command and its descendants"
    )
    processes: int = Field(
        256, ge=8, description="the most processes in a command and its descendants"
    )
    file_mb: int = Field(512, ge=1, description="the largest file that a command may write")


class JudgeSettings(Section):
    url: str = Field("", description="an OpenAI-compatible server that verifiers may call")
    model: str = Field("", description="the judge's model name")


class VerlSettings(Section):
    """For the rows of `data`. A job's saved settings give most of these."""

    prompt_key: str = Field("prompt", description="the column of chat messages")
    source_key: str = Field("data_source", description="the column that names a row's category")
    default_agent: Literal["single_turn_agent", "tool_agent"] = Field(
        "single_turn_agent", description="the loop of a row without an `agent_name`"
    )
    long_prompts: Literal["skip", "cut"] = Field(
        "skip", description="a prompt over its budget goes unscored (`skip`), or loses its start"
    )
    template_kwargs: dict[str, Any] = Field(
        {}, description="for the chat template, such as `{enable_thinking = false}`"
    )
    reward_kwargs: dict[str, Any] = Field({}, description="further arguments of the reward")
    needs_acc: bool = Field(
        False, description="refuse a reward without `acc`, as the job adds a penalty to its score"
    )
    function_tools: str = Field("", description="a Python file of verl's function tools")
    truncate_side: Literal["left", "middle", "right"] = Field(
        "middle", description="the part of a long observation that is cut"
    )
    folder: str = Field(
        "", description="where the job's own modules are found; empty means the working folder"
    )
    readable: list[str] = Field(
        [], max_length=100, description="other files and folders that its code may read"
    )
    variables: list[str] = Field(
        [], max_length=100, description="names of your environment variables that its code gets"
    )
    servers: list[str] = Field(
        [], max_length=100, description="those that its code may reach, as `HOST:PORT` or a URL"
    )
    timeout: Seconds = Field(
        120, gt=0, le=DAY, description="seconds that a reward or a tool call may take"
    )


class GameSettings(Section):
    ladder: list[str] = Field(
        [],
        max_length=20,
        description="players that each model is rated against; the first is 0 Elo",
    )
    game: str = Field("", description="the ladder's board game; empty means its runs', or Xiangqi")
    games: int = Field(20, ge=2, le=2000, description="against each player of the ladder")
    simulations: int = Field(64, ge=1, le=10_000, description="a move, for the ladder's runs")
    exploit: list[str] = Field(
        [], max_length=10, description="small games, such as `kuhn`, to give an exploitability in"
    )
    samples: int = Field(20, ge=1, le=10_000, description="answers at each information state")
    max_tokens: int = Field(
        4096, ge=1, le=MAX_TOKENS, description="for a move; at most half the server's context"
    )
    legal_moves: bool = Field(True, description="whether a prompt lists the legal moves")

    @property
    def any(self) -> bool:
        return bool(self.ladder or self.exploit)


class SweepSettings(Section):
    tasks: str = Field("", description="the bundle's folder")
    data: list[str] = Field(
        [], max_length=1000, description="files of verl's rows, in place of a bundle"
    )
    reward: str = Field(
        "", description="the rows' reward, as `FILE.py` or `FILE.py:NAME`; empty means verl's own"
    )
    job_config: str = Field("", description="a verl job's saved settings")
    output: str = Field("", description="the folder of results")
    tensorboard: str = Field("", description="a job's TensorBoard folder, to add the scores to")
    pick: bool = Field(False, description="spend episodes on finding the best checkpoint")
    pick_rounds: int = Field(
        0, ge=0, le=3, description="a pick's rounds after the first; 0 goes by the cost of loading"
    )
    models: list[str] = Field(
        [], max_length=MAX_MODELS, description="the checkpoints, each as `NAME=PATH` or `PATH`"
    )
    model_list: str = Field("", description="a file of checkpoints, one `name|path` a line")
    llms: list[str] = Field(
        [], max_length=100, description="chat-completions servers for reference rows, as `NAME=URL`"
    )
    watch: bool = Field(False, description="wait for a training job's new checkpoints")
    watch_settle: Seconds = Field(
        10, gt=0, le=DAY, description="seconds that a new checkpoint's files must stay unchanged"
    )
    watch_timeout: Seconds = Field(
        0, ge=0, description="stop watching after so many idle seconds; 0 means never"
    )
    samples: int = Field(1, ge=1, le=1000, description="episodes of each task for each checkpoint")
    workers: int = Field(
        32, ge=1, le=1024, description="the most concurrent requests to the servers"
    )
    batch_size: int = Field(
        16, ge=1, le=4096, description="episodes in progress beyond `2 * workers`"
    )
    logprobs: bool = Field(False, description="keep each sampled token's log-probability")
    save_workspace_before: bool = Field(
        False, description="keep the initial workspace in each sample's folder"
    )
    score: bool = Field(True, description="run the verifiers")
    validate_only: bool = Field(False, description="check the checkpoints and stop")
    resume: bool = Field(True, description="keep finished samples; if false, redo them all")
    overwrite: bool = Field(
        True, description="if false, never replace a sample, even a damaged one"
    )
    replace_other: bool = Field(
        False, description="redo samples whose fingerprint differs, as `--overwrite` does"
    )
    continue_on_error: bool = Field(True, description="if a checkpoint fails, go on to the next")
    budgets: Budgets = Budgets()
    sampling: SamplingSettings = SamplingSettings()
    agent: AgentSettings = AgentSettings()
    vllm: VllmSettings = VllmSettings()
    sandbox: SandboxSettings = SandboxSettings()
    judge: JudgeSettings = JudgeSettings()
    verl: VerlSettings = VerlSettings()
    games: GameSettings = GameSettings()

    @property
    def tasks_named(self) -> str:
        return ", ".join(self.data) or self.tasks
