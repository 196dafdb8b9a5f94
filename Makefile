PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SHIPPED := forest dnn ensemble
KAGGLE = $(or $(DATA),$(error Name the Kaggle file with DATA=creditcard.csv))
NATIVE := $(wildcard */*/*.[ch]) setup.py
NOT_FROZEN = setuptools wheel $(shell sed -n '/;/s/==.*//p' requirements.lock)

.PHONY: demo check test test-s390x lint chaos fuzz bench published handbook models cards-model lock

demo: $(VENV)/has-bench
	$(BIN)/fraudstream demo

# This leaves out the tests that need Java, and those that build the package again.
check: lint
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -m "not jvm and not builds" --numprocesses auto --dist worksteal $(ARGS)

# Tests on the real data run when TEST_DATA names the folder that holds it.
# They mostly wait, for brokers and for timeouts, so three files run at once.
test: lint
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

test-s390x: $(VENV)/has-bench,parquet,registry,train,dev
	$(BIN)/pytest tests/deploy/test_s390x.py $(ARGS)

lint: $(VENV)/has-bench,parquet,registry,train,dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: $(VENV)/has-bench,parquet,registry,train,dev
	$(BIN)/python -m tests.chaos $(ARGS)

fuzz: $(VENV)/has-bench,parquet,registry,train,dev
	$(BIN)/python -m tests.fuzz $(ARGS)

bench: $(VENV)/has-bench,parquet,registry,train,dev
	$(BIN)/python -m benchmarks.run $(if $(DATA),--data $(DATA)) $(ARGS)

published: $(VENV)/has-bench,parquet,registry,train,dev
	$(BIN)/python -m benchmarks.published $(KAGGLE) build/published

handbook: $(VENV)/has-bench,parquet,registry,train,dev
	$(BIN)/python -m benchmarks.handbook $(or $(DATA),$(error Name the Handbook's file with DATA=)) $(ARGS)

models: $(VENV)/has-bench,parquet,registry,train,dev
	for kind in $(SHIPPED); do \
	  $(BIN)/fraudstream train $(KAGGLE) --model $$kind --out models/pretrained/$$kind --overwrite || exit; \
	done
	$(BIN)/python -m model_training.feed $(KAGGLE)

cards-model: $(VENV)/has-bench,parquet,registry,train,dev
	mkdir -p build
	$(BIN)/python -m producer.simulator > build/cards.csv
	$(BIN)/fraudstream train build/cards.csv --label fraud --time time --amount amount --card card \
	  --merchant merchant --label-delay 7d --model boosting --min-precision 0.8 \
	  --out models/pretrained/cards --overwrite

# One environment cannot show what another Python needs. So the lines that have a marker, after a
# semicolon, are kept as they are, and are changed by hand.
lock: $(VENV)/has-bench,parquet,registry,train,dev
	$(BIN)/pip freeze --exclude-editable $(addprefix --exclude ,$(NOT_FROZEN)) > $(VENV)/new.lock
	sed -n '/;/p' requirements.lock >> $(VENV)/new.lock
	mv $(VENV)/new.lock requirements.lock

$(VENV)/has-%: pyproject.toml requirements.lock $(NATIVE) | $(BIN)/pip
	@echo "Installing fraudstream[$*] into $(VENV). Later runs skip this step."
	$(BIN)/pip install --constraint requirements.lock --editable ".[$*]"
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
