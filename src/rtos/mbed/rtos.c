/* Arm's Mbed OS. */
#include "heaptally/rtos/table.h"

extern const struct ht_dialect ht_mbed_dialect;

const struct ht_rtos ht_mbed_rtos = {
	.name = "Mbed OS",
	.dialect = &ht_mbed_dialect,
	.system.code = "*/mbed-os/*",
	.crash_code.reporters = "mbed_error, mbed_assert_internal, mbed_fault_handler, mbed_die",
	.crash_code.library = "*/mbed-os/*",
	.advice.dump = "build Mbed OS with platform.memory-tracing-enabled, and call "
		       "mbed_mem_trace_set_callback(mbed_mem_trace_default_callback)",
	.advice.failure_summary = "print mbed_stats_heap_get()'s free bytes in mbed_error_hook(), "
				  "and name that line with --figure",
	.advice.series = "dump after each round without restarting the trace",
	.advice.owners = "Mbed OS's memory trace does not record them",
};
