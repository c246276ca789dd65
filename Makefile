PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test test-slow test-oldest test-newest lint docs gpu-check gpu-tests gpu-table has-gpu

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
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt bitsandbytes "lm-eval[api]" openai playwright \
		llama-cpp-python sentencepiece
	$(BIN)/pytest -m "slow and not gpu"

# Each end of pyproject.toml's ranges, in an environment laid over .venv. `KEEP=torch` keeps .venv's torch.
TESTS ?= -m "not slow and not gpu"

test-oldest test-newest: test-%: install
	$(BIN)/python -m venv --clear .venv/$*
	$(BIN)/python -c "import site; print(f'import site; site.addsitedir({site.getsitepackages()[0]!r})')" \
		> "$$(echo .venv/$*/lib/*/site-packages)/shared.pth"
	$(BIN)/python tests/support/bounds.py $* $(KEEP) > .venv/$*/requirements.txt
	.venv/$*/bin/pip install --no-compile --upgrade --requirement .venv/$*/requirements.txt
	.venv/$*/bin/python -m pytest $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python benchmarks/result_files.py
	$(BIN)/python docs/make_reference.py

# These use the current interpreter and one GPU, and download nothing, so they run on a cluster node as it is.
ON_ONE_GPU = devices=$${CUDA_VISIBLE_DEVICES:-0}; CUDA_VISIBLE_DEVICES=$${devices%%,*} HF_HUB_OFFLINE=1 $(PYTHON) -u

# Compiling takes most of the time, so this leaves to gpu-table all that needs a further graph.
gpu-check: gpu-tests
	$(ON_ONE_GPU) -m benchmarks.speed --setup gpu_check --parts thought tokens sft flm

gpu-tests: has-gpu
	$(ON_ONE_GPU) -m pytest -m gpu

gpu-table: has-gpu
	$(ON_ONE_GPU) -m benchmarks.speed --setup gpu --parts thought tokens end_to_end samples sft flm

has-gpu:
	$(PYTHON) -c "import sys, torch; sys.exit(0 if torch.cuda.is_available() else 'gpu-check needs a CUDA device')"
