# Every target does its own set-up, given Rust and Node 20 or later.

.PHONY: fuzz plant-bugs build package www host quick engines test test-rust test-js test-install test-local-model lint types format run tour bench fit-size
.PHONY: compare page test-quick fixtures frameworks validator test-next test-git rust-agent test-library program-files
.PHONY: support-chat support-chat-app test-agents
.NOTPARALLEL:

MODULES := node_modules/.package-lock.json
BIN := node_modules/.bin
TESTS ?= $(wildcard tests/*/*.test.mjs)
BENCHES ?= bench/speed.mjs
# By default Node leaves a core idle, and so runs one file at a time on two.
CORES = $(shell node -p 'os.availableParallelism()')
REPORTERS := $(foreach name,spec ./tests/support/report-skipped.mjs,--test-reporter=$(name) --test-reporter-destination=stdout)
NODE_TEST = node --test --test-concurrency=$(CORES) $(REPORTERS)
# $(call if-testing,PATTERNS,TARGET) is TARGET if one of TESTS matches one of the patterns under tests/.
if-testing = $(if $(filter $(addprefix tests/,$1),$(TESTS)),$2)
# Runs a command in a network namespace that has only loopback.
isolated = unshare --map-root-user --net sh -c 'ip link set lo up && $1'

# The npm package in dist/, the demo page in www/dist/, and target/release/turnlog, which embeds the page.
build: package www host

package: $(MODULES)
	node scripts/build.mjs

www: package page

# The demo page, around whichever module is in dist/.
page:
	node www/build.mjs

host:
	cargo build --release -p turnlog

# dist/ in seconds, for use while editing. Its WebAssembly is larger and slower than the one that ships.
quick: $(MODULES)
	node scripts/build.mjs --quick

rust-agent:
	cargo build --release -p turnlog --example rust-agent

# What the stores are tested on, and the program that puts the host's stores to the same tests.
# Naming both packages keeps the features of their dependencies as in the host's build.
engines:
	sh scripts/setup-engines.sh
	cargo build --release -p turnlog -p turnlog-stores --example effects

# What the adapters and the packed package are tested with.
frameworks: tests/adapters/frameworks/$(MODULES) tests/packaging/tools/$(MODULES)

# What judges the schemas of tools.
validator: tests/support/validator/$(MODULES)

# examples/support-chat, which imports the package in dist/.
support-chat: package support-chat-app

support-chat-app: examples/support-chat/$(MODULES)
	cd examples/support-chat && npm run --silent build

test: test-rust test-library test-js

test-rust:
	cargo test -p turnlog-core
	@[ -d ../shared/corpus ] || echo "Skipped: the core's tests on recorded calls (needs ../shared)"

# In the release profile, which shares wasmtime and the guest with the binary.
test-library: build
	cargo test --release -p turnlog --test library
	cargo test --release -p turnlog --doc

# make test-js TESTS=tests/npm/send.test.mjs
test-js: build engines frameworks validator rust-agent support-chat
	$(NODE_TEST) $(TESTS)

# The edit loop: make test-quick TESTS=tests/npm/send.test.mjs. It builds only what those files need.
test-quick: quick $(call if-testing,www/% host/server%,page) \
		$(call if-testing,www/% host/% agents/% proxy/% examples/shell%,host) \
		$(call if-testing,dialects/random-schemas%,validator) \
		$(call if-testing,examples/rust-agent%,rust-agent) \
		$(call if-testing,examples/support-chat%,support-chat-app) \
		$(call if-testing,examples/support-chat% stores/% host/cluster% packaging/runtimes% proxy/%,engines) \
		$(call if-testing,adapters/% packaging/% examples/frameworks% proxy/langchain%,frameworks)
	$(NODE_TEST) $(TESTS)

# Tries `cargo install --git` on the last commit, which takes minutes.
test-install:
	node --test tests/host/install.mjs

# Too slow for every run.
test-next: package tests/packaging/slow/next/$(MODULES)
	node --test tests/packaging/slow/next.test.mjs

test-git:
	node --test tests/packaging/slow/git.test.mjs

# Holds a conversation with a real llama.cpp server. It installs 1.5 GB with micromamba and pip, and takes minutes.
test-local-model: host
	sh scripts/setup-local-model.sh
	sh scripts/setup-python.sh python-sdks
	node --test --test-concurrency=1 --test-reporter=spec tests/agents/local-model.mjs tests/proxy/local-model.mjs

# Runs Codex, opencode and Gemini CLI through the proxy, on Linux. It installs 1 GB, and takes minutes.
test-agents: host tests/import/programs/$(MODULES) tests/agents/pi/$(MODULES)
	sh scripts/setup-engines.sh
	$(call isolated,node --test-reporter=spec tests/proxy/agents.mjs)

lint: $(MODULES)
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	node scripts/types.mjs --check
	$(BIN)/oxfmt --check
	$(BIN)/oxlint --deny-warnings
	$(BIN)/tsc --noEmit
	$(BIN)/tsc --project www

# After a change to a type of core/src/api.
types: $(MODULES)
	node scripts/types.mjs

format: $(MODULES)
	cargo fmt --all
	$(BIN)/oxfmt

# TURNLOG_LISTEN=127.0.0.1:9000 make run
run: build
	@echo "The demo is at the address below. Ctrl-C stops it."
	@target/release/turnlog serve

# make tour FILE=transcript.jsonl
tour: package
	@node examples/tour.mjs $${FILE:+"$$FILE"}

# make bench ROWS=step,append CLOCK=cpu, or make bench BENCHES='bench/*.mjs'. See docs/benchmarks.md.
bench: build tests/adapters/frameworks/$(MODULES) bench/peers/$(MODULES)
	@sh scripts/setup-engines.sh
	@$(if $(filter %/proxy.mjs,$(wildcard $(BENCHES))),sh scripts/setup-python.sh cliffcompaction)
	@set -e; for bench in $(BENCHES); do echo "== $$bench"; node --expose-gc $$bench; done

# A step and a cold start, beside those of another commit or of a built checkout: make compare WITH=main
compare: package
	@sh scripts/setup-engines.sh
	@node bench/compare.mjs $(WITH)

# Stores sessions in the current format, for every later release to open. It needs Chromium and Postgres.
fixtures: package engines
	node scripts/make-fixtures.mjs

# Runs Codex, pi, Gemini CLI and opencode for the importers' test files, on Linux: make program-files ONLY=codex
program-files: tests/import/programs/$(MODULES) tests/agents/pi/$(MODULES)
	sh scripts/setup-engines.sh
	$(call isolated,node tests/import/programs/make.mjs $(ONLY))

# Fits the weights in core/src/provider/tokens/weights.rs again.
fit-size:
	cd scripts/size && npm install --ignore-scripts --no-package-lock --legacy-peer-deps && node fit.mjs

$(MODULES): package-lock.json
	npm ci --ignore-scripts

# make fuzz PARSERS=importers SECONDS_EACH=600
fuzz: quick
	sh tests/fuzz/run.sh $(PARSERS)

plant-bugs:
	node scripts/plant-bugs.mjs

%/$(MODULES): %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
