/**
 * @file
 * NuttX's build options, for `doctor`.
 */
#ifndef HT_RTOS_NUTTX_SETUP_H
#define HT_RTOS_NUTTX_SETUP_H

#include "heaptally/model/setup.h"

extern const struct ht_setup ht_nuttx_setup;

struct ht_error *ht_nuttx_read_options(struct ht_program *program, struct ht_config *config);

#endif
