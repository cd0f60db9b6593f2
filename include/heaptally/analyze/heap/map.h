/**
 * @file
 * Lays a dump out by address, for the heap map of the HTML page.
 */
#ifndef HT_ANALYZE_HEAP_MAP_H
#define HT_ANALYZE_HEAP_MAP_H

#include "heaptally/analyze/heap/frag.h"
#include "heaptally/model/heap_map.h"

struct ht_map_query {
	const struct ht_run *run;
	const struct ht_wrappers *wrappers;
	/** With blocks. NULL leaves the map empty, and so do blocks without addresses. */
	const struct ht_snapshot *used;
	/** A free table of the same heaps. Without one, a whole dump's gaps are its free runs. */
	const struct ht_snapshot *free;
};

/** Names the stacks of the blocks. */
struct ht_error *ht_map_lay_out(const struct ht_map_query *query, struct ht_heap_map *ret);
/** The map of the dumps that ht_frag_report() goes by. */
struct ht_error *ht_map_lay_out_frag(const struct ht_frag *frag, const struct ht_frag_query *query,
				     struct ht_heap_map *ret);

#endif
