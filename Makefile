BIN := .build/venv/bin
TOOLS := .build/tools/bin
PUBLISH = PATH="$(CURDIR)/$(TOOLS):$$PATH" $(TOOLS)/python tests/publish.py
VERSION := $(shell sed -n 's/^version: //p' galaxy.yml)
LINK := .build/collections/ansible_collections/pgha/shard
export PATH := $(CURDIR)/$(BIN):$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/.build/collections

.PHONY: demo test lint unit scenarios soak molecule bench bench-false-alarms bench-routers bench-fleet simulate chaos docker generated changelog package lab

demo: .build/venv/runtime $(LINK)
	PYTHONPATH=tests $(BIN)/python -m demo

test: REPOSITORY ?= https://example.com/pgha/shard
# The importer would spend most of a minute on what lint has just done.
test: export GALAXY_IMPORTER_RUN_ANSIBLE_LINT = false
test: lint package unit scenarios

lint: .build/venv/dev .build/tools/installed $(LINK)
	$(BIN)/ruff check --no-cache .
	$(BIN)/ruff format --no-cache --check .
	$(BIN)/mypy -p ansible_collections.pgha.shard.plugins
	$(BIN)/ansible-lint --offline </dev/null
	$(PUBLISH) lint
	$(TOOLS)/antsibull-changelog lint
	$(TOOLS)/antsibull-changelog lint-changelog-yaml --strict changelogs/changelog.yaml

unit: .build/venv/dev $(LINK)
	$(BIN)/pytest -q tests/unit

scenarios: lab
	$(BIN)/pytest -q -n 5 --dist worksteal -m "not soak" tests/scenarios

soak: lab
	tests/bench/install
	$(BIN)/pytest -q -n 5 --dist worksteal -m soak tests/scenarios

molecule: lab
	$(BIN)/pytest -q -s tests/scenarios/test_molecule.py

bench: lab
	tests/bench/install
	PYTHONPATH=tests $(BIN)/python -m bench

bench-false-alarms: lab
	PYTHONPATH=tests $(BIN)/python -m bench.false_alarms

bench-routers: lab
	PYTHONPATH=tests $(BIN)/python -m bench.routers

bench-fleet: lab
	PYTHONPATH=tests $(BIN)/python -m bench.fleet

simulate: .build/venv/dev $(LINK)
	PYTHONPATH=tests:.build/collections $(BIN)/python -m simulation $(SCHEDULES)

chaos: lab
	PYTHONPATH=tests $(BIN)/python -m chaos $(FAILOVERS)

docker: .build/venv/dev $(LINK)
	molecule/docker/run

generated: .build/venv/dev .build/tools/installed $(LINK)
	PYTHONPATH=.build/collections $(BIN)/python tests/generate.py
	$(PUBLISH) reference

changelog: .build/tools/installed
	$(TOOLS)/antsibull-changelog release --version $(VERSION) --update-existing

package: .build/tools/installed
	$(PUBLISH) package "$(or $(REPOSITORY),$(error Give the repository's address: make package REPOSITORY=URL))"

lab: .build/venv/dev $(LINK)
	tests/lab/install

.build/venv/runtime: requirements.txt
	python3 -m venv .build/venv
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

.build/venv/dev: requirements-dev.txt .build/venv/runtime
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@

.build/tools/installed: requirements-tools.txt requirements.txt
	python3 -m venv .build/tools
	$(TOOLS)/pip install --quiet -r requirements-tools.txt
	touch $@

# Ansible finds a collection only under this path. Linking the parts, not the checkout, avoids a cycle.
$(LINK):
	mkdir -p $@
	for part in galaxy.yml meta playbooks plugins roles; do ln -s ../../../../../$$part $@/$$part; done
