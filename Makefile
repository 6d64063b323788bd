PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PIPELINE_DIR ?= runs/pipeline
PIPELINE_TRAIN := $(BIN)/symtime train --gin.BASE_MODEL=google/flan-t5-small --gin.BATCH_SIZE=8 --gin.TRAIN_STEPS=30 \
  --gin.RECORDS_DIR=$(PIPELINE_DIR)/records

.PHONY: demo pipeline check-accelerator install install-fast install-extract install-probe install-reproduce install-timeline install-dev test lint

demo: install-fast install-timeline
	$(BIN)/symtime predict examples/stories.jsonl --format table
	$(BIN)/symtime timeline examples/story.txt --event "Nora's brother drove to the station" --event "It was snowing"
	$(BIN)/symtime timeline examples/incident.md

# Every step of the method, at a toy size. Running it again goes on from where it stopped.
pipeline: install-extract
	test -f $(PIPELINE_DIR)/records/stats.json || \
	  $(BIN)/symtime extract examples/corpus --output $(PIPELINE_DIR)/records --paragraph-stride 1
	$(PIPELINE_TRAIN) --gin_file=gin_configs/runs/pretrain_patterntime.gin --gin.MODEL_DIR=$(PIPELINE_DIR)/patterntime
	$(PIPELINE_TRAIN) --gin_file=gin_configs/runs/pretrain_duration.gin --gin.MODEL_DIR=$(PIPELINE_DIR)/duration
	$(PIPELINE_TRAIN) --gin_file=gin_configs/runs/finetune_symtime.gin --gin.MODEL_DIR=$(PIPELINE_DIR)/symtime \
	  --gin.PATTERNTIME=$(PIPELINE_DIR)/patterntime --gin.DURATION_MODEL=$(PIPELINE_DIR)/duration \
	  --gin.TRAIN_FILE=examples/labelled.csv
	$(BIN)/symtime evaluate examples/held_out.csv --model $(PIPELINE_DIR)/symtime

# It installs nothing, so that it runs on a host with no network: in $(VENV) if there is one, and else in $(PYTHON).
check-accelerator:
	$(firstword $(wildcard $(BIN)/python) $(PYTHON)) -m benchmarks.check_accelerator

test: install-dev
	$(BIN)/python -m pytest --numprocesses=2 --dist=loadfile

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(VENV)/.installed
install-fast: $(VENV)/.installed-fast
install-extract: $(VENV)/.installed-extract $(VENV)/.spacy-model
install-probe: $(VENV)/.installed-probe
install-reproduce: $(VENV)/.installed-reproduce
install-timeline: $(VENV)/.installed-timeline $(VENV)/.spacy-model
install-dev: $(VENV)/.installed-dev $(VENV)/.spacy-model

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON.")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.py constraints.txt | $(BIN)/python
	@echo "Installing symtime-jax into $(VENV). This takes a few minutes, once."
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-fast: setup.py constraints.txt | $(BIN)/python
	@echo "Installing symtime-jax with ONNX Runtime into $(VENV). This takes a few minutes, once."
	$(INSTALL) '.[fast]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-extract: setup.py constraints.txt | $(BIN)/python
	@echo "Installing symtime-jax with spaCy and Beam into $(VENV). This takes a few minutes, once."
	$(INSTALL) '.[extract]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-probe: setup.py constraints.txt | $(BIN)/python
	@echo "Installing symtime-jax with scikit-learn and Matplotlib into $(VENV). This takes a few minutes, once."
	$(INSTALL) '.[probe]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-reproduce: setup.py constraints.txt | $(BIN)/python
	@echo "Installing symtime-jax with Matplotlib and LemmInflect into $(VENV). This takes a few minutes, once."
	$(INSTALL) '.[reproduce]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-timeline: setup.py constraints.txt | $(BIN)/python
	@echo "Installing symtime-jax with spaCy and Matplotlib into $(VENV). This takes a few minutes, once."
	$(INSTALL) '.[timeline]'
	@touch $@ $(VENV)/.installed

# conda-forge's package is pure Python, so its two folders work in any environment.
$(VENV)/.spacy-model: | $(VENV)/.installed-timeline
ifeq ($(CONDA),)
	$(BIN)/python -m spacy download en_core_web_sm
else
	rm -rf $(VENV)/conda
	$(CONDA) create --yes --quiet --no-deps --prefix $(abspath $(VENV))/conda --override-channels --channel conda-forge \
	  'spacy-model-en_core_web_sm=3.8'
	find $(VENV)/conda -type d -name 'en_core_web_sm*' -prune \
	  -exec cp -R {} "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')" \;
	rm -rf $(VENV)/conda
	$(BIN)/python -c 'import importlib.metadata as m; m.version("en_core_web_sm")'
endif
	@touch $@

$(VENV)/.installed-dev: setup.py constraints.txt | $(BIN)/python
	@echo "Installing symtime-jax and its CPU extras into $(VENV). This takes a few minutes, once."
	$(INSTALL) '.[test,bench,fast,extract,probe,reproduce,timeline,gcs,s3,hdfs]'
	@touch $@ $(VENV)/.installed $(addprefix $(VENV)/.installed-,fast extract probe reproduce timeline)
