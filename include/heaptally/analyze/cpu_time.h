/**
 * @file
 * What comparisons of recordings share: how a weight becomes CPU seconds, and how sure that is.
 */
#ifndef HT_ANALYZE_CPU_TIME_H
#define HT_ANALYZE_CPU_TIME_H

#include "heaptally/model/arm.h"
#include "heaptally/model/recording.h"
#include "heaptally/model/result.h"

#define HT_NOISE_LEGEND "~ marks a change that is too small to tell from sampling noise."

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

/** Puts a function as people see it: its name, or else the image that holds it. */
void ht_put_function_label(struct ht_result *result, const char *name, const char *dso);

#endif
