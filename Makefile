# Each target sets up what it needs in .venv, from Python 3.14 or newer.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt
KERNELS := $(wildcard src/oddsmith/kernels/*.py)

.PHONY: demo test lint docs drop-in gpu schema constraints

demo: .venv/installed
	$(BIN)/oddsmith fit examples/german_credit.csv --target risk --event bad -o .venv/model.json

test: .venv/installed-dev .venv/kernels
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/mkdocs build

drop-in: .venv/installed-dev
	PYTHONPATH=tests $(BIN)/pytest -q -c /dev/null -p drop_in -p no:cacheprovider -W ignore \
		--pyargs sklearn.linear_model.tests.test_logistic

# It installs nothing: run it with a Python whose PyTorch or CuPy suits the card.
gpu:
	PYTHONPATH=src $(PYTHON) -m pytest -q --noconftest tests/scale/test_arrays.py
	PYTHONPATH=src $(PYTHON) -m benchmarks.gpu

schema: .venv/installed
	$(BIN)/python -c 'import json, oddsmith.model.file as f; print(json.dumps(f.schema(), indent=2))' \
		> docs/model.schema.json

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.14 --extra dev --extra gpu --upgrade \
		--no-header --no-annotate pyproject.toml -o constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/installed: $(BIN)/uv pyproject.toml constraints.txt
	$(INSTALL) -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) -e '.[dev]'
	touch $@

# Each edit to a kernel leaves the old compiled files behind.
.venv/kernels: $(BIN)/uv $(KERNELS)
	rm -f src/oddsmith/kernels/__pycache__/*.nb[ic]
	touch $@
