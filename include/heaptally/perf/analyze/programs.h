/**
 * @file
 * The programs and libraries in which a recording's samples fell.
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

#endif
