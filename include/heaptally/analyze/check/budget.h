/**
 * @file
 * Budgets: the most that the heap and its tasks may hold in any whole dump. A zeroed budget is
 * empty, and takes one file after another.
 */
#ifndef HT_ANALYZE_CHECK_BUDGET_H
#define HT_ANALYZE_CHECK_BUDGET_H

#include "heaptally/base/source.h"
#include "heaptally/model/run.h"

struct ht_outcomes;

enum ht_measure { HT_MEASURE_BYTES, HT_MEASURE_BLOCKS, HT_MEASURE_COUNT };

struct ht_budget_section {
	bool is_task;
	/** Of the tasks' or heaps' names; NULL for all heaps together. */
	const char *pattern;
	struct ht_place place;
	bool has_limit[HT_MEASURE_COUNT];
	uint64_t limits[HT_MEASURE_COUNT];
	/** The most of its stack that a task may have used, in percent; 0 for no limit. */
	double stack_percent;
};

/** The most that something held, and the first dump in which it did. */
struct ht_peak {
	bool known;
	uint64_t values[HT_MEASURE_COUNT];
	size_t dumps[HT_MEASURE_COUNT];
};

struct ht_peaks {
	/** By whole dumps, and by the footers of those that only lost rows. */
	struct ht_peak sure;
	/** The most that damaged dumps may hold. An excess here is inconclusive, not a failure. */
	struct ht_peak damaged;
};

/** What an outcome of a section rests on. */
struct ht_budget_evidence {
	const struct ht_budget_section *section;
	/** For an excess, the heap's name if it has one; otherwise the section's pattern. */
	const char *name;
	/** The limit that was exceeded. */
	enum ht_measure measure;
	struct ht_peak peak;
	/** For a pass, how many tasks or heaps the section applies to. */
	size_t matches;
	/** For a stack limit: the task that exceeds it, or else that comes nearest; may be NULL. */
	const struct ht_task *stack_user;
};

struct ht_task_peak {
	int32_t pid;
	struct ht_peaks peaks;
};

struct ht_budget {
	HT_VECTOR_OF(struct ht_budget_section);
	struct ht_arena arena;
	/** One for each boot and pid. */
	HT_VECTOR(struct ht_task_peak) tasks;
	struct ht_intern task_ids;
};

void ht_budget_deinit(struct ht_budget *budget);
/** Any fault, a file that sets no limit included, is a usage error that names the file. */
struct ht_error *ht_budget_read(struct ht_budget *budget, struct ht_source *source);

/** Takes note of a dump of all used blocks, whole or damaged, which must have its profile. */
struct ht_error *ht_budget_note(struct ht_budget *budget, const struct ht_snapshot *snapshot);
/** Adds at least one outcome for each section. The run must have a whole dump. */
struct ht_error *ht_budget_check(const struct ht_budget *budget, const struct ht_run *run,
				 struct ht_outcomes *outcomes);
/** Adds the outcomes of a section's stack limit. */
struct ht_error *ht_budget_check_stacks(const struct ht_budget_section *section,
					const struct ht_run *run, struct ht_outcomes *outcomes);

#endif
