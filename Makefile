PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo install test test-service lint

demo: $(VENV)/.core
	$(BIN)/holdsup demo

install: $(VENV)/.core

test: $(VENV)/.test
	$(BIN)/python -m pytest -n 2 --dist loadfile -m "not service"

# Needs Chromium, PostgreSQL and docker-compose on the PATH.
test-service: $(VENV)/.test
	$(BIN)/python -m pytest -n 2 --dist loadfile -m service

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
