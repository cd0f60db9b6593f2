/* Espressif's ESP-IDF. */
#include "heaptally/rtos/table.h"
#include "rtos/espidf/espidf.h"

const struct ht_rtos ht_espidf_rtos = {
	.name = "ESP-IDF",
	.dialect = &ht_espidf_dialect,
	.task_creators = "xTaskCreate, xTaskCreatePinnedToCore",
	.advice.series = "dump after each round without restarting the trace",
	.advice.owners = "ESP-IDF's heap trace does not record them",
	.advice.bare_rows = "The records have no callers. For them, build ESP-IDF with "
			    "CONFIG_HEAP_TRACING_STACK_DEPTH above 0.",
};
