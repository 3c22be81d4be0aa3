# Each target does its own set-up, in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet
PYTEST := -m pytest --quiet --numprocesses 2 --dist loadfile

.PHONY: demo test check model benchmarks

demo: .venv/installed
	$(BIN)/avatar demo

# The ROS tests need x86-64 Linux and a C++ compiler. Without those they skip, saying so.
test: .venv/tools tests/trackers/node_modules
	$(BIN)/python $(PYTEST)
	if [ "$$(uname -sm)" = "Linux x86_64" ] && command -v c++ > /dev/null; then \
	    tests/ros/setup .venv .venv-ros && .venv-ros/bin/python $(PYTEST) tests/ros; fi

check: .venv/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/tools
	$(PIP) --requirement benchmarks/requirements-step.txt
	$(BIN)/python -m benchmarks.step
	tests/ros/setup .venv .venv-ros
	.venv-ros/bin/python -m benchmarks.ros

# The pip that comes with Python 3.10 takes minutes to choose versions. The install is long, so it shows progress.
.venv/installed: setup.py
	$(PYTHON) -m venv .venv
	$(PIP) --upgrade pip
	$(BIN)/pip install --editable .
	touch $@

.venv/tools: .venv/installed requirements-dev.txt
	$(PIP) --requirement requirements-dev.txt
	touch $@

# The headset emulator for the WebXR tests, which skip without it.
tests/trackers/node_modules: tests/trackers/package-lock.json
	if command -v npm > /dev/null; then npm ci --silent --prefix tests/trackers; fi

# Retrains the shipped models. datasets/README.md says what DATA must hold.
DATA ?= ../shared/data
BAGS := build/bags
WEIGHTS := src/avatar/elbow/weights
model: .venv/tools $(BAGS)
	$(BIN)/avatar train $(BAGS) --split datasets/split.yaml --scratch --torso --epochs 30 -o build/default.safetensors
	cp build/default.safetensors $(WEIGHTS)
	$(BIN)/avatar train $(BAGS)/cmu-amc --split datasets/split.yaml --preset 2002 --epochs 60 -o build/2002.safetensors
	cp build/2002.safetensors $(WEIGHTS)

$(BAGS): | .venv/installed
	rm -rf $@.partial
	$(BIN)/avatar data import $(DATA)/train/cmu-amc.tar.xz $(DATA)/train/cmu-no-wrist.tar.xz \
	    $(DATA)/train/ue-adl.tar.xz $(DATA)/train/ui-prmd.tar.xz --rate 60 -o $@.partial
	mv $@.partial $@
