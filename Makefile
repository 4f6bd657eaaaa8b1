# A front for CMake that also installs what each job needs. docs/testing.md describes the targets.
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 60
SEEDS ?= 2000
FIRST_SEED ?= 1
STEPS ?= 0
PREFIX ?= /usr/local
MAKEFLAGS += --no-print-directory

SANITIZERS := address,undefined
# A sixth quicker. For whole stacks of where memory came from, set ASAN_OPTIONS=malloc_context_size=30.
export ASAN_OPTIONS ?= malloc_context_size=4:quarantine_size_mb=32
VENV := build/venv/bin
NODE := node_modules/.bin
C_FILES = $(shell find $(wildcard bench examples include python src tests fuzz) -name '*.[ch]')

CTEST = ctest --parallel $(JOBS) --output-on-failure --no-tests=error
RUN_UNIT = (cd build/sanitized && $(CTEST) -R ^test_)
RUN_RACES = (cd build && $(CTEST) -L races)
RUN_FUZZ = (cd build/sanitized && $(CTEST) -R ^fuzz_)
RUN_INTEGRATION = $(VENV)/python -m pytest --numprocesses $(JOBS) --no-loadscope-reorder $(PYTEST_ARGS)
export RUN_INTEGRATION
THREADED_TESTS := threads.py \
    test_buckets.py::test_no_commit_is_lost_to_other_threads_or_programs \
    test_scheduler.py::test_runs_keep_to_the_cap_and_every_table_has_its_turn \
    test_scheduler.py::test_a_task_can_be_cancelled_while_it_waits_or_runs \
    test_serve.py::test_stalled_writes_hold_up_no_reads_and_a_drain_waits_for_them \
    test_serve_iceberg.py::test_rivals_lose_nothing_and_transactions_are_whole \
    test_stores.py::test_large_files_are_read_in_ranges_and_written_in_parts

# $(call build,FOLDER,CMAKE OPTIONS,TARGETS). A folder keeps the generator that it was made with.
define build
	@$(if $(shell command -v ninja),CMAKE_GENERATOR=Ninja) cmake -S . -B $(1) $(2) --log-level=WARNING >/dev/null
	@cmake --build $(1) --parallel $(JOBS) --target $(3)
endef

.PHONY: all duckdb demo install deb wheel test test-unit test-races test-fuzz test-kit test-integration \
        test-threads test-bare test-packages release-data lint tidy format fuzz bench clean \
        simulate plant simulator sanitized integration-parts race-programs fuzz-programs fuzzers venv
.NOTPARALLEL:

all:
	@scripts/packages.sh build
	@scripts/packages.sh npm || echo "Going on without npm, and so without the console"
	$(call build,build,-DSINTER_WERROR=$(if $(filter true,$(CI)),ON,OFF),all)
	@[ -e build/libduckdb.so ] || { command -v npm >/dev/null && scripts/duckdb.sh build; } || \
	    echo "For SQL, and to read CSV and JSON, install DuckDB's library with: make duckdb"

# Also into the user's data folder, where every copy of Sinter finds it.
duckdb:
	@scripts/packages.sh npm
	scripts/duckdb.sh build "$${XDG_DATA_HOME:-$$HOME/.local/share}/sinter"

demo: all
	build/sinter demo

# DESTDIR stages it, as usual.
install: all
	cmake --install build --prefix '$(PREFIX)'
	@if [ -z '$(DESTDIR)' ] && [ '$(PREFIX)' = /usr/local ] && [ "$$(id -u)" = 0 ]; then ldconfig; fi

deb: all
	@scripts/packages.sh deb
	rm -rf build/deb
	scripts/deb.sh build/deb

