PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test check bench lock

run: .venv/.ready
	@$(BIN)/askdesk serve

test: .venv/.ready-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

check: .venv/.ready-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.ready-dev
	$(BIN)/python -m benchmarks.peers.compare

# Pins what pyproject.toml asks for, for every system and every Python from 3.11 on.
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --no-header
lock: .venv/.ready-dev
	$(LOCK) pyproject.toml -o requirements.txt
	$(LOCK) --group dev --constraints requirements.txt -o requirements-dev.txt

.venv/.ready: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("askdesk needs Python 3.11 or newer: make PYTHON=python3.12")'
	@echo "Installing askdesk into .venv. This takes a few minutes, once."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -r requirements.txt -e .
	@touch $@

.venv/.ready-dev: requirements-dev.txt .venv/.ready
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -r requirements-dev.txt
	@touch $@
