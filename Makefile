PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# One process with one thread on each core. Each takes neighbouring tests, which share their fixtures and compiled graphs.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 8 --dist worksteal

# Without cached bytecode, each process that a test starts would compile torch's source again.
export PYTHONDONTWRITEBYTECODE :=
export PYTHONPYCACHEPREFIX := $(CURDIR)/.venv/bytecode

.PHONY: install install-extras demo test test-slow test-all test-oldest test-newest lint docs gpu-check

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@

install-extras: install
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt bitsandbytes "lm-eval[api]" openai playwright \
		llama-cpp-python sentencepiece nbclient ipykernel

demo: install
	$(BIN)/latent-reasoning demo

test: install
	$(PYTEST) -m "not slow and not gpu"

test-slow: install-extras
	$(PYTEST) -m "slow and not gpu"

test-all: install-extras
	$(PYTEST) -m "not gpu" --durations 25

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

# With the current interpreter, so that it runs on a cluster node as it is.
gpu-check:
	$(PYTHON) -m tests.gpu
