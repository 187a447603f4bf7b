# Every target sets up what it needs, under .venvs/.
PYTHON ?= python3
LINE ?= 1
LINES := 0.1-pydantic1 0.1 0.2 0.3 1
PACKAGES := callbacks parsers chains routers migration cli
UV := .venvs/uv/bin/uv
BIN := $(CURDIR)/.venvs/$(LINE)/bin

# The oldest line has the lowest version of each requirement.
first.0.1-pydantic1 := --resolution lowest-direct --requirements setup.cfg
needs.0.1-pydantic1 := '.[dev]' langchain==0.1.20 'pydantic<2'
needs.0.1 := '.[dev]' langchain==0.1.20 'pydantic>=2'
needs.0.2 := '.[dev,langgraph]' langchain==0.2.17
needs.0.3 := '.[dev,langgraph]' langchain==0.3.30
needs.1 := '.[dev,langgraph,temporal]' 'langchain>=1' ruff mypy

# The oldest line runs on the oldest Python that we support, and the newest line on the newest.
python.0.1-pydantic1 := 3.9
python.0.1 := 3.11
python.0.2 := 3.12
python.0.3 := 3.13
python.1 := 3.15

.PHONY: demo test matrix environments lint types benchmarks

demo: .venvs/$(LINE)/ready
	$(BIN)/chainkeep demo

test: .venvs/$(LINE)/ready
	$(BIN)/pytest -n auto

matrix: environments
	set -e; for line in $(LINES); do $(MAKE) test LINE=$$line; done

environments: $(LINES:%=.venvs/%/ready)

lint: .venvs/1/ready
	.venvs/1/bin/ruff check .
	.venvs/1/bin/ruff format --check .

# mypy must find the source under the name that it installs as.
types: .venvs/1/ready
	mkdir -p .venvs/types && ln -sfn $(CURDIR) .venvs/types/chainkeep
	cd .venvs/types && ../1/bin/mypy --config-file $(CURDIR)/pyproject.toml \
		$(PACKAGES:%=-p chainkeep.%)

benchmarks: .venvs/0.1/ready .venvs/1/ready
	.venvs/0.1/bin/python -m benchmarks
	.venvs/1/bin/python -m benchmarks

$(UV):
	$(PYTHON) -m venv .venvs/uv
	.venvs/uv/bin/pip install --quiet uv

.venvs/%/ready: setup.cfg | $(UV)
	test -d .venvs/$* || $(UV) venv --quiet --python '$(python.$*)' .venvs/$*
	$(if $(first.$*),$(UV) pip install --quiet --python .venvs/$* $(first.$*))
	$(UV) pip install --quiet --python .venvs/$* --editable $(needs.$*)
	touch $@
