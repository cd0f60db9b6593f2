/**
 * @file
 * Fragmentation: each heap's free space, the blocks that split it, and why an allocation failed.
 */
#ifndef HT_ANALYZE_HEAP_FRAG_H
#define HT_ANALYZE_HEAP_FRAG_H

#include "heaptally/analyze/heap/free_space.h"
#include "heaptally/base/patterns.h"
#include "heaptally/model/result.h"

struct ht_held_dump {
	bool held;
	struct ht_snapshot snapshot;
};

/** Keeps the dumps to go by while a log streams past. Zeroed apart from @c number at first. */
struct ht_frag {
	/** The user's choice, from 1; or 0 for the last free table, else the last whole dump. */
	uint64_t number;
	struct ht_held_dump free;
	/** The whole dump nearest to that free table. */
	struct ht_held_dump beside_free;
	/** The last whole dump, unless that is the one above. */
	struct ht_held_dump last_whole;
};

void ht_frag_deinit(struct ht_frag *frag);

/** The console reader's callback, for HT_DETAIL_BLOCKS. It may take the snapshot. */
struct ht_error *ht_frag_offer(void *frag, const struct ht_run *run, struct ht_snapshot *snapshot);

/** The free table and the dump of used blocks that the report goes by; either may be NULL. */
const struct ht_snapshot *ht_frag_free(const struct ht_frag *frag);
const struct ht_snapshot *ht_frag_used(const struct ht_frag *frag);
/** Whether the log has what ht_frag_report() needs. */
bool ht_frag_is_possible(const struct ht_frag *frag, const struct ht_run *run);

struct ht_frag_query {
	const struct ht_run *run;
	const struct ht_wrappers *wrappers;
	struct ht_warnings *warnings;
	/** The most pins to list for a heap, and the most failures. */
	size_t top;
};

struct ht_error *ht_frag_report(const struct ht_frag *frag, const struct ht_frag_query *query,
				struct ht_result **ret);

#endif
