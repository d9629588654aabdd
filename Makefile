PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# One thread for each test process: the libraries' idle threads spin, and starve the other process.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile
# The cheapest stage that loads optbinning and its solver.
DEMO ?= --only bins --effort quick

.PHONY: demo install test test-service test-install lint

demo: $(VENV)/.core
	$(BIN)/holdsup demo

install: $(VENV)/.core

test: $(VENV)/.test
	$(PYTEST) -m "not service"

# Needs Chromium, PostgreSQL and docker-compose on the PATH.
test-service: $(VENV)/.test
	$(PYTEST) -m service

# As a new user would: the last commit, from its git URL, with uv and no pins. The demo must reach its report.
test-install: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; \
	$(BIN)/uv venv --quiet --python $(BIN)/python "$$fresh/venv"; \
	$(BIN)/uv pip install --quiet --python "$$fresh/venv" "holdsup @ git+file://$(CURDIR)@$$(git rev-parse HEAD)"; \
	cd "$$fresh"; unset PYTHONPATH; \
	HOLDSUP_HOME="$$fresh/home" venv/bin/holdsup demo $(DEMO); \
	test -s holdsup-out/report.html; test -s holdsup-out/bins/uplift.csv

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[test,catboost,dask,postgres]"
	touch $@ $(VENV)/.core

$(VENV)/.lint: $(VENV)/.test
	$(INSTALL) ".[lint]"
	touch $@
