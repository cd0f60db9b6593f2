/* Espressif's ESP-IDF. */
#include "heaptally/rtos/table.h"
#include "rtos/espidf/espidf.h"

const struct ht_rtos ht_espidf_rtos = {
	.name = "ESP-IDF",
	.setup = &ht_espidf_setup,
	.dialect = &ht_espidf_dialect,
	.helpers = "heap_caps_*alloc*, multi_heap_*alloc*, trace_malloc, trace_realloc,"
		   "esp_mbedtls_mem_calloc, wifi_*alloc, wifi_*alloc_wrapper, esp_wifi_*alloc,"
		   "*alloc_internal_wrapper, esp_*alloc_internal, osi_*alloc_func,"
		   "nimble_platform_mem_*alloc",
	.system.code = "*/esp-idf/components/*, */esp-idf-v*/components/*, /IDF/components/*",
	.task_creators = "xTaskCreate, xTaskCreatePinnedToCore",
	.crash_code.reporters = "panic_abort, esp_system_abort, _esp_error_check_failed,"
				"vApplicationStackOverflowHook, multi_heap_assert",
	.crash_code.allocator = "multi_heap_*, tlsf_*, */components/heap/tlsf/*",
	.crash_code.library = "heap_caps_*, vPort*, xPort*, xQueue*, vTask*, xTask*,"
			      "*/esp-idf*/components/*, /IDF/components/*",
	.advice.dump = "build ESP-IDF with CONFIG_HEAP_TRACING_STANDALONE=y, start a trace with "
		       "heap_trace_start(), and call heap_trace_dump() after each round",
	.advice.free_blocks = "call heap_caps_print_heap_info()",
	.advice.failure_summary =
		"call heap_caps_print_heap_info() in the hook for failed allocations",
	.advice.series = "dump after each round without restarting the trace; a long dump can trip "
			 "the interrupt watchdog, so switch CONFIG_ESP_INT_WDT off",
	.advice.deeper = "raise CONFIG_HEAP_TRACING_STACK_DEPTH",
	.advice.owners = "ESP-IDF's heap trace does not record them",
	.advice.bare_rows =
		"The records have no callers. For them, build ESP-IDF with "
		"CONFIG_HEAP_TRACING_STACK_DEPTH above 0. The RISC-V chips allow that only "
		"with CONFIG_ESP_SYSTEM_USE_FRAME_POINTER, which older releases lack.",
};
