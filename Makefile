# `make` lists the targets. Each one sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal
TABLE ?= pmd
TIER ?= digits
OUT ?= runs
PROJECT ?= plc-lightning
# With CPU=1, torch comes from here, without 4 GB of CUDA libraries.
CPU_WHEELS ?= https://download.pytorch.org/whl/cpu
TORCH_FOR_CPU = $(if $(filter 1,$(CPU)),$(BIN)/python -m pip install 'torch<2.15' torchvision --index-url $(CPU_WHEELS))

.PHONY: help install demo test test-all lint reproduce-table dashboard gpu-check bench bench-cleaning bench-training bench-faults bench-encoders

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' Makefile

install: .venv/.everything ## Make .venv with every extra, the test tools and the benchmarks' peers. CPU=1 leaves CUDA out

demo: .venv/.core ## Compare Standard and PLC on the embedded digits data
	@echo "Training Standard and PLC on digits with 35% wrong labels, on three draws of the noise ..."
	@$(BIN)/plc-train -m method=standard,plc noise.seed=0,1,2 out=$(OUT)/demo \
		trainer.enable_progress_bar=false hydra/hydra_logging=none > /dev/null
	@$(BIN)/plc-table $(OUT)/demo --brief

test: .venv/.everything ## Run the quick tests. ARGS goes to pytest
	$(PYTEST) -m 'not slow' $(ARGS)

test-all: .venv/.everything ## Run the slow tests too: real processes, browsers, the wheel
	$(PYTEST) $(ARGS)

lint: .venv/.everything ## Check style, types and the direction of imports
	$(BIN)/ruff check src tests experiments examples
	$(BIN)/ruff format --check src tests experiments examples
	$(BIN)/mypy
	$(BIN)/lint-imports

reproduce-table: .venv/.core ## TABLE=pmd|tuned|hybrid|symmetric|ablation|real|cifar-n|all TIER=digits|smoke|pixels|features|paper|usual LAUNCHER=slurm ARGS=overrides
	$(BIN)/python experiments/reproduce.py --table $(TABLE) --tier $(TIER) --out $(OUT) $(ARGS) $(if $(LAUNCHER),hydra/launcher=$(LAUNCHER))

dashboard: .venv/.core ## Publish the wandb dashboard: ENTITY=your-team [PROJECT=plc-lightning] [ARGS="--metric NAME"]
	$(if $(ENTITY),,$(error Name your wandb user or team: make dashboard ENTITY=...))
	$(BIN)/python -m plc_lightning.reporting.dashboard --entity $(ENTITY) --project $(PROJECT) $(ARGS)

gpu-check: .venv/.everything ## On a GPU: device tests, speed, and one cell of the paper. Resumes. ARGS=--rehearse
	$(BIN)/python experiments/gpu_check.py --out $(OUT) $(ARGS)

bench: .venv/.everything ## Time each fast path beside its baseline. ARGS names some of them
	$(BIN)/python experiments/speed/benchmark.py $(ARGS)

bench-cleaning: .venv/.everything ## Score plc-clean beside cleanlab
	$(BIN)/python experiments/cleaning/benchmark.py $(ARGS)

bench-training: .venv/.everything ## Train on real noise, with and without checks, beside tuned baselines and boosting
	PYTHONPATH=experiments/cleaning $(BIN)/python experiments/training/benchmark.py $(ARGS)

bench-faults: .venv/.everything ## Score copies, outliers, overlaps and tags beside cleanlab. ARGS names some
	$(BIN)/python experiments/faults/benchmark.py $(ARGS)

bench-encoders: .venv/.everything ## Encoders' speed and accuracy. ARGS names some of speed, shortcuts, english, choice
	PYTHONPATH=experiments/faults $(BIN)/python experiments/encoders/benchmark.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(TORCH_FOR_CPU)
	$(BIN)/python -m pip install -e '.[joblib,dashboard]'
	touch $@

.venv/.everything: pyproject.toml | $(BIN)/python
	$(TORCH_FOR_CPU)
	$(BIN)/python -m pip install -e '.[dev]'
	touch $@ .venv/.core
