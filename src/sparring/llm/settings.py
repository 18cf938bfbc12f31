"""The `sampling` and `vllm` sections of settings. docs/sweep-reference.md lists them."""

from typing import Literal

from pydantic import Field

from sparring.config.section import Section

DAY = 86_400
Seconds = float


class SamplingSettings(Section):
    temperature: float = Field(1.0, ge=0, le=2, description="0 is greedy")
    top_p: float = Field(0.95, gt=0, le=1, description="as in vLLM")
    top_k: int = Field(20, ge=-1, description="as in vLLM")
    min_p: float = Field(0.0, ge=0, le=1, description="as in vLLM")
    presence_penalty: float = Field(0.0, ge=-2, le=2, description="as in vLLM")
    frequency_penalty: float = Field(0.0, ge=-2, le=2, description="as in vLLM")
    repetition_penalty: float = Field(1.0, gt=0, le=10, description="as in vLLM")

    @property
    def is_greedy(self) -> bool:
        return self.temperature == 0 or self.top_k == 1


class VllmSettings(Section):
    command: str = Field("vllm serve", min_length=1, description="the command that starts a server")
    arguments: list[str] = Field([], description="extra arguments, which override Sparring's")
    endpoints: list[str] = Field(
        [], max_length=256, description="URLs of running servers to use instead"
    )
    swap: Literal["managed", "always", "never"] = Field(
        "never",
        description="swap weights `never`, on servers that we start (`managed`), or `always`",
    )
    nodes: int = Field(
        1, ge=1, le=1024, description="how many nodes run the same command on one output folder"
    )
    rank: int = Field(
        -1, ge=-1, description="this node's number, from 0; -1 means the scheduler's variable"
    )
    node_timeout: Seconds = Field(
        30, ge=1, le=DAY, description="seconds of silence after which a node's work is taken over"
    )
    devices: int = Field(
        0, ge=0, le=256, description="how many devices to use; 0 means all that are found"
    )
    tensor_parallel: int = Field(
        0,
        ge=0,
        le=256,
        description="devices per replica; 0 means the largest of 4, 2 and 1 that fits",
    )
    max_num_batched_tokens: int = Field(16_384, ge=1, description="as in vLLM")
    gpu_memory_utilization: float = Field(0.7, gt=0, le=1, description="as in vLLM")
    enforce_eager: bool = Field(False, description="as in vLLM")
    start_timeout: Seconds = Field(
        1800, gt=0, le=DAY, description="seconds that a start or a weight swap may take"
    )
    request_timeout: Seconds = Field(
        3600, gt=0, le=DAY, description="seconds that one generation may take"
    )
    retries: int = Field(
        7, ge=0, le=100, description="retries of a request, with backoff of 0.5, 1, 2 … 30 s"
    )
    release_timeout: Seconds = Field(
        600, ge=0, le=DAY, description="seconds to wait for GPU memory to be freed"
    )
    cooldown: Seconds = Field(
        20,
        ge=0,
        le=DAY,
        description="seconds between servers, where device memory cannot be measured",
    )

    @property
    def loads_weights(self) -> bool:
        """Whether the servers read them from the checkpoint's folder."""
        return not self.endpoints or self.swap == "always"
