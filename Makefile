# Every target sets up what it needs: Python 3.11 or later, git and make are enough to start.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet

.PHONY: render test lint e2e docs bench lock clean

# This project is never synced, so nothing counts as released and rendered/ shows what the compiler makes today.
render: .venv/run.ok
	$(BIN)/traingen render --base none

test: .venv/test.ok
	$(BIN)/pytest -q -n auto --dist worksteal --ignore tests/e2e

lint: .venv/check.ok
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/traingen render --check --base none

e2e: .venv/check.ok
	$(BIN)/pytest -q -n 2 --dist loadfile tests/e2e

docs: .venv/run.ok
	$(BIN)/python docs/reference/generate.py

bench: .venv/run.ok
	$(BIN)/python -m compileall -q generator
	$(BIN)/python -m benchmarks.run

lock: .venv/run.ok
	$(PIP) install uv
	$(LOCK) -o requirements/check.txt pyproject.toml --group test --group check
	$(LOCK) -o requirements/test.txt -c requirements/check.txt pyproject.toml --group test
	$(LOCK) -o requirements/run.txt -c requirements/check.txt pyproject.toml

LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

clean:
	rm -rf .venv .tools dist

.venv/run.ok: requirements/run.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) install --no-deps -r $< -e .
	$(BIN)/python -m compileall -q generator
	touch $@

.venv/test.ok: requirements/test.txt .venv/run.ok
	$(PIP) install --no-deps -r $<
	touch $@

.venv/check.ok: requirements/check.txt .venv/test.ok
	$(PIP) install --no-deps -r $<
	touch $@
