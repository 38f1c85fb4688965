# Each target sets up what it needs. `make` alone lists them.
PYTHON ?= python3
SLURM ?= 26.05
TEST_OPTIONS ?=

BIN := .venv/bin
RUN := PATH="$(CURDIR)/$(BIN):$$PATH"
SCENARIOS := molecule-24.11 molecule-26.05 molecule-22.05
# A linked .venv is an environment that is kept elsewhere: use it as it is.
VENV := $(shell test -L .venv || echo .venv/installed)
DEMO_VENV := $(if $(VENV),build/demo-venv,.venv)

.PHONY: help demo test test-full lint unit images molecule $(SCENARIOS) packaging browser lab lab-down bench docs dist

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12

demo: $(if $(VENV),$(DEMO_VENV)/installed) ## Audit a recorded cluster; needs no root or containers
	$(DEMO_VENV)/bin/ansible-playbook audit.yml -e slurmward_snapshot=examples/demo/snapshot.json \
		-e slurmward_policy=examples/demo/policy.yml -e slurmward_fail_on=never -e slurmward_report_dir=build/demo

test: $(VENV) ## Linters, types, unit tests, Molecule, packaging and the browser, with a sample of the long tests
	$(MAKE) --jobs=2 --output-sync=target images lint unit
	$(MAKE) --jobs=3 --output-sync=target --keep-going $(SCENARIOS) packaging browser

test-full: ## The same with every long test; needs micromamba
	$(MAKE) test TEST_OPTIONS=--full

lint: $(VENV) ## ruff, mypy, ansible-lint, antsibull-docs and ansible-test sanity
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(RUN) ansible-lint
	$(BIN)/pytest -q tests/packaging/test_tarball.py

unit: $(VENV) ## Tests that need no containers
	$(RUN) pytest -q tests/unit $(TEST_OPTIONS)

images: $(VENV)
	$(BIN)/python -m tools.lab images

molecule: $(SCENARIOS) ## All scenarios; for one, make molecule-26.05

$(SCENARIOS): molecule-%: $(VENV)
	$(RUN) TEST_OPTIONS="$(TEST_OPTIONS)" COLUMNS=200 MOLECULE_GLOB='molecule/*/molecule.yml' \
		molecule --base-config molecule/base.yml test --scenario-name $(subst slurm-26.05,default,slurm-$*)

packaging: $(VENV) ## Install the collection as users do, and run it against a lab
	$(BIN)/pytest -q tests/packaging --ignore=tests/packaging/test_tarball.py --sample=0 $(TEST_OPTIONS)

browser: $(VENV) ## Open the HTML report in Chromium
	$(BIN)/python -m tools.lab install chromium
	$(RUN) pytest -q tests/browser $(TEST_OPTIONS)

lab: $(VENV) ## Start a drifted cluster to play with; SLURM=22.05, 24.11 or 26.05
	@$(BIN)/python -m tools.lab up play --slurm $(SLURM) --drifted

lab-down: ## Remove all of this checkout's labs
	$(PYTHON) -m tools.lab down

bench: $(VENV) ## Measure speed against Ansible's and Slurm's own
	$(RUN) python -m benchmarks

docs: $(VENV) ## Regenerate the reference pages and the schema
	$(RUN) python -m tools.generate_docs

dist: $(VENV) ## Build the collection's tarball in build/
	$(BIN)/ansible-galaxy collection build --force --output-path build

.venv/installed: requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("Development needs Python 3.11+: set PYTHON.")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@

# With cryptography 51, ansible-core prints a warning on every run.
build/demo-venv/installed: requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet 'ansible-core>=2.16' 'cryptography<51' -r requirements.txt
	touch $@
