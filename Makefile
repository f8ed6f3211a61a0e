PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test test-slow lint dashboards stack-up stack-down

demo: install
	@exec $(BIN)/trustmon demo $(if $(DATA),"$(DATA)")

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/python -m tests.servers install
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/python -m tests.servers install
	$(BIN)/pytest -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

dashboards: .venv/installed-dev
	$(BIN)/python -m grafana.generator

stack-up: .venv/installed-dev
	$(BIN)/python -m tests.servers install
	$(BIN)/python -m tests.servers up

stack-down: .venv/installed-dev
	$(BIN)/python -m tests.servers down

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
