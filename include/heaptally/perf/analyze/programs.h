/**
 * @file
 * What ran during a recording: the programs, libraries and threads in which its samples fell.
 */
#ifndef HT_PERF_ANALYZE_PROGRAMS_H
#define HT_PERF_ANALYZE_PROGRAMS_H

#include "heaptally/model/recording.h"

struct ht_programs {
	/** Images. Programs come before libraries, and each by the weight of its own samples. */
	HT_VECTOR_OF(uint32_t);
};

/** Leaves out the kernel, the vdso and generated code, which have no file of their own. */
struct ht_error *ht_programs_find(const struct ht_recording *recording, struct ht_programs *ret);

/** All the threads of one name. */
struct ht_thread_sum {
	const char *name;
	struct ht_amount amount;
};

/** Heaviest first. */
struct ht_threads {
	HT_VECTOR_OF(struct ht_thread_sum);
};

struct ht_error *ht_threads_sum(const struct ht_profile *profile, struct ht_threads *ret);

/** The weight of the samples that reach user code and then show no caller of it. */
uint64_t ht_weight_without_callers(const struct ht_recording *recording);

#endif
