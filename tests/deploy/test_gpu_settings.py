"""What only a machine with GPUs would otherwise show."""

from pathlib import Path

import yaml

from sparring.sweep.settings import SweepSettings

ROOT = Path(__file__).parents[2]


def test_composes_vllm_bounds_its_context_and_its_sequences():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    bounds = f"--max-model-len auto --max-num-seqs {SweepSettings().workers}"
    assert services["vllm"]["command"].endswith(bounds + " ${VLLM_ARGS:-}")
