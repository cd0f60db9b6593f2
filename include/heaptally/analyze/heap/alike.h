/**
 * @file
 * Counts the blocks that are alike, for the classic mode.
 */
#ifndef HT_ANALYZE_HEAP_ALIKE_H
#define HT_ANALYZE_HEAP_ALIKE_H

#include "heaptally/model/alike.h"

/** The snapshot needs its blocks and its profile. Names every stack. */
struct ht_error *ht_alike_count(const struct ht_snapshot *snapshot, struct ht_alike *ret);
void ht_alike_deinit(struct ht_alike *alike);

#endif
