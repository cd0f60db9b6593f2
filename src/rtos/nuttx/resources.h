#ifndef HT_RTOS_NUTTX_RESOURCES_H
#define HT_RTOS_NUTTX_RESOURCES_H

#include "heaptally/model/rtos.h"

extern const struct ht_resource_type ht_nuttx_resources[];

#endif
