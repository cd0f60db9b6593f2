/**
 * @file
 * Finds leaks by following blocks through the whole dumps of a log, as the log streams by.
 *
 * Offer it every dump, and ask for its findings at any time: asking changes nothing. It keeps the
 * blocks of the latest dump and at most HT_LEAK_MAX_POINTS points of each series. In a long log,
 * the latest dumps have a point each, and an earlier point stands for a stretch of dumps.
 *
 * Ownership: findings and usage own their arrays, and borrow names and stacks from the run.
 * Threading: one thread at a time.
 */
#ifndef HT_ANALYZE_LEAKS_LEAKS_H
#define HT_ANALYZE_LEAKS_LEAKS_H

#include "heaptally/analyze/cause.h"
#include "heaptally/analyze/graph/lost.h"
#include "heaptally/analyze/totals.h"
#include "heaptally/model/run.h"
#include "heaptally/model/warnings.h"

enum {
	/** With fewer whole dumps in a boot, no growth is called a leak. */
	HT_LEAK_MIN_DUMPS = 4,
	HT_LEAK_MAX_POINTS = 64,
	HT_LEAK_MAX_OLDEST = 3,
};

struct ht_leaks;

struct ht_error *ht_leaks_create(struct ht_leaks **ret);
void ht_leaks_destroy(struct ht_leaks *leaks);
HT_DEFINE_OWNED(ht_leaks)

/** Takes the next snapshot, which needs its blocks and is not changed, into a struct ht_leaks. */
struct ht_error *ht_leaks_offer(void *leaks, const struct ht_run *run,
				struct ht_snapshot *snapshot);

/** Findings are sorted in this order. */
enum ht_leak_verdict {
	HT_LEAK_GROWING,
	HT_LEAK_ORPHANED,
	/** The verdicts up to here are the suspects: they fail `check`. */
	HT_LEAK_LAST_SUSPECT = HT_LEAK_ORPHANED,
	/** It may be a leak, but the log is too short to tell. */
	HT_LEAK_UNDECIDED,
	/** It grew and stopped. */
	HT_LEAK_SETTLED,
	/** Its owner was gone by the first dump, and it never grew. */
	HT_LEAK_ALREADY_ORPHANED,
	HT_LEAK_VERDICT_COUNT,
};

/** Why a finding got its verdict. view/describe.c has a sentence for each. */
enum ht_leak_reason {
	/** The trend of one backtrace, of several that share a call, or of a whole task. */
	HT_REASON_TREND,
	HT_REASON_SITE_TREND,
	HT_REASON_TASK_TREND,
	/** No single stack's, but that of all the others of a task or heap together. */
	HT_REASON_SPREAD,
	/** Its owner has exited: during the dumps, before the first, or after the last. */
	HT_REASON_EXITED,
	HT_REASON_EXITED_AT_START,
	HT_REASON_EXITED_AFTER_DUMPS,
	/** No task list has its owner, which may have started after the last one. */
	HT_REASON_NOT_LISTED,
	/** Its owner has exited, but the blocks look like a new task's stack and control block. */
	HT_REASON_MAYBE_TASK,
	/** Its owner has exited, but as many blocks of earlier owners were freed later on. */
	HT_REASON_HANDED_ON,
	/** The log has a single trace, and the blocks were not freed by its end. */
	HT_REASON_ONE_TRACE,
};

/** In rising order of concern. */
enum ht_trend_kind {
	HT_TREND_FLAT,
	/** It ends within its own ups and downs of where it was before. */
	HT_TREND_BOUNDED,
	/** It grew, and then rested at least as long. */
	HT_TREND_RESTED,
	/** It grew less and less, and stopped. */
	HT_TREND_DIED_DOWN,
	/** The kinds up to here account for what a series gained. */
	HT_TREND_LAST_HARMLESS = HT_TREND_DIED_DOWN,
	/** All that it gained came with the last dump. */
	HT_TREND_NEW,
	/** It grew, and neither a leak nor an end to it is proven. */
	HT_TREND_OPEN,
	HT_TREND_GROWING,
};

struct ht_trend {
	enum ht_trend_kind kind;
	/** Whether the blocks grow in size, rather than in number. */
	bool by_size;
	/** How often the series rose for good, and the points of its first and last rise. */
	size_t rises;
	size_t first;
	size_t last;
	/** If it is not harmless: after how many more dumps at rest it has settled. */
	size_t dumps_needed;
	/** If it is growing. */
	double bytes_per_dump;
};

/** The dumps that a series has a value for. */
struct ht_leak_timeline {
	uint32_t boot;
	/** How many whole dumps the points were chosen from. */
	size_t whole_dumps;
	size_t point_count;
	/** Indices into the run's dumps: the first of each point. */
	size_t dumps[HT_LEAK_MAX_POINTS];
};

