# Each target sets up what it needs in .venv. ONNX Runtime and Ray have no build for Python 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# PyTorch's own index has the CPU build, which is several GB smaller than the default one on Linux.
TORCH := --quiet --retries 1 --extra-index-url https://download.pytorch.org/whl/cpu torch==2.16.0

.PHONY: demo test lint benchmarks

demo: .venv/.base
	@echo "The example clips are synthetic speech; nobody spoke them."
	$(BIN)/emorank rank examples/clips --by arousal

# One thread each: PyTorch's own slow each other many times over when two processes share the cores.
test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make benchmarks DATA=corpora [ONLY="speed serve"]
benchmarks: .venv/.dev .venv-peers/.ready
	$(BIN)/python -m benchmarks $(DATA) $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install $(TORCH)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.base

.venv-peers/.ready:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install $(TORCH)
	.venv-peers/bin/pip install $(TORCH) nkululeko opensmile
	touch $@
