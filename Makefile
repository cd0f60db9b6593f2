# Builds build/heaptally. Installs nothing: scripts/install-packages does that.
#
# CC, CFLAGS, CPPFLAGS, LDFLAGS, LDLIBS and PKG_CONFIG work as usual. Besides:
#   BUILD=DIR            where all that is built goes
#   SANITIZE=LIST        as for -fsanitize=
#   CONFIG_NAME=VALUE    overrides one Kconfig option

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
KCONFIG_CONFIG ?= .config

include defconfig
-include $(KCONFIG_CONFIG)

SETTINGS := $(foreach name,$(shell sed -n 's/^config /CONFIG_/p' Kconfig),$(name)=$($(name)))
# Kconfig tools write an option that is off as a comment, which make does not see.
UNSET := $(if $(wildcard $(KCONFIG_CONFIG)),\
	$(shell sed -n 's/^. \(CONFIG_[A-Z_]*\) is not set/\1=n/p' $(KCONFIG_CONFIG)))

# Tables of columns and options leave out their trailing zeros.
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wno-missing-field-initializers
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)
ALL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iinclude -Isrc -I$(BUILD)/gen \
	$(FOUND_CPPFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(SANITIZE_FLAGS) $(CFLAGS)
LINK = $(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $(FOUND_LIBS) -lm $(LDLIBS)

SOURCES := $(sort $(shell find src -name '*.c'))
RESOURCES := $(sort $(wildcard targets/*/target.ini data/*.ini data/templates/* src/report/page/*))
MANUAL := $(sort $(wildcard docs/*.md))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/gen/resources.o
MAIN := $(BUILD)/src/cli/main.o
ARCHIVE := $(BUILD)/libheaptally.a

TEST_SOURCES := $(sort $(wildcard tests/*/test_*.c tests/*/*/test_*.c))
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
TESTS := $(TEST_SOURCES:%.c=$(BUILD)/%)

.DELETE_ON_ERROR:
.SECONDARY: $(TESTS:=.o) $(TEST_SUPPORT)
.PHONY: all unit-tests check clean menuconfig print-flags FORCE

all: $(BUILD)/heaptally

ifneq ($(filter-out clean menuconfig dist uninstall,$(or $(MAKECMDGOALS),all)),)
CONFIGURED := $(shell CC='$(CC)' PKG_CONFIG='$(PKG_CONFIG)' CPPFLAGS='$(CPPFLAGS)' \
	CFLAGS='$(SANITIZE_FLAGS) $(CFLAGS)' LDFLAGS='$(LDFLAGS)' \
	scripts/configure $(BUILD)/gen $(VERSION) $(SETTINGS) $(UNSET) && echo yes)
ifneq ($(CONFIGURED),yes)
$(error cannot build)
endif
include $(BUILD)/gen/config.mk
-include $(OBJECTS:.o=.d) $(TESTS:=.d) $(TEST_SUPPORT:.o=.d)
endif

$(BUILD)/heaptally: $(MAIN) $(ARCHIVE)
	$(LINK)

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS)) $(BUILD)/gen/inputs
	@rm -f $@
	@$(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/%.o: %.c $(BUILD)/gen/config.mk
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/gen/resources.o: $(BUILD)/gen/resources.c $(BUILD)/gen/config.mk
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

$(BUILD)/gen/resources.c: scripts/embed $(RESOURCES) $(BUILD)/gen/warning-meanings
	scripts/embed $(RESOURCES) $(BUILD)/gen/warning-meanings >$@

$(BUILD)/gen/warning-meanings: scripts/warning-meanings $(MANUAL) $(BUILD)/gen/inputs
	scripts/warning-meanings $(MANUAL) >$@

# Changes when a file is added or removed, so that nothing stale stays linked in.
$(BUILD)/gen/inputs: FORCE
	@echo $(SOURCES) $(RESOURCES) | cmp -s - $@ || echo $(SOURCES) $(RESOURCES) >$@

$(BUILD)/tests/%.o: ALL_CPPFLAGS += -Itests
$(TESTS): %: %.o $(TEST_SUPPORT) $(ARCHIVE)
	$(LINK) $(shell $(PKG_CONFIG) --libs cmocka)

unit-tests: $(TESTS)

check: all unit-tests
	scripts/run-tests $(BUILD)

menuconfig:
	@tool=$$(command -v kconfig-mconf || command -v menuconfig) || { \
		echo 'menuconfig needs kconfig-frontends or kconfiglib; or edit $(KCONFIG_CONFIG)' >&2; \
		exit 1; }; KCONFIG_CONFIG=$(KCONFIG_CONFIG) $$tool Kconfig

print-flags:
	@echo $(ALL_CPPFLAGS) -Itests -std=gnu11 $(WARNINGS)

clean:
	rm -rf $(BUILD)

include $(wildcard mk/*.mk)
