/**
 * @file
 * The reports of the commands that read a log or an ELF. Those of perf are in perf/reports.h.
 */
#ifndef HT_VIEW_REPORTS_H
#define HT_VIEW_REPORTS_H

#include "heaptally/analyze/check/check.h"
#include "heaptally/analyze/group.h"
#include "heaptally/analyze/heap/diff.h"
#include "heaptally/analyze/heap/filter.h"
#include "heaptally/analyze/heap/frag.h"
#include "heaptally/model/result.h"

struct ht_heap_query {
	const struct ht_run *run;
	/** With a profile whose tasks are named; with blocks too, to group by size. */
	const struct ht_snapshot *snapshot;
	const struct ht_wrappers *wrappers;
	enum ht_grouping by;
	/** The most groups and tasks to list. */
	size_t top;
	size_t top_tasks;
	/** What the snapshot was narrowed by. */
	struct ht_block_filter filter;
};

/** Who holds the heap in one snapshot. */
struct ht_error *ht_heap_report(const struct ht_heap_query *query, struct ht_result **ret);

struct ht_diff_limits {
	size_t top;
	bool lists_unchanged;
};

/** Leaves in @p diff only the rows that it shows. */
struct ht_error *ht_heap_diff_report(struct ht_heap_diff *diff, struct ht_diff_limits limits,
				     struct ht_result **ret);

/** Lists at most @p top pins for each heap, and the last @p top failed allocations. */
struct ht_error *ht_frag_report(const struct ht_frag *frag, const struct ht_wrappers *wrappers,
				size_t top, struct ht_result **ret);

/** Lists the last @p top dumps, their tables as printed, and what happened between them. */
struct ht_error *ht_dumps_report(const struct ht_run *run, size_t top, struct ht_result **ret);

/** Warns of dumps that were left out, and of too few. Call it once, when the log has ended. */
struct ht_error *ht_leak_findings_warn(const struct ht_leak_findings *findings,
				       struct ht_warnings *warnings);

/** The report of the `leaks` command, with up to @p top rows in each table. */
struct ht_error *ht_leak_findings_result(const struct ht_leak_findings *findings, size_t top,
					 struct ht_result **ret);

/** The report of `tests`, with up to @p top suspects for each test. */
struct ht_error *ht_test_findings_result(const struct ht_test_findings *findings, size_t top,
					 struct ht_result **ret);

/** The report of `check`. People see up to @p top outcomes of each status. */
struct ht_error *ht_outcomes_result(const struct ht_outcomes *outcomes, size_t top,
				    struct ht_result **ret);

/** A screen of `watch`, with at most @p rows rows in all its tables. @p usage has a point. */
struct ht_error *ht_live_result(const struct ht_heap_usage *usage,
				const struct ht_leak_findings *findings, size_t rows,
				struct ht_result **ret);

/** Adds one line about a dump, without a line end. @p findings may be NULL. */
void ht_live_add_line(struct ht_buffer *buffer, const struct ht_run *run, size_t dump,
		      const struct ht_leak_findings *findings);

/** Heap use by task in the boot that @p findings are about: {dumps, tasks, remark}. */
struct ht_error *ht_usage_chart(const struct ht_leaks *leaks,
				const struct ht_leak_findings *findings, struct ht_result **ret);

/** The parts of the page that `report` writes. The first holds the verdict. */
enum ht_part {
	HT_PART_CHECK,
	HT_PART_LEAKS,
	HT_PART_HEAP,
	HT_PART_FRAG,
	HT_PART_DUMPS,
	HT_PART_HOLDERS,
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

/**
 * The report of `symbolize`. Adds the addresses to @p stacks, which the result borrows, and has
 * them named. A @p flat report has a row for each frame, as a spreadsheet needs.
 */
struct ht_error *ht_addresses_report(struct ht_stacks *stacks, enum ht_address_kind kind,
				     const uint64_t *addresses, size_t count, bool flat,
				     struct ht_result **ret);

#endif
