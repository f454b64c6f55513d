PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
# By file, so that a module's trained models are made once.
PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile
# Box2D's build runs swig without declaring it, and pip's isolation would hide the one that we install.
install = $(PYTHON) -m venv $(1) && . $(1)/bin/activate && pip install --quiet swig setuptools \
	&& pip install --quiet --no-build-isolation -c $(2) -e ".[dev]"

.PHONY: setup demo test lint test-lowest

setup: $(VENV)/.installed

$(VENV)/.installed: setup.cfg constraints.txt
	$(call install,$(VENV),constraints.txt)
	touch $@

demo: setup
	$(BIN)/sb3-lunar train --algo fast_dqn --env LunarLander-v3 --seed 1 -f logs --num-threads 1 \
		--progress --verbose 0 --eval-freq -1
	$(BIN)/python examples/show_landing.py logs --gif logs/landing.gif

test: setup
	$(BIN)/pytest $(PARALLEL)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The tests again, with each dependency at the lowest version that setup.cfg allows.
test-lowest:
	mkdir -p $(VENV)-lowest
	sed -nE 's/^ +([a-zA-Z0-9_-]+)(\[.*\])?>=([0-9.]+).*/\1==\3/p' setup.cfg > $(VENV)-lowest/pins.txt
	$(call install,$(VENV)-lowest,$(VENV)-lowest/pins.txt)
	$(VENV)-lowest/bin/pytest $(PARALLEL)
