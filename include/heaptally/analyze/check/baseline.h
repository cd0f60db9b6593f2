/**
 * @file
 * A baseline: what the heap, each task and each site of a task held in a run that was accepted.
 * It has names and no addresses, pids or lines, so it outlives a rebuild. A zeroed one is empty.
 */
#ifndef HT_ANALYZE_CHECK_BASELINE_H
#define HT_ANALYZE_CHECK_BASELINE_H

#include "heaptally/analyze/site.h"
#include "heaptally/base/buffer.h"
#include "heaptally/base/source.h"
#include "heaptally/model/profile.h"

struct ht_outcomes;

/** Stands for the name of a task or a site that has none. */
#define HT_BASELINE_UNNAMED "?"
#define HT_BASELINE_NO_BACKTRACE "(no backtrace)"

/** Growth is allowed up to the sum of both. */
struct ht_tolerance {
	double percent;
	uint64_t bytes;
};

/** The 64 bytes allow for an allocator that hands out a slightly larger free block whole. */
#define HT_DEFAULT_TOLERANCE ((struct ht_tolerance){ 5, 64 })

/** All of @p text as "5%", "1K" or "5% + 1K". */
bool ht_tolerance_parse(const char *text, struct ht_tolerance *ret);
void ht_tolerance_add(struct ht_buffer *buffer, struct ht_tolerance tolerance);
bool ht_tolerance_exceeded(uint64_t now_bytes, uint64_t old_bytes, struct ht_tolerance tolerance);

struct ht_baseline_entry {
	/** NULL for the whole heap. */
	const char *task;
	/** NULL for a whole task. */
	const char *site;
	struct ht_amount amount;
	/** The heaviest of its stacks, if it comes from a dump. */
	uint32_t stack;
	uint64_t stack_bytes;
	/** The command whose task left that stack; else NULL. Arguments vary, so no file has it. */
	const char *command;
};

struct ht_baseline {
	HT_VECTOR_OF(struct ht_baseline_entry);
	struct ht_tolerance tolerance;
	struct ht_intern names;
	struct ht_intern entry_ids;
};

void ht_baseline_deinit(struct ht_baseline *baseline);

/** Finds or adds an entry, which moves when the next is added. The names are copied. */
struct ht_error *ht_baseline_entry(struct ht_baseline *baseline, const char *task, const char *site,
				   struct ht_baseline_entry **ret);
/** NULL if there is no such entry. */
const struct ht_baseline_entry *ht_baseline_find(const struct ht_baseline *baseline,
						 const char *task, const char *site);

/**
 * Raises the entries to what a dump holds. Its tasks must have their names. Without @p wrappers,
 * or if no site has a name, there are no entries for sites.
 */
struct ht_error *ht_baseline_raise(struct ht_baseline *baseline, const struct ht_profile *profile,
				   const struct ht_wrappers *wrappers);
/** Whether @p name is a real one: not NULL, and not one of the placeholders above. */
bool ht_baseline_is_named(const char *name);
/** Whether any of its sites, or else of its tasks, has one. */
bool ht_baseline_has_names(const struct ht_baseline *baseline, bool of_sites);

/** Any fault is a usage error that names the file. */
struct ht_error *ht_baseline_read(struct ht_baseline *baseline, struct ht_source *source);
/** Adds the text of its file. */
struct ht_error *ht_baseline_write(const struct ht_baseline *baseline, struct ht_buffer *ret);

/** What an outcome of a comparison rests on: one entry, and how finely entries were compared. */
struct ht_baseline_evidence {
	struct ht_baseline_entry now;
	struct ht_amount old;
	struct ht_tolerance tolerance;
	bool by_task;
	bool by_site;
};

/** Compares @p now with @p old, within the tolerance of @p old. */
struct ht_error *ht_baseline_check(const struct ht_baseline *old, const struct ht_baseline *now,
				   const struct ht_wrappers *wrappers,
				   struct ht_outcomes *outcomes);

#endif
