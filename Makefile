PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test test-slow test-oldest test-newest lint docs gpu-check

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

# With the current interpreter, so that it runs on a cluster node as it is.
gpu-check:
	$(PYTHON) -m tests.gpu
