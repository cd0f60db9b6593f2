/* FreeRTOS. */
#include "heaptally/rtos/table.h"
#include "rtos/freertos/heap.h"

const struct ht_rtos ht_freertos_rtos = {
	.name = "FreeRTOS",
	.allocators = ht_freertos_allocators,
};
