"""What only a machine with GPUs would otherwise show."""

from pathlib import Path

import yaml

from sparring.sweep.settings import SweepSettings

ROOT = Path(__file__).parents[2]


def test_composes_vllm_bounds_its_context_and_its_sequences():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    bounds = f"--max-model-len auto --max-num-seqs {SweepSettings().workers}"
    assert services["vllm"]["command"].endswith(bounds + " ${VLLM_ARGS:-}")


def test_the_gpu_learner_has_more_shared_memory_than_dockers_64_mb_for_nccl():
    services = yaml.safe_load((ROOT / "docker-compose.gpu.yml").read_text())["services"]
    assert int(services["learner"]["shm_size"].removesuffix("gb")) >= 1
