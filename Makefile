# `make` builds build/heapdelta. scripts/setup installs what each target needs.

BUILD ?= build
ARCH := x86_64
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
PYTHON ?= /usr/bin/python3
TENSORFLOW ?= $(BUILD)/tensorflow
RUFF ?= build/ruff/bin/ruff
CFLAGS ?= -O2 -g
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' python/pyproject.toml)

PACKAGES := glib-2.0 libbpf libelf libdw sqlite3 jansson libprotobuf-c zlib ncursesw libseccomp
WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Werror
# Targets and captures supply the numbers, so sums wrap.
USER_FLAGS = -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -fwrapv -fstack-protector-strong $(WARNINGS) \
	-Iuser -Iuser/binary/$(ARCH) -Ibpf -Ibpf/$(ARCH) -Ifilter -isystem $(BUILD) \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PACKAGES)))
BPF_FLAGS = -target bpf -mcpu=v3 -D__$(ARCH)__ $(WARNINGS) -Ibpf -Ibpf/$(ARCH) -Ivmlinux/$(ARCH) \
	-idirafter /usr/include/$(ARCH)-linux-gnu
FILTER_FLAGS = -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -fPIC -fvisibility=hidden -fno-builtin -fno-stack-protector -fno-plt \
	-mgeneral-regs-only
LIBS = $(shell pkg-config --libs $(PACKAGES)) -lZydis -liberty -lm

