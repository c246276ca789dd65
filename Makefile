PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test test-slow lint gpu-check

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/latent-reasoning demo

test: install
	$(BIN)/pytest -m "not slow and not gpu"

test-slow: install
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt lm-eval playwright
	$(BIN)/pytest -m "slow and not gpu"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Uses the current interpreter and downloads nothing, so it runs on a cluster node as it is.
gpu-check:
	$(PYTHON) -c "import sys, torch; sys.exit(0 if torch.cuda.is_available() else 'gpu-check needs a CUDA device')"
	HF_HUB_OFFLINE=1 $(PYTHON) -m pytest -m gpu
	HF_HUB_OFFLINE=1 $(PYTHON) -m benchmarks.speed --setup gpu --parts end_to_end thought tokens samples sft flm
