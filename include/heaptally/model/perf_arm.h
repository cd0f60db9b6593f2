/**
 * @file
 * An arm: one build or set-up of a workload, with what its run used. A cell is a workload.
 */
#ifndef HT_MODEL_PERF_ARM_H
#define HT_MODEL_PERF_ARM_H

#include <math.h>

#include "heaptally/base/arena.h"
#include "heaptally/base/vector.h"

/** What is unknown is NaN, or -1 for a count. */
struct ht_usage {
	double cpu_seconds;
	double user_seconds;
	double system_seconds;
	double wall_seconds;
	int64_t minor_faults;
	int64_t peak_resident_bytes;
};

#define HT_USAGE_UNKNOWN ((struct ht_usage){ NAN, NAN, NAN, NAN, -1, -1 })

struct ht_arm {
	/** NULL for an arm that was named on the command line. */
	const char *cell;
	const char *name;
	/** Its profile. In a run file this is relative to that file, and NULL for the usual place.
	 */
	const char *path;
	/** NULL if unknown. */
	const char *command;
	struct ht_usage usage;
};

/** Zeroed when empty. The arena is for the arms' strings. */
struct ht_arms {
	HT_VECTOR_OF(struct ht_arm);
	struct ht_arena arena;
};

void ht_arms_deinit(struct ht_arms *arms);
/** NULL if there is none. */
struct ht_arm *ht_arms_find(const struct ht_arms *arms, const char *cell, const char *name);

#endif
