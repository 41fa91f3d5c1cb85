# Every target but gpu sets up what it needs in $(VENV). It takes Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
WORKERS ?= auto
OUT ?= build/gpu
UPSTREAM := https://github.com/north-numerical-computing/MATLAB-tensor-core
COMMIT := b12b5a7
CLONE := build/MATLAB-tensor-core-$(COMMIT)

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install -qq --disable-pip-version-check

.PHONY: demo test thorough lint docs browser prove evidence benchmark gpu references clean

demo: $(VENV)/.base
	@$(BIN)/mmaspec compare

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n $(WORKERS) --maxprocesses 8 -q -rs

thorough: $(VENV)/.dev
	$(BIN)/python -m pytest -n $(WORKERS) --maxprocesses 8 -q -rs -m thorough

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.docs
	$(BIN)/python -m sphinx -W --keep-going -E -q -b html -c docs -d docs/_build/doctrees . docs/_build/html
	@echo "Open docs/_build/html/index.html"

# The built site in Chromium, which is found on the PATH or in CHROMIUM. Run `make docs` first.
browser: $(VENV)/.dev
	$(BIN)/python -m pytest -n $(WORKERS) --maxprocesses 4 -q tests/browser

prove: $(VENV)/.base
	$(BIN)/mmaspec prove --no-cache

# Replays other people's hardware results. CAPTURES=DIR names a clone that you have already.
evidence: $(VENV)/.base $(if $(CAPTURES),,$(CLONE))
	@$(BIN)/python -m evidence $(if $(CAPTURES),"$(CAPTURES)",--whole $(CLONE))

$(CLONE):
	rm -rf $@.part
	git clone --quiet --no-checkout $(UPSTREAM) $@.part
	git -C $@.part checkout --quiet --detach $(COMMIT)
	mv $@.part $@

benchmark: $(VENV)/.dev references
	$(BIN)/python -m benchmarks

# All that needs a GPU. It uses $(PYTHON) as it is, and installs nothing.
gpu:
	@PYTHONPATH="$$PWD/oracle:$$PWD/gpu_checks$${PYTHONPATH:+:$$PYTHONPATH}" \
	  exec $(PYTHON) -m mmaspec_gpu.survey --output "$(OUT)" $(GPU_OPTIONS)

# torch and mmasim, which some tests and benchmarks compare with. Those tests skip without them.
references: $(VENV)/.references

clean:
	rm -rf $(VENV) docs/_build

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mmaspec needs Python 3.11 or later: try make PYTHON=python3.12")'
	@$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	@echo "Installing mmaspec in $(VENV)" >&2
	@$(INSTALL) --no-compile --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.docs: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	@echo "Installing mmaspec[$*] in $(VENV)" >&2
	@$(INSTALL) --editable '.[$*]'
	@touch $@

$(VENV)/.references: | $(BIN)/pip
	@echo "Installing torch and mmasim in $(VENV)" >&2
	@$(INSTALL) torch==2.13.0
	@$(INSTALL) mmasim==2.1.1
	@touch $@
