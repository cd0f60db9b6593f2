/**
 * @file
 * What only the HTML page needs of a log: heap use over its dumps, and several results as one.
 */
#ifndef HT_VIEW_OVERVIEW_H
#define HT_VIEW_OVERVIEW_H

#include "heaptally/analyze/leaks/leaks.h"

/** Heap use by task in the boot that @p findings are about: {dumps, tasks, remark}. */
struct ht_error *ht_usage_chart(const struct ht_leaks *leaks,
				const struct ht_leak_findings *findings, struct ht_result **ret);

/** The first holds the verdict. */
enum ht_part {
	HT_PART_CHECK,
	HT_PART_LEAKS,
	HT_PART_HEAP,
	HT_PART_FRAG,
	HT_PART_DUMPS,
	HT_PART_COUNT
};

/** Zeroed when empty. It owns its results, and must not move once they are joined. */
struct ht_overview {
	/** NULL where the log does not have what a part needs. */
	struct ht_result *parts[HT_PART_COUNT];
	struct ht_result *whole;
	struct ht_column columns[HT_PART_COUNT + 1];
};

void ht_overview_deinit(struct ht_overview *overview);
/** Makes @c whole, which has each part as a record under its command's name. */
struct ht_error *ht_overview_join(struct ht_overview *overview);

#endif
