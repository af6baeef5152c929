# Each target does its own set-up, in .venv/. On a machine with CUDA, add RUNTIME=gpu.
# Later runs keep that runtime. To choose the interpreter, set PYTHON.
RUNTIME ?= $(if $(wildcard .venv/.has-worker-gpu),gpu,cpu)
BIN := .venv/bin
PYTHON_VERSION := $(shell cat .python-version)
PINS := pins/constraints.txt
WORKER := .venv/.has-worker-$(RUNTIME)

# uv downloads and unpacks in parallel. It does not read pip's settings, so pip's mirror is passed on.
PIP_MIRROR = $(or $(PIP_INDEX_URL),$(shell $(BIN)/python -m pip config get global.index-url 2>/dev/null))
UV = $(addprefix UV_DEFAULT_INDEX=,$(PIP_MIRROR)) $(BIN)/uv --quiet
INSTALL = $(UV) pip install --python .venv --build-constraints $(PINS)
COMPILE = $(UV) pip compile --python .venv --universal --python-version $(PYTHON_VERSION) \
	--custom-compile-command "make pins" $(PINS_ARGS)

.PHONY: demo test test-gpu faults bench bench-quick bench-gpu lint models bundle pins

demo: $(WORKER)
	$(BIN)/railstream demo

# Four processes, because many tests wait for a broker. tests/parallel_groups.py sets the order.
test: .venv/.has-everything
	$(BIN)/pytest --numprocesses 4 --dist loadgroup --no-loadscope-reorder $(PYTEST_ARGS)

# These two need a GPU, and RUNTIME=gpu on the first run.
test-gpu: .venv/.has-everything
	$(BIN)/pytest tests/gpu --gpu $(PYTEST_ARGS)

bench-gpu: .venv/.has-peers
	$(BIN)/python -m benchmarks.speed.gpu $(BENCH_ARGS)

# The full form of tests/faults: 100,000 messages a case. `make test` runs the short form.
faults: .venv/.has-everything
	$(BIN)/pytest tests/faults --full-faults --require-servers $(PYTEST_ARGS)

bench: .venv/.has-peers
	$(BIN)/python -m benchmarks.speed $(BENCH_ARGS)

bench-quick: .venv/.has-peers
	@$(BIN)/python -m benchmarks.speed --quick

lint: .venv/.has-everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Retrains the starter models, which takes hours on a CPU. For one: make models TASKS=incidents
TASKS ?= $$($(BIN)/python -c 'from streamer.tasks.registry import list_available_tasks; print(*list_available_tasks(None))')
models: .venv/.has-everything
	for task in $(TASKS); do $(BIN)/railstream train $$task --out streamer/starter_models --publish always || exit; done

# Wheels for a machine with no network. To include training: make bundle EXTRAS=cpu,train
EXTRAS ?= $(RUNTIME)
bundle: .venv/.has-installers
	scripts/bundle.sh $(EXTRAS)

# Moves every pin to its latest release. To change only what the requirements force: make pins PINS_ARGS=
PINS_ARGS ?= --upgrade
pins: .venv/.has-installers
	@$(COMPILE) pyproject.toml --all-extras --group build --output-file $(PINS)
	@$(COMPILE) benchmarks/speed/peers/requirements.txt --output-file pins/peers.txt

# A .venv that is broken, or that another Python version made, is replaced.
ifeq ($(filter $(PYTHON_VERSION).%,$(shell $(BIN)/python --version 2>/dev/null)),)
.PHONY: .venv/.has-installers
VENV_ARGS := --clear
endif

.venv/.has-installers: $(PINS)
	@python=$$(scripts/find-python.sh) && "$$python" -m venv $(VENV_ARGS) .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint $(PINS) pip uv
	@touch $@

# ONNX Runtime's two builds install the same files, so neither may remain when the runtime changes.
$(WORKER): pyproject.toml .venv/.has-installers
	@echo "Installing railstream[$(RUNTIME)] in .venv."
	@rm -f .venv/.has-worker-*
	@$(UV) pip uninstall --python .venv onnxruntime onnxruntime-gpu
	@$(INSTALL) --constraints $(PINS) --compile-bytecode --editable ".[$(RUNTIME)]"
	@touch $@

.venv/.has-everything: $(WORKER)
	@echo "Installing the training and test tools. torch is large, so the first time takes some minutes."
	@$(INSTALL) --constraints $(PINS) --editable ".[$(RUNTIME),train,dev]"
	@touch $@

# Apart from our packages, since they need other versions of some.
.venv/.has-peers: benchmarks/speed/peers/requirements.txt pins/peers.txt .venv/.has-everything
	@rm -rf .venv/peers
	@$(INSTALL) --constraints pins/peers.txt --compile-bytecode --target .venv/peers --requirements $<
	@touch $@
