/**
 * @file
 * The report of `holders`.
 */
#ifndef HT_VIEW_HOLDERS_H
#define HT_VIEW_HOLDERS_H

#include "heaptally/analyze/graph/holders.h"
#include "heaptally/model/result.h"

struct ht_holders_query {
	const struct ht_run *run;
	/** Finished, and with a graph. */
	const struct ht_holders *holders;
	/** If set, the report is about the block that it ends in. It is not empty. */
	const struct ht_path *path;
	size_t top;
	/** Whether the format folds branches away, and so has room for all of them. */
	bool folds;
};

struct ht_error *ht_holders_report(const struct ht_holders_query *query, struct ht_result **ret);
/** The tree as stacks, for flame graphs and exports. They are added to @p stacks. */
struct ht_error *ht_holders_profile(const struct ht_holders *holders, struct ht_stacks *stacks,
				    struct ht_profile **ret);

#endif
