PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install latest lowest test test-slow lint dashboards stack-up stack-down

demo: install
	@exec $(BIN)/trustmon demo $(if $(DATA),"$(DATA)")

install: .venv/installed .venv/kernels

# A new .venv with the newest or the oldest versions allowed, for the other targets to use.
lowest: RESOLVE = --resolution lowest-direct --compile-bytecode
latest lowest:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python .venv $(RESOLVE) --editable ".[dev]"
	touch .venv/installed .venv/installed-dev

test: .venv/installed-dev .venv/kernels
	$(BIN)/python -m tests.servers install
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-slow: .venv/installed-dev .venv/kernels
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
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("trustmon needs Python 3.11 or later: name one, as in `make PYTHON=python3.13`")'
	@echo "Installing into .venv, which takes a minute or two."
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# numba would keep a kernel whose own file is unchanged, even if what it calls has changed.
.venv/kernels: $(shell find monitor/engine -name '*.py') | .venv/installed
	@find monitor replay -name '*.nb[ic]' -delete
	$(BIN)/trustmon compile
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
