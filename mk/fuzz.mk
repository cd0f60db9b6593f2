# The libFuzzer harnesses; scripts/fuzz builds them with the right compiler and flags.

FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: fuzzers
.SECONDARY: $(FUZZERS:=.o)
fuzzers: $(FUZZERS)

$(FUZZERS): %: %.o $(ARCHIVE)
	$(LINK) -fsanitize=fuzzer

# fuzz_heap changes sound heaps, which the programs in tests/heaps lay out.
$(BUILD)/tests/fuzz/fuzz_heap: $(BUILD)/tests/fuzz/fuzz_heap.images
$(BUILD)/tests/fuzz/fuzz_heap.images: $(wildcard tests/heaps/*)
	rm -rf $@ && mkdir -p $@
	while read -r name source flags; do \
		$(CC) -g -no-pie $$flags -o $@/$$name.elf tests/heaps/$$source && \
		$@/$$name.elf $@/$$name.elf.ram >$@/$$name.elf.txt || exit; \
	done <tests/heaps/variants

-include $(FUZZERS:=.d)
