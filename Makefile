# Every target sets up .venv first, from nothing but python3.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --editable

.PHONY: demo test test-bounds test-wheel lint bench

demo: .venv/installed
	$(BIN)/saredge demo

test: .venv/with-test
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

# Numba checks no index unless asked. The tiled runs reach the kernels that have no test of their own.
test-bounds: .venv/with-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest tests/kernels \
		tests/engine/test_exactness.py::test_every_method_gives_the_same_bits_in_tiles_with_and_without_nodata

test-wheel: | $(BIN)/pip
	sh .ci/wheel $(BIN)/python

lint: .venv/with-test .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -c "import $$(echo benchmarks/*.py benchmarks/*/*.py | sed 's/\.py//g; y|/ |.,|')"

bench: .venv/with-bench
	$(BIN)/python -m benchmarks.speed

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(INSTALL) ".[$*]"
	touch $@
