/**
 * @file
 * The gate for CI: the leak rules, budgets and a baseline, run on a log as it streams by.
 *
 * It never passes on no evidence: what cannot be checked is an inconclusive outcome.
 * Fill in what is to be checked, offer it the dumps, then run it.
 */
#ifndef HT_ANALYZE_CHECK_CHECK_H
#define HT_ANALYZE_CHECK_CHECK_H

#include "heaptally/analyze/check/baseline.h"
#include "heaptally/analyze/check/budget.h"
#include "heaptally/analyze/check/suppressions.h"
#include "heaptally/analyze/tests/tests.h"

/** In rising order: the highest of all outcomes is the verdict. */
enum ht_status {
	HT_STATUS_SUPPRESSED,
	HT_STATUS_PASS,
	HT_STATUS_INCONCLUSIVE,
	HT_STATUS_FAIL,
	HT_STATUS_COUNT,
};

enum ht_outcome_kind {
	HT_OUTCOME_HEAP_DAMAGE,
	HT_OUTCOME_CRASH,
	HT_OUTCOME_REBOOT,
	HT_OUTCOME_CORRUPT_HEAP,
	HT_OUTCOME_WRONG_ELF,
	/** The kinds up to here spoil the run: no baseline is made of it. */
	HT_OUTCOME_NO_WHOLE_DUMP,
	HT_OUTCOME_DAMAGED_GROWTH,
	HT_OUTCOME_LEAK,
	HT_OUTCOME_TOO_FEW_DUMPS,
	HT_OUTCOME_NO_LEAK,
	HT_OUTCOME_LOST,
	HT_OUTCOME_LOST_UNPROVEN,
	HT_OUTCOME_NONE_LOST,
	HT_OUTCOME_TEST,
	HT_OUTCOME_NO_TEST,
	HT_OUTCOME_OVER_BUDGET,
	HT_OUTCOME_BUDGET_UNMATCHED,
	HT_OUTCOME_WITHIN_BUDGET,
	HT_OUTCOME_STACK_BUDGET,
	HT_OUTCOME_OVER_BASELINE,
	HT_OUTCOME_BASELINE_NEEDS_SITES,
	HT_OUTCOME_BASELINE_NEEDS_TASKS,
	HT_OUTCOME_WITHIN_BASELINE,
	HT_OUTCOME_BASELINE_WRITTEN,
	HT_OUTCOME_TOTALS,
	HT_OUTCOME_TOTALS_BUDGET,
	HT_OUTCOME_CHECKER,
};

/** By kind. CI keeps its history under these names. A NULL title depends on the subject. */
extern const struct ht_outcome_name {
	const char *rule;
	const char *title;
} ht_outcome_names[];

/** What it would take to decide a leak or a budget that is inconclusive. */
enum ht_missing {
	HT_MISSING_NOTHING,
	HT_MISSING_ELF,
	HT_MISSING_OWNERS,
	HT_MISSING_TASK_LIST,
	HT_MISSING_WHOLE_DUMP,
};

/** What lets undecided growth pass, apart from a suppression. */
enum ht_cover {
	HT_COVER_NONE,
	HT_COVER_BASELINE,
	HT_COVER_BUDGET,
	HT_COVER_OPTION,
};

struct ht_outcome {
	enum ht_outcome_kind kind;
	enum ht_status status;
	enum ht_missing missing;
	/** The task and the site that it is about, as far as they are known. */
	bool has_pid;
	struct ht_label task;
	const char *site;
	uint32_t stack;
	size_t first_shown_frame;
	/** NULL unless it is about a leak that has names. */
	const struct ht_cause *cause;
	/** The evidence, by kind. */
	union {
		const struct ht_event *event;
		const struct ht_dump *corrupt_dump;
		const struct ht_dump *checker_dump;
		struct {
			size_t last_whole_dump;
			uint64_t whole_bytes;
			uint64_t damaged_bytes;
		} growth;
		struct {
			const struct ht_leak *finding;
			const struct ht_suppression *suppression;
			enum ht_cover cover;
			/** Whether only other backtraces of the finding are suppressed. */
			bool partly_suppressed;
		} leak;
		struct {
			const struct ht_lost *finding;
			const struct ht_suppression *suppression;
		} lost;
		struct {
			const struct ht_dump *dump;
			const struct ht_problem *problem;
		} damage;
		const struct ht_test *test;
		/** NULL for the pass that goes with heaps whose growth is allowed. */
		const struct ht_heap_totals *totals;
		struct ht_budget_evidence budget;
		struct ht_baseline_evidence baseline;
		const char *baseline_path;
	};
};

