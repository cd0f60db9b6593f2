/**
 * @file
 * Sets a serial port to a rate that is not a standard one, such as 74880.
 */
#ifndef HT_CAPTURE_BAUD_H
#define HT_CAPTURE_BAUD_H

#include <stdint.h>

/** Gives the rate that the driver chose, or 0 with errno set. */
uint32_t ht_serial_set_any_rate(int descriptor, uint32_t baud);

#endif
