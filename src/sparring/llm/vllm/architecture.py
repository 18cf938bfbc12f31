"""The limits that vLLM 0.32 derives from a model's config.json, and refuses to start beyond."""

from collections.abc import Mapping

Config = Mapping[str, object]

LENGTH_KEYS = (
    *("max_position_embeddings", "n_positions", "max_seq_len", "seq_length"),
    *("max_sequence_length", "max_seq_length", "seq_len"),
)
# With these kinds of RoPE, the configured length already includes the scaling factor.
SCALED_ROPE = ("yarn", "llama3", "longrope", "su", "deepseek_yarn", "deepseek_llama_scaling")
SHARDED_HEADS = ("num_attention_heads", "n_head", "linear_num_key_heads", "linear_num_value_heads")
MAX_ROPE_FACTOR = 2**20


def context_length(config: Config) -> int | None:
    """The longest --max-model-len, or None if the config sets no limit."""
    lengths = _counts(config, "model_max_length") or _counts(config, *LENGTH_KEYS)
    if not lengths:
        return None
    return int(min(*lengths.values(), 2**40) * _rope_factor(config))


def indivisible_heads(config: Config, tensor_parallel: int) -> str:
    """Those that cannot be split over so many devices, as in `num_attention_heads is 9`."""
    heads = _counts(config, *SHARDED_HEADS)
    # Where there are more devices than key-value heads, each head is copied to several.
    for key, count in _counts(config, "num_key_value_heads").items():
        if tensor_parallel % count:
            heads[key] = count
    return next((f"{key} is {n}" for key, n in heads.items() if n % tensor_parallel), "")


def _rope_factor(config: Config) -> float:
    """transformers 5 renamed `rope_scaling`, and may give a table for each kind of layer."""
    rope = config.get("rope_scaling") or config.get("rope_parameters")
    if not isinstance(rope, dict) or "gemma3" in str(config.get("model_type")):
        return 1
    factor = 1.0
    for table in [inner for inner in rope.values() if isinstance(inner, dict)] or [rope]:
        kind, given = table.get("rope_type", table.get("type")), table.get("factor")
        if kind not in SCALED_ROPE and isinstance(given, int | float):
            factor = given
    return factor if 0 < factor <= MAX_ROPE_FACTOR else 1


def _counts(config: Config, *keys: str) -> dict[str, int]:
    given = {key: config.get(key) for key in keys}
    return {key: n for key, n in given.items() if isinstance(n, int) and n > 0}