wheel:
	@scripts/packages.sh python wheel npm
	@scripts/venv.sh build/wheel-venv python/requirements.txt
	rm -rf build/wheel
	build/wheel-venv/bin/python -m pip wheel --no-deps --wheel-dir build/wheel/linked .
	scripts/wheel.sh build/wheel/linked/*.whl build/wheel

# The integration tests often wait for servers, and the others use that time.
test: integration-parts race-programs fuzz-programs
	@scripts/beside.sh "$$RUN_INTEGRATION" 10 '$(RUN_UNIT) && $(RUN_RACES) && $(RUN_FUZZ)' build/ctest.log

test-unit: sanitized
	$(RUN_UNIT)

test-races: race-programs
	$(RUN_RACES)

test-fuzz: fuzz-programs
	$(RUN_FUZZ)

test-integration: integration-parts
	$(RUN_INTEGRATION)

# GLib's slices would hide from ThreadSanitizer that memory has changed hands.
test-threads: export G_SLICE := always-malloc
test-threads: export TSAN_OPTIONS := halt_on_error=1:exitcode=99
test-threads: venv
	@scripts/packages.sh build test
	$(call build,build/threads,-DSINTER_SANITIZE=thread,threaded)
	cd build/threads && $(CTEST) -L threads
	SINTER_TEST_BINARY='$(CURDIR)/build/threads/sinter' SINTER_TEST_SANITIZED_ONE_IN=1 \
	    $(VENV)/python -m pytest $(addprefix tests/integration/,$(THREADED_TESTS))

test-kit: venv sanitized
	@scripts/packages.sh test
	@scripts/jars.sh build/jars kit
	$(VENV)/python -m pytest tests/integration/rest_kit.py

# These two need root. Each starts from a new Debian, in a folder under build/bare.
test-bare:
	rm -rf build/bare/source
	scripts/bare-debian.sh build/bare/source make demo test

test-packages: deb wheel venv
	$(VENV)/python -m pytest tests/integration/bare_packages.py

# Once for each release, on the commit that is released.
release-data: integration-parts
	PYTHONPATH=.:tests/integration $(VENV)/python tests/releases/keep.py .
simulate: simulator
	build/simulate --first $(FIRST_SEED) --seeds $(SEEDS) --jobs $(JOBS) --steps $(STEPS)

plant: simulator
	scripts/plant.sh build $(JOBS) $(BUGS)

lint: venv
	@scripts/packages.sh lint
	clang-format --dry-run --Werror $(C_FILES)
	scripts/layers.sh
	shellcheck scripts/*.sh tests/*.sh packaging/debian/p* .ci/run
	$(VENV)/ruff format --check --quiet
	$(VENV)/ruff check --quiet
	$(VENV)/mypy
	@scripts/console.sh --tools
	cd console && $(NODE)/prettier --log-level warn --check src *.html *.js && $(NODE)/tsc && $(NODE)/eslint src
	@$(MAKE) tidy

tidy:
	@scripts/packages.sh build lint
	@cmake -S . -B build/tidy -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON --log-level=WARNING >/dev/null
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $(JOBS) -n 8 clang-tidy -p build/tidy --quiet

format: venv all
	@scripts/packages.sh lint
	clang-format -i $(C_FILES)
	$(VENV)/python python/generate.py
	$(VENV)/ruff check --quiet --select I --fix
	$(VENV)/ruff format --quiet
	@scripts/console.sh --tools
	cd console && $(NODE)/prettier --log-level warn --write src *.html *.js

fuzz: fuzzers
	@JOBS=$(JOBS) scripts/fuzz.sh build/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

bench:
	@scripts/packages.sh bench
	@$(MAKE) all
	@cmake --build build --target bench_limits
	@scripts/venv.sh build/bench-venv tests/requirements.txt bench/requirements.txt
	@scripts/jars.sh build/jars
	PYTHONPATH=build/python build/bench-venv/bin/python -m bench $(BENCH_ARGS)

clean:
	rm -rf build

sanitized:
	@scripts/packages.sh build npm
	$(call build,build/sanitized,-DSINTER_WERROR=ON -DSINTER_SANITIZE=$(SANITIZERS),all unit_tests)
	@scripts/duckdb.sh build/sanitized

# An earlier build may have lacked Python's headers, and so the package.
integration-parts: sanitized
	@scripts/packages.sh test
	@$(MAKE) all venv
	@scripts/duckdb.sh build
	@scripts/jars.sh build/jars
	@scripts/console.sh --tools

simulator:
	@scripts/packages.sh build
	$(call build,build,,simulate)

race-programs: all
	@cmake --build build --parallel $(JOBS) --target races

fuzz-programs: sanitized
	@cmake --build build/sanitized --parallel $(JOBS) --target fuzzers

fuzzers:
	@scripts/packages.sh build fuzz
	$(call build,build/fuzz,-DCMAKE_C_COMPILER=clang -DSINTER_FUZZ=ON -DSINTER_SANITIZE=$(SANITIZERS),fuzzers)

venv:
	@scripts/packages.sh python
	@scripts/venv.sh build/venv tests/requirements.txt
