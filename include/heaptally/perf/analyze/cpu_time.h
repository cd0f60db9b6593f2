/**
 * @file
 * What comparisons of recordings share: how a weight becomes CPU seconds, and how sure that is.
 */
#ifndef HT_PERF_ANALYZE_CPU_TIME_H
#define HT_PERF_ANALYZE_CPU_TIME_H

#include "heaptally/model/perf_arm.h"
#include "heaptally/model/recording.h"

enum ht_change_kind {
	/** There is no change to judge, or the number of samples is unknown. */
	HT_CHANGE_UNJUDGED,
	HT_CHANGE_REAL,
	HT_CHANGE_NOISE,
	/** What one of the profiles lacks could explain it. */
	HT_CHANGE_DOUBTFUL,
	HT_CHANGE_KIND_COUNT,
};

/** Whether the event leaves the kernel out, as `cycles:u` does. */
bool ht_cpu_time_is_user_only(const struct ht_recording *recording);

/**
 * The CPU seconds that the recording's whole stands for: by the measured @p usage where that is
 * known, else by the event's own clock, else NaN. Warns when the two disagree.
 */
struct ht_error *ht_cpu_time_of(const struct ht_recording *recording, const struct ht_usage *usage,
				double *ret);

/** The variance that chance alone gives @p part of a @p whole; NaN if the samples are unknown. */
double ht_sampling_variance(const struct ht_recording *recording, double part, double whole);
/** The largest difference that sampling noise explains: three standard deviations. */
double ht_sampling_noise(double old_variance, double new_variance);

/** The part of @p whole that a report's rows leave out; 0 if rounding explains it. */
double ht_unlisted_part(const struct ht_recording *recording, double whole);
/** Warns when the two did not sample the same thing. */
struct ht_error *ht_warn_unless_alike(const struct ht_recording *old,
				      const struct ht_recording *new);

/** @p blind is how much of the change may come from what a profile lacks. */
enum ht_change_kind ht_change_judge(double change, double noise, double blind);

#endif
