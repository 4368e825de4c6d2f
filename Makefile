PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
DEMO := build/demo
LETTER := examples/letter

.PHONY: demo test lint clean

demo: $(VENV)/for-use
	@mkdir -p $(DEMO)
	$(BIN)/hcc train $(LETTER)/train.csv --test $(LETTER)/test.csv --method bhcd -o $(DEMO)/model.pkl
	cd $(DEMO) && $(abspath $(BIN))/hcc compile model.pkl --budget 400KB
	@printf '\nThe default method, auto, in a hundredth of that flash:\n\n'
	$(BIN)/hcc train $(LETTER)/train.csv --test $(LETTER)/test.csv --time-limit 75 -o $(DEMO)/letter.pkl
	cd $(DEMO) && $(abspath $(BIN))/hcc compile letter.pkl --budget 4KB --report letter.html

test: $(VENV)/for-development
	$(BIN)/pytest -n auto --dist worksteal

lint: $(VENV)/for-development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

clean:
	rm -rf $(VENV) build

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/for-use: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[zig]"
	touch $@

$(VENV)/for-development: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
