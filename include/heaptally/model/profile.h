/**
 * @file
 * Weighted stacks: the one shape that a heap dump and a perf recording share, and that grouping,
 * call trees, diffs, flame graphs and exports are written against.
 *
 * Ownership: the stack table and the labels' names are borrowed. Threading: one thread at a time.
 */
#ifndef HT_MODEL_PROFILE_H
#define HT_MODEL_PROFILE_H

#include "heaptally/model/stacks.h"

/** Task 0 exists and -1 marks pool backing, so "no owner printed" needs a value of its own. */
#define HT_PID_UNKNOWN INT32_MIN

/** What a share's count and weight are. */
enum ht_unit {
	/** Blocks and bytes. */
	HT_UNIT_BYTES,
	/** Samples and nanoseconds of CPU time. */
	HT_UNIT_NANOSECONDS,
	/** Samples and events, such as cycles, that have no time unit. */
	HT_UNIT_EVENTS,
};

/** A task, or a thread under one name. */
struct ht_label {
	int32_t pid;
	/** NULL if unknown. */
	const char *name;
	/** The task has exited unlisted, so its name is the command that started it. */
	bool from_command;
};

/** What follows such a name in text for people. */
#define HT_GUESSED_NAME " (guessed)"

struct ht_amount {
	uint64_t count;
	uint64_t weight;
};

/** One label's part of one stack. */
struct ht_share {
	uint32_t stack;
	uint32_t label;
	struct ht_amount amount;
};

struct ht_profile {
	struct ht_stacks *stacks;
	enum ht_unit unit;
	HT_VECTOR(struct ht_label) labels;
	/** One for each pair of stack and label. */
	HT_VECTOR(struct ht_share) shares;
	/** Both fit an int64_t, and so does every part of them. */
	struct ht_amount total;

	struct ht_index label_index;
	struct ht_intern share_ids;
};

struct ht_error *ht_profile_create(struct ht_stacks *stacks, enum ht_unit unit,
				   struct ht_profile **ret);
void ht_profile_destroy(struct ht_profile *profile);
HT_DEFINE_OWNED(ht_profile)

/** Drops the shares, and keeps the labels. */
void ht_profile_clear(struct ht_profile *profile);

/** Finds or adds a label. Names are compared as pointers, so intern them in the stack table. */
struct ht_error *ht_profile_label(struct ht_profile *profile, struct ht_label label, uint32_t *ret);
/** Fails rather than let the total overflow. */
struct ht_error *ht_profile_add(struct ht_profile *profile, uint32_t stack, uint32_t label,
				struct ht_amount amount);
/** The same, in less time and memory, for a stack and label that have no share yet. */
struct ht_error *ht_profile_add_new(struct ht_profile *profile, uint32_t stack, uint32_t label,
				    struct ht_amount amount);

/** Looks up the names of all the profile's stacks. */
struct ht_error *ht_profile_name_all(const struct ht_profile *profile);

__attribute__((unused)) static inline void ht_amount_add(struct ht_amount *sum,
							 struct ht_amount more)
{
	sum->count += more.count;
	sum->weight += more.weight;
}

#endif
