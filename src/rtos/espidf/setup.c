/* The sdkconfig options that a heap trace needs. */
#include "rtos/espidf/espidf.h"

static const struct ht_setup_line trace_lines[] = {
	{ "HEAP_TRACING_OFF", "n", "It is the other choice to HEAP_TRACING_STANDALONE." },
	{ "HEAP_TRACING_STANDALONE", "y", "Gives heap_trace_start() and heap_trace_dump()." },
	{ "ESP_INT_WDT", "n",
	  "heap_trace_dump() can print with interrupts off, so a long trace trips the interrupt "
	  "watchdog. Switch it on again after the hunt." },
	{ 0 },
};

static const struct ht_setup_line caller_lines[] = {
	{ "ESP_SYSTEM_USE_FRAME_POINTER", "y", "Without it, RISC-V chips allow no callers.",
	  "IDF_TARGET_ARCH_RISCV" },
	{ "HEAP_TRACING_STACK_DEPTH", "8", "Few callers end inside the allocator's wrappers.",
	  .enough = "HEAP_TRACING_STACK_DEPTH>=4" },
	{ 0 },
};

const struct ht_setup ht_espidf_setup = {
	.recognize = "IDF_TARGET",
	.defaults = (const struct ht_setup_default[]){ { "ESP_INT_WDT", "y" }, { 0 } },
	.abilities =
		(const struct ht_ability[]){
			{ "dumps", "the heap's blocks, from heap_trace_dump()", trace_lines },
			{ "backtraces", "which call allocated each block", caller_lines, "dumps" },
			{ 0 },
		},
	.notes =
		(const struct ht_setup_note[]){
			{ "IDF_TARGET_ARCH_RISCV !ESP_SYSTEM_USE_FRAME_POINTER",
			  "Older releases lack ESP_SYSTEM_USE_FRAME_POINTER and hold the depth at "
			  "0 "
			  "on this chip. Blocks then have only their sizes." },
			{ NULL, "A heap trace does not record which task holds a block." },
			{ 0 },
		},
	.apply = "Append these lines to sdkconfig, run 'idf.py reconfigure', and build:",
	.next = "Call heap_trace_dump() after each round, and run 'heaptally watch DEVICE --listen "
		"-e app.elf'.",
};
