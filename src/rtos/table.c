#include "heaptally/rtos/table.h"

#include <stddef.h>

const struct ht_rtos *const ht_rtos_table[] = {
	&ht_nuttx_rtos,	   &ht_espidf_rtos,   &ht_mbed_rtos,	&ht_px4_rtos,
	&ht_zephyr_rtos,   &ht_rtthread_rtos, &ht_tizenrt_rtos, &ht_host_rtos,
	&ht_freertos_rtos, &ht_libc_rtos,     &ht_other_rtos,	NULL,
};
