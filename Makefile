PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin

.PHONY: run test test-live lint setup

run: setup
	@$(BIN)/hitherto $(if $(wildcard .env),--env-file .env) chat

# In the order of their names: by their number of tests, the longest files would start last.
test: setup
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

# Against the model that your environment names. It is slow, or costs money.
test-live: setup
	$(BIN)/pytest -s -m live tests/agent/test_live.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install -c constraints.txt -e ".[dev]"
	touch $@
