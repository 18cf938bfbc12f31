"""A LoRA adapter, which verl's merger leaves beside the unchanged base weights."""

from dataclasses import dataclass
from pathlib import Path

from sparring.errors import InputError
from sparring.llm.json_files import read_object

FOLDER, CONFIG = "lora_adapter", "adapter_config.json"
WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
VLLM_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # the values that --max-lora-rank takes
MERGE_HINT = "merge it with PEFT's merge_and_unload(), as docs/sweep-reference.md shows"


@dataclass(frozen=True)
class Adapter:
    path: Path

    def weight_files(self) -> list[Path]:
        return [self.path / name for name in WEIGHTS if (self.path / name).is_file()]

    def files(self) -> list[Path]:
        return [*filter(Path.is_file, [self.path / CONFIG]), *self.weight_files()]

    def max_rank(self) -> int:
        """The least --max-lora-rank that holds it."""
        config = read_object(self.path / CONFIG)
        ranks = [config.get("r", 0)]
        by_module = config.get("rank_pattern")
        if isinstance(by_module, dict):
            ranks += by_module.values()
        if not all(isinstance(rank, int) and rank > 0 for rank in ranks):
            raise InputError(f"{self.path / CONFIG} needs the adapter's rank, as `r`")
        for allowed in VLLM_RANKS:
            if max(ranks) <= allowed:
                return allowed
        raise InputError(f"{self.path} has a rank over vLLM's {VLLM_RANKS[-1]}; {MERGE_HINT}")

    def check_servable(self) -> None:
        path = self.path / CONFIG
        config = read_object(path)
        alpha = config.get("lora_alpha")
        if not isinstance(alpha, int | float) or not alpha:
            raise InputError(
                f"{path} has lora_alpha {alpha!r:.20}, so the adapter would change nothing. "
                "Some releases of verl's merger write 0; set it to the lora_alpha of training"
            )
        if not self.weight_files():
            raise InputError(f"{self.path} lacks {WEIGHTS[0]}")
        self.max_rank()
        for feature in ("use_dora", "modules_to_save", "lora_bias"):
            if config.get(feature):
                raise InputError(f"{path} has {feature}, which vLLM cannot serve; {MERGE_HINT}")
