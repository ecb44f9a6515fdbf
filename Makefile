PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/server.installed
	$(BIN)/keyplan demo

test: .venv/dev.installed
	$(BIN)/pytest

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/%.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable ".[$*]"
	touch $@
