/* Arm's Mbed OS. */
#include "heaptally/rtos/table.h"

const struct ht_rtos ht_mbed_rtos = {
	.name = "Mbed OS",
	.advice.series = "dump after each round without restarting the trace",
	.advice.owners = "Mbed OS's memory trace does not record them",
};
