/* FreeRTOS. */
#include "heaptally/rtos/table.h"
#include "rtos/freertos/heap.h"

const struct ht_rtos ht_freertos_rtos = {
	.name = "FreeRTOS",
	.allocators = ht_freertos_allocators,
	.helpers = "pvPortMalloc*, pvPortCalloc, pvPortRealloc",
	.system.code = "*/FreeRTOS-Kernel*/*, */FreeRTOS/Source/*, xQueue*, xTaskCreate*,"
		       "xTimerCreate, xEventGroupCreate, xStreamBufferGenericCreate",
	.system.entries = "vPortTaskWrapper, prvTaskExitError",
};
