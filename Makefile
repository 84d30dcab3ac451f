PYTHON ?= python3
PORT ?= 8780
BIN := .venv/bin
MIGRATION := examples/db-migration
EXAMPLE := $(BIN)/agent-graph -m $(MIGRATION)/provider.yaml
MERMAID := .venv/node_modules/mermaid/dist/mermaid.min.js

KERNEL := $(wildcard engine/agent_graph/kernel/*.[ch])
FUZZED := build/fuzz
FUZZ ?= -seed=1 -runs=100000
# With the inlining that yyjson forces, sanitizing it takes minutes.
SANITIZERS := -O1 -g -fno-wrapv -Dyyjson_inline=inline \
	-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all

# Installing compiles these, so it is done again when one changes.
COMPILED := engine/build_hook.py $(KERNEL)
# An extension that an earlier checkout built would hide a Python module of the same name.
FORGET_COMPILED := find engine -name '*.so' -delete
COMPILE_BYTECODE := $(BIN)/python -m compileall -q rulesets engine cli

export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: demo serve test test-slow test-postgres test-browser test-package fuzz bench wheel standalone schemas

demo: .venv/installed
	$(EXAMPLE) batch migrate --input $(MIGRATION)/fleet.jsonl --summary
	$(EXAMPLE) explain migrate --facts '{"migration": {"digest": "5d1e"}, "lint": {"problems": 0}}'
	$(EXAMPLE) verify $(MIGRATION)/properties

# The store is new each time, so that serve makes a token and shows it.
serve: export AGENT_GRAPH_STORE := build/serve/runs.db
serve: .venv/installed-serve
	rm -rf build/serve
	$(BIN)/python $(MIGRATION)/fill.py
	$(EXAMPLE) serve --port $(PORT)

# Many tests start the command, which would compile its source anew each time if Python may not cache it.
test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(KERNEL)
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(COMPILE_BYTECODE)
	$(BIN)/pytest -q -n auto --dist worksteal

test-slow: .venv/installed-dev
	$(BIN)/pytest -q -m 'slow and not postgres'

test-postgres: .venv/installed-dev
	$(BIN)/pytest -q -m 'postgres and not browser'

test-browser: .venv/installed-dev $(MERMAID)
	MERMAID_JS=$(MERMAID) $(BIN)/pytest -q -m browser

test-package: standalone
	$(BIN)/pytest -q -m package

# It needs clang, on Linux. For a longer run, give libFuzzer's options: FUZZ=-max_total_time=3600.
# The kernel's tests run under the sanitizers first, with lines of the largest size.
fuzz: SANITIZED = PYTHONPATH=$(FUZZED)/site:. PYTHONMALLOC=malloc \
	ASAN_OPTIONS=detect_leaks=0:malloc_context_size=2 \
	LD_PRELOAD=$(FUZZED)/site/asan_with_fuzzer.so $(BIN)/python
fuzz: .venv/installed-dev $(FUZZED)/installed
	tar -C engine --exclude='*.so' -c agent_graph | tar -C $(FUZZED)/site -x
	$(SANITIZED) -m pytest -q -m "" --capture=sys tests/engine/test_kernel*.py
	$(SANITIZED) -m tests.fuzz.kernel $(FUZZED)/corpus -artifact_prefix=$(FUZZED)/ -max_len=2000 $(FUZZ)

# An installed wheel has its bytecode compiled, so the source is given the same before it is timed.
bench: .venv/installed-dev
	$(COMPILE_BYTECODE)
	$(BIN)/python -m benchmarks $(PARTS) \
		$(if $(MANIFEST),--manifest "$(MANIFEST)") $(if $(STATES),--states "$(STATES)") \
		$(if $(GRAPH),--graph "$(GRAPH)") $(if $(ENTRY),--entry "$(ENTRY)") \
		$(if $(PEER),--peer "$(PEER)") $(if $(PLOT),--plot "$(PLOT)") \
		$(if $(DURABLE_PEERS),--durable-peers "$(DURABLE_PEERS)")

wheel: .venv/installed-dev
	$(BIN)/python -m build --wheel --outdir dist .

# dist may also hold the wheels of other versions, so the newest is taken.
standalone: wheel
	$(BIN)/python -m cli.standalone.pack "$$(ls -t dist/*.whl | head -n 1)" dist/agent-graph.pyz

schemas: .venv/installed
	$(BIN)/python -m agent_graph.api.schemas

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml $(COMPILED) | $(BIN)/python
	$(FORGET_COMPILED)
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-serve: pyproject.toml $(COMPILED) | $(BIN)/python
	$(FORGET_COMPILED)
	$(BIN)/pip install --quiet --editable '.[serve]'
	touch $@ .venv/installed

.venv/installed-dev: pyproject.toml $(COMPILED) | $(BIN)/python
	$(FORGET_COMPILED)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed .venv/installed-serve

$(FUZZED)/installed: pyproject.toml $(COMPILED) | $(BIN)/python
	rm -rf $(FUZZED)/site
	CC=clang KERNEL_CFLAGS="$(SANITIZERS)" $(BIN)/pip install --quiet --no-deps --target $(FUZZED)/site . atheris==3.0.0
	touch $@

$(MERMAID): | $(BIN)/python
	npm install --prefix .venv --no-save --no-audit --no-fund --ignore-scripts mermaid@11
