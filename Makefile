PYTHON ?= python3
PRESET ?= xiangqi
MINUTES ?= 10
FAULTS ?= 110
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt $(PIP_FLAGS)

# On Linux, pip's usual torch brings several GB of CUDA. Empty means pip's usual torch.
ifeq ($(shell uname -s)$(shell command -v nvidia-smi),Linux)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
endif

QUICK_TESTS := tests/test_*.py tests/algorithms tests/api tests/config tests/games tests/kernels \
	tests/openspiel tests/runs tests/runtime tests/xiangqi/records tests/xiangqi/rules \
	tests/holdem/test_cards.py tests/holdem/test_rules.py tests/networks/test_adam.py \
	tests/sweep/test_checkpoints.py tests/sweep/test_episode.py tests/sweep/test_inputs.py \
	tests/sweep/test_parsers.py --ignore=tests/api/test_documented_code.py \
	--ignore=tests/api/test_training.py --ignore=tests/algorithms/deepcfr/test_trainer.py

.PHONY: train test test-quick test-oracles test-faults test-compose test-kubernetes lint protos bench

train: .venv/installed
	@$(BIN)/sparring train $(PRESET) --minutes $(MINUTES) $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -n 4 --dist loadfile --no-loadscope-reorder $(ARGS)

test-quick: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile $(QUICK_TESTS) $(ARGS)

test-oracles: .venv/installed-dev
	SPARRING_TEST_ORACLES=1 $(BIN)/pytest -n 2 tests/xiangqi/records tests/xiangqi/rules tests/holdem \
		tests/matches/test_poker.py tests/end_to_end/test_learning.py $(ARGS)

test-faults: .venv/installed-dev
	SPARRING_TEST_FAULTS=$(FAULTS) NUMBA_BOUNDSCHECK=1 \
		$(BIN)/pytest -n 2 -rP --show-capture=stdout tests/faults \
		tests/training/test_ranks.py tests/sweep/test_results.py tests/end_to_end/test_live_endings.py $(ARGS)

test-compose: .venv/installed-dev
	$(BIN)/pytest -m compose -s -v tests/deploy $(ARGS)

test-kubernetes: .venv/installed-dev
	$(BIN)/pytest -m kubernetes tests/deploy $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	scripts/protos --check

protos:
	scripts/protos

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	@echo "Installing into .venv; this takes a minute or two."
	@$(PYTHON) -m venv .venv
ifneq ($(TORCH_INDEX),)
	@$(INSTALL) --no-deps --retries 1 --timeout 15 --index-url $(TORCH_INDEX) torch \
		|| echo "The CPU build of torch could not be had; taking pip's usual one."
endif
	@$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	@$(INSTALL) --editable '.[dev]'
	@$(INSTALL) --no-deps trl  # for its copy of Qwen3.5's chat template
	@touch $@