/** view/check.c words them. Zeroed when empty; it borrows from the run and its struct ht_check. */
struct ht_outcomes {
	HT_VECTOR_OF(struct ht_outcome);
	size_t counts[HT_STATUS_COUNT];
	const struct ht_run *run;
	/** What the outcomes of the leak rules and of the baseline point into. */
	struct ht_leak_findings findings;
	struct ht_test_findings tests;
	struct ht_baseline compared;
};

void ht_outcomes_deinit(struct ht_outcomes *outcomes);
struct ht_error *ht_outcomes_add(struct ht_outcomes *outcomes, struct ht_outcome outcome);
/** Inconclusive if nothing passed or failed. */
enum ht_status ht_outcomes_verdict(const struct ht_outcomes *outcomes);

/** Adds those of the rule `corrupt-heap`: one for each problem that a walk of memory found. */
struct ht_error *ht_corruption_check(const struct ht_run *run, struct ht_outcomes *outcomes);
/** Adds the outcomes of the rule `lost`, if their findings have a graph. */
struct ht_error *ht_lost_check(struct ht_suppressions *suppressions, struct ht_outcomes *outcomes);

/** A new baseline holds the maximum over this many last dumps, since some blocks come and go. */
enum { HT_BASELINE_DUMPS = 3 };

struct ht_check {
	/** Owned; NULL leaves the leak rules out. */
	struct ht_leaks *leaks;
	/** Owned; NULL unless the run is judged test by test. */
	struct ht_tests *tests;
	/** Whether growth that cannot be judged is only a warning. */
	bool allow_undecided;
	struct ht_suppressions suppressions;
	struct ht_budget budget;
	/** Empty if there is none to compare with. */
	struct ht_baseline baseline;
	/** Whether the user accepts this run's heap use as a new baseline. */
	bool writes_baseline;

	/** The last whole dumps of the last boot that has any, the latest first. */
	struct ht_snapshot recent[HT_BASELINE_DUMPS];
	size_t recent_count;
};

void ht_check_deinit(struct ht_check *check);

/** Takes the next snapshot, which needs the profile, and for the leak rules the blocks. */
struct ht_error *ht_check_offer(void *check, const struct ht_run *run,
				struct ht_snapshot *snapshot);

struct ht_error *ht_check_run(struct ht_check *check, const struct ht_run *run,
			      const struct ht_leak_options *naming, struct ht_warnings *warnings,
			      struct ht_outcomes *ret);

/** The part of ht_check_run() that adds an outcome for each test. */
struct ht_error *ht_check_tests(struct ht_check *check, const struct ht_leak_options *naming,
				struct ht_warnings *warnings, struct ht_outcomes *outcomes);

/** The part of ht_check_run() for the blocks that a leak checker on the target lists. */
struct ht_error *ht_checker_check(const struct ht_check *check, struct ht_outcomes *outcomes);

/** Whether the log has only the heaps' totals, and nothing is to be checked that takes blocks. */
bool ht_totals_can_decide(const struct ht_check *check, const struct ht_run *run);
/** The part of ht_check_run() for a log that has only totals; it does nothing for any other. */
struct ht_error *ht_totals_check(const struct ht_check *check, struct ht_warnings *warnings,
				 struct ht_outcomes *outcomes);

/** Leaves @p ret empty, and warns, if the @p outcomes of ht_check_run() spoil the run. */
struct ht_error *ht_check_new_baseline(struct ht_check *check, const struct ht_outcomes *outcomes,
				       const struct ht_leak_options *naming,
				       struct ht_warnings *warnings, struct ht_baseline *ret);

#endif
