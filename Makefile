PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# One thread for each test process: the libraries' idle threads spin, and starve the other process.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile

.PHONY: demo install test test-service lint

demo: $(VENV)/.core
	$(BIN)/holdsup demo

install: $(VENV)/.core

test: $(VENV)/.test
	$(PYTEST) -m "not service"

# Needs Chromium, PostgreSQL and docker-compose on the PATH.
test-service: $(VENV)/.test
	$(PYTEST) -m service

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
