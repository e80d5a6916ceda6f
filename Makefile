# `make` builds build/heapdelta. scripts/setup installs what each target needs.

BUILD ?= build
ARCH := x86_64
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g

PACKAGES := glib-2.0 libbpf libelf libdw sqlite3 jansson
WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Werror
USER_FLAGS = -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -Iuser -Iuser/binary/$(ARCH) -Ibpf -Ibpf/$(ARCH) -isystem $(BUILD) \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
BPF_FLAGS = -target bpf -mcpu=v3 -D__$(ARCH)__ $(WARNINGS) -Ibpf -Ibpf/$(ARCH) -Ivmlinux/$(ARCH) \
	-idirafter /usr/include/$(ARCH)-linux-gnu
LIBS = $(shell pkg-config --libs $(PACKAGES)) -lZydis -liberty

BPF_SOURCES := $(wildcard bpf/*.bpf.c)
USER_SOURCES := $(wildcard user/*/*.c user/*/$(ARCH)/*.c)
UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
USER_OBJECTS := $(USER_SOURCES:%.c=$(BUILD)/%.o)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/heapdelta

$(BUILD)/heapdelta: $(USER_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(CLANG) -O2 -g $(BPF_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/skeleton.h: $(BPF_OBJECTS)
	$(BPFTOOL) gen object $(BUILD)/bpf/heapdelta.o $^
	$(BPFTOOL) gen skeleton $(BUILD)/bpf/heapdelta.o name skeleton > $@

$(BUILD)/user/trace/programs.o: $(BUILD)/skeleton.h

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(USER_FLAGS) -MMD -MP -c $< -o $@

clean:
	rm -rf $(BUILD)

-include $(BPF_OBJECTS:.o=.d) $(USER_OBJECTS:.o=.d) $(UNIT_TESTS:=.d)
