PYTHON ?= python3
BIN := .venv/bin
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

# Tests start hundreds of processes, and each would otherwise compile its libraries anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test lint proto lock bench-tables bench-tuning bench-cluster bench-series bench-steps bench-serving

setup: .venv/installed

.venv/installed: requirements/dev.txt pyproject.toml
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --python $(BIN)/python -r requirements/dev.txt -e .
	touch $@

demo: setup
	$(BIN)/python examples/demo.py

test: setup
	$(BIN)/pytest -n auto

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The generator has its own environment: later releases write code that protobuf 6 refuses.
proto: setup
	$(BIN)/uv run --quiet --isolated --no-project --with grpcio-tools==1.81.0 \
		python scripts/generate_protos.py

lock:
	$(LOCK) pyproject.toml --all-extras --group dev -o requirements/dev.txt
	$(LOCK) --group serve --constraints requirements/dev.txt -o requirements/serve.txt

bench-tables: setup
	$(BIN)/uv run --quiet --no-project --python $(BIN)/python --with-requirements requirements/trees.txt \
		benchmarks/tables.py $(ARGS)

bench-tuning: setup
	$(BIN)/python benchmarks/tuning.py $(ARGS)

bench-cluster: setup
	$(BIN)/python benchmarks/cluster.py $(ARGS)

bench-serving: setup
	$(BIN)/python benchmarks/serving.py $(ARGS)

.envs/torch/installed: requirements/torch.txt
	$(PYTHON) -m venv .envs/torch
	.envs/torch/bin/pip install --quiet -r requirements/torch.txt
	touch $@

bench-series: setup .envs/torch/installed
	$(BIN)/python benchmarks/series.py $(ARGS)

bench-steps: setup .envs/torch/installed
	$(BIN)/python benchmarks/steps.py