struct ht_leak_survivor {
	struct ht_block block;
	/** The index of the first dump that lists it. */
	size_t first_dump;
};

struct ht_leak {
	enum ht_leak_verdict verdict;
	enum ht_leak_reason reason;
	struct ht_trend trend;
	/** The latest owner, if several tasks took part. */
	struct ht_label task;
	size_t task_count;
	/** The backtrace of the newest block; HT_STACK_EMPTY if it was judged by task. */
	uint32_t stack;
	struct ht_site site;
	/** NULL without names. Where it has several parts, the figures below are their sums. */
	const struct ht_cause *cause;
	uint16_t heap;
	/** NULL if unknown. */
	const char *heap_name;
	/** What it holds at the end of its boot. */
	struct ht_amount held;
	/** NaN where there is no steady growth, or the log has no times or no `free`. */
	double bytes_per_dump;
	double bytes_per_hour;
	/** If nothing else leaked. */
	double seconds_until_full;
	/** Whether any of its blocks was freed, and whether a table of leaks lists the newest. */
	bool has_freed;
	bool in_leak_table;
	/** If it is undecided: how many more dumps would decide it, if it grows no more. */
	size_t dumps_needed;
	/** In how many boots it is a suspect; the figures are those of the longest. */
	size_t boot_count;
	const struct ht_leak_timeline *timeline;
	/** For each point of the timeline, the least that it held. */
	const double *blocks_series;
	const double *bytes_series;
	struct ht_leak_survivor oldest[HT_LEAK_MAX_OLDEST];
	size_t oldest_count;
};

/** What the suspects of the main boot do to one heap. NaN is unknown. */
struct ht_leak_outlook {
	uint16_t heap;
	const char *heap_name;
	double free_bytes;
	double bytes_per_dump;
	double bytes_per_hour;
	double seconds_until_full;
};

/** Zeroed when empty. */
struct ht_leak_findings {
	/** By verdict, then the worst first. */
	HT_VECTOR_OF(struct ht_leak);
	/** The first so many are suspects, of any boot. The rest are of the main boot. */
	size_t suspect_count;
	/** How many findings have each verdict. */
	size_t counts[HT_LEAK_VERDICT_COUNT];
	/** Of the main boot: the last that is long enough to judge, else the longest. */
	struct ht_leak_timeline timeline;
	HT_VECTOR(struct ht_leak_outlook) outlooks;
	/** Whether the dumps name owners, but nothing in the log tells which have exited. */
	bool exits_unknown;
	/** What the pointers in the target's memory show. It borrows from the struct ht_leaks. */
	struct ht_lost_findings lost;
	/** Whether the run is a few images of memory, so that @c lost is all that is judged. */
	bool only_images;
	/** Empty unless the log lists no blocks. It is then all that is judged. */
	struct ht_totals totals;
	/** Where these are just one task's or heap's: all of them. Else NULL. */
	const struct ht_leak_findings *whole;
	const struct ht_run *run;
	struct ht_arena arena;
};

void ht_leak_findings_deinit(struct ht_leak_findings *findings);

struct ht_leak_options {
	const struct ht_wrappers *wrappers;
	/** Set when the ELF is from another build: its names then decide no verdict. */
	bool names_doubtful;
};

/** Looks up the names that it needs, so call ht_firmware_check() first. */
struct ht_error *ht_leaks_judge(const struct ht_leaks *leaks, const struct ht_run *run,
				const struct ht_leak_options *options,
				struct ht_leak_findings *ret);

/** What the suspects hold, for flame graphs and exports. */
struct ht_error *ht_leak_findings_profile(const struct ht_leak_findings *findings,
					  struct ht_profile **ret);

struct ht_task_usage {
	struct ht_label task;
	/** A value for each point of the timeline. */
	double blocks[HT_LEAK_MAX_POINTS];
	double bytes[HT_LEAK_MAX_POINTS];
};

/** Heap use by task over the whole dumps of one boot. Zeroed when empty. */
struct ht_heap_usage {
	/** The task that holds most at the last point comes first. */
	HT_VECTOR_OF(struct ht_task_usage);
	struct ht_leak_timeline timeline;
	/** The sum of all tasks. */
	struct ht_task_usage total;
};

void ht_heap_usage_deinit(struct ht_heap_usage *usage);

/** For ht_leaks_usage(): the boot of the latest whole dump. */
#define HT_LATEST_BOOT UINT32_MAX

/** Empty for a boot without whole dumps, and for an old boot that was dropped. */
struct ht_error *ht_leaks_usage(const struct ht_leaks *leaks, const struct ht_run *run,
				uint32_t boot, struct ht_heap_usage *ret);

#endif