BPF_SOURCES := $(wildcard bpf/*.bpf.c)
USER_SOURCES := $(wildcard user/*/*.c user/*/$(ARCH)/*.c)
UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
USER_OBJECTS := $(USER_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/pprof.pb-c.o
ifneq ($(findstring -fsanitize,$(CFLAGS)),)
USER_OBJECTS += $(BUILD)/tests/sanitizers.o
override LDFLAGS += -Wl,--wrap=g_quark_from_string,--wrap=g_intern_string
endif
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
PAGE_SCRIPTS := uplot/dist/uPlot.iife.min.js d3-selection/dist/d3-selection.min.js d3-flame-graph/dist/d3-flamegraph.min.js
PAGE_STYLES := uplot/dist/uPlot.min.css d3-flame-graph/dist/d3-flamegraph.css
SANITIZERS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SECONDS ?= 60
C_FILES = $(shell find bpf examples filter include scripts tests user -name '*.[ch]' -o -name '*.cc')
SHELL_FILES = $(shell grep -rlE '^\#(!/bin/bash| shellcheck shell)' .ci packaging scripts)

AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo) env CI=$(CI) HEAPDELTA=$(BUILD)/heapdelta TENSORFLOW=$(TENSORFLOW) \
	HEAPDELTA_FIXTURES=$(HEAPDELTA_FIXTURES) PYTHONDONTWRITEBYTECODE=1

.PHONY: all wheel unit-tests test test-tensorflow test-sanitized soak fuzz fuzz-replay fuzzer bench bench-gate lint format clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/heapdelta

include packaging/install.mk

$(BUILD)/heapdelta: $(USER_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,-z,relro,-z,now $^ $(LIBS) -o $@

$(BUILD)/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(CLANG) -O2 -g $(BPF_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/skeleton.h: $(BPF_OBJECTS)
	$(BPFTOOL) gen object $(BUILD)/bpf/heapdelta.o $^
	$(BPFTOOL) gen skeleton $(BUILD)/bpf/heapdelta.o name skeleton > $@

$(BUILD)/user/trace/programs.o: $(BUILD)/skeleton.h

# It runs inside other people's programs, so it takes none of CFLAGS, and is tied to no libc.
$(BUILD)/filter.so: $(wildcard filter/*)
	@mkdir -p $(@D)
	$(CC) -O2 $(FILTER_FLAGS) -shared -nostdlib -Wl,-z,now $(filter %.c,$^) -o $@

$(BUILD)/user/cli/main.o: python/pyproject.toml
$(BUILD)/user/pack/packs.o: $(wildcard packs/*.pack)
$(BUILD)/user/target/preload.o: $(BUILD)/filter.so
$(BUILD)/user/report/html_shell.o: $(BUILD)/page/all.js $(BUILD)/page/all.css
$(BUILD)/user/target/preload.o $(BUILD)/user/report/html_shell.o: private USER_FLAGS += -Wa,-I$(BUILD)

# From npm's cache, which scripts/setup fills. Without them the pages say that they lack their charts.
$(BUILD)/page/all.js $(BUILD)/page/all.css &: $(wildcard page/* build/page/fetched)
	@mkdir -p $(@D)
	cp page/package*.json $(@D)
	(cd $(@D) && npm ci --offline --ignore-scripts --no-audit --silent) || \
		echo "The HTML reports will lack their charts until scripts/setup has run." >&2
	awk 1 $$(ls -U $(PAGE_SCRIPTS:%=$(@D)/node_modules/%) 2>/dev/null) page/parts.js page/report.js page/history.js >$(@D)/all.js
	awk 1 $$(ls -U $(PAGE_STYLES:%=$(@D)/node_modules/%) 2>/dev/null) page/page.css >$(@D)/all.css

$(BUILD)/pprof.pb-c.c $(BUILD)/pprof.pb-c.h &: user/report/pprof.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/pprof.pb-c.o: $(BUILD)/pprof.pb-c.c
	$(CC) $(CFLAGS) -c $< -o $@

$(BUILD)/user/report/pprof.o: $(BUILD)/pprof.pb-c.h

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(USER_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/leaky: examples/leaky.c
	@mkdir -p $(@D)
	$(CC) -g $(WARNINGS) $< -o $@

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(filter-out $(BUILD)/user/cli/%,$(USER_OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -lcmocka -o $@

unit-tests: $(UNIT_TESTS)

# From a copy, since setuptools leaves its work beside the source.
wheel:
	rm -rf $(BUILD)/python && mkdir -p $(BUILD) && cp -rL python $(BUILD)/python
	$(PYTHON) -m pip wheel --quiet --no-build-isolation --no-index --wheel-dir $(BUILD) $(BUILD)/python

test: all unit-tests
	set -e; for test in $(UNIT_TESTS); do $$test; done
	$(AS_ROOT) $(PYTHON) -m pytest -q -n 2 --dist loadfile

# The runtime is static, since some tests preload an allocator.
test-sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZERS)' LDFLAGS=-static-libasan test

soak: all
	$(AS_ROOT) $(PYTHON) -m pytest -q -s tests/soak

$(BUILD)/fuzzer: $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/*.c)) \
		$(filter-out $(BUILD)/user/trace/% $(BUILD)/user/cli/%,$(USER_OBJECTS)) \
		$(patsubst %,$(BUILD)/user/%.o,trace/hooks trace/hook_search cli/rules_file cli/gate cli/options cli/output)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(LIBS) -o $@

fuzzer:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=$(CLANG) CFLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link' $(BUILD)/fuzz/fuzzer

fuzz-replay: FUZZ_SECONDS = 0
fuzz fuzz-replay: fuzzer
	$(PYTHON) scripts/fuzz.py $(BUILD)/fuzz/fuzzer $(FUZZ_SECONDS) $(FUZZ_OPTIONS)

$(BUILD)/savedmodel_loop: tests/tensorflow/savedmodel_loop.c tests/tensorflow/make_savedmodel.py scripts/setup
	TENSORFLOW=$(TENSORFLOW) scripts/setup tensorflow
	TF_CPP_MIN_LOG_LEVEL=2 $(TENSORFLOW)/bin/python tests/tensorflow/make_savedmodel.py $(BUILD)/savedmodel
	$(CC) -O2 -g $(WARNINGS) -isystem $(TENSORFLOW)/include $< -L$(TENSORFLOW)/lib \
		-Wl,-rpath,$(abspath $(TENSORFLOW))/lib -ltensorflow -ltensorflow_framework -o $@

test-tensorflow: all $(BUILD)/savedmodel_loop
	scripts/setup test
	$(AS_ROOT) TF_CPP_MIN_LOG_LEVEL=2 $(PYTHON) -m pytest -q -n 2 tests/tensorflow

# It has frame pointers, without which bcc's memleak would walk no stack.
$(BUILD)/bench/loop: scripts/bench/loop.c
	@mkdir -p $(@D)
	$(CC) -O2 -g $(WARNINGS) -Iinclude -fno-omit-frame-pointer -pthread $< -o $@

$(BUILD)/bench/floor: $(BUILD)/scripts/bench/floor.o $(filter-out $(BUILD)/user/cli/%,$(USER_OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

bench: all $(BUILD)/savedmodel_loop $(BUILD)/bench/loop $(BUILD)/bench/floor
	scripts/setup bench
	set -e; for part in peers suite scale processes page checker; do $(AS_ROOT) $(PYTHON) scripts/bench/$$part.py; done

bench-gate: all $(BUILD)/savedmodel_loop
	$(AS_ROOT) $(PYTHON) scripts/bench/gate.py

# The fixtures leak and fault on purpose, so they are spared the checks that would say so.
tidy/bpf/%: TIDY_FLAGS = -- $(BPF_FLAGS)
tidy/filter/%: TIDY_FLAGS = -- $(FILTER_FLAGS)
tidy/user/% tidy/tests/unit/% tidy/tests/fuzz/% tidy/tests/sanitizers.c tidy/scripts/bench/floor.c: TIDY_FLAGS = -- $(USER_FLAGS)
tidy/examples/% tidy/scripts/bench/loop.c tidy/tests/fixtures/% tidy/tests/tensorflow/%: TIDY_FLAGS = \
	--checks=-clang-analyzer-*,-bugprone-signal-handler,-bugprone-exception-escape,-bugprone-suspicious-string-compare \
	-- $(if $(filter %.cc,$*),-std=c++17 -fsized-deallocation) -D_GNU_SOURCE -Iinclude -isystem $(TENSORFLOW)/include \
	-Iuser -idirafter bpf -isystem $(TENSORFLOW)/include/python3.12

# With its default of 225,000 nodes, the analyser takes a fifth of CI's time.
tidy/%: $(BUILD)/skeleton.h $(BUILD)/pprof.pb-c.h
	clang-tidy --quiet $* $(TIDY_FLAGS) -Xclang -analyzer-config -Xclang max-nodes=30000 2>&1 | \
		{ ! grep -v 'warnings* generated'; }

lint: $(addprefix tidy/,$(filter %.c %.cc,$(C_FILES)))
	clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) scripts/check_layers.py user
	shellcheck $(SHELL_FILES)
	$(RUFF) check --no-cache
	$(RUFF) format --no-cache --check
	$(PYTHON) -m mypy --cache-dir $(BUILD)/mypy

format:
	clang-format -i $(C_FILES)
	$(RUFF) format --no-cache

clean:
	rm -rf $(BUILD)

-include $(BPF_OBJECTS:.o=.d) $(USER_OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(BUILD)/scripts/bench/floor.d \
	$(wildcard $(BUILD)/tests/fuzz/*.d)
