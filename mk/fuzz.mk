# The libFuzzer harnesses; scripts/fuzz builds them with the right compiler and flags.

FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: fuzzers
.SECONDARY: $(FUZZERS:=.o)
fuzzers: $(FUZZERS)

$(FUZZERS): %: %.o $(ARCHIVE)
	$(LINK) -fsanitize=fuzzer

-include $(FUZZERS:=.d)
