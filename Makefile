PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint docs lock

demo: $(VENV)/.installed  ## Simulate a small study and run both levels on it
	$(BIN)/fbnapp-demo demo

test: $(VENV)/.dev-installed  ## Run the tests
	$(BIN)/pytest -n auto

lint: $(VENV)/.dev-installed  ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/.dev-installed  ## Build the manual in build/docs
	$(BIN)/sphinx-build -q -W --keep-going docs build/docs

lock: $(VENV)/.installed  ## Resolve setup.cfg's ranges again
	$(BIN)/pip install -q uv
	$(BIN)/uv pip compile $(LOCK) -o requirements.txt
	$(BIN)/uv pip compile $(LOCK) -o requirements-dev.txt --extra dev -c requirements.txt

.PHONY: boutiques check-package check-container check-slurm

boutiques: $(VENV)/.installed  ## Generate the Boutiques descriptor again
	$(BIN)/python -m fbnapp.cli.boutiques > deploy/boutiques.json

check-package: $(VENV)/.dev-installed  ## Build the last commit into dist/, install it elsewhere and run the demo
	deploy/check_package.sh

check-container: $(VENV)/.installed  ## Build the image, and run it under buildah and Apptainer (as root, on Debian)
	deploy/check_container.sh

check-slurm: $(VENV)/.installed  ## Take a simulated study through a SLURM on loopback (as root, on Debian)
	deploy/check_slurm.sh

LOCK := -q setup.cfg --upgrade --universal --python-version 3.11 --no-annotate --custom-compile-command "make lock"

$(VENV)/.installed: requirements.txt setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -r requirements.txt
	$(BIN)/pip install -q --no-deps -e .
	touch $@

$(VENV)/.dev-installed: $(VENV)/.installed requirements-dev.txt
	$(BIN)/pip install -q -r requirements-dev.txt
	touch $@
