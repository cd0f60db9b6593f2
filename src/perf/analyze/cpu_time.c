#include "heaptally/perf/analyze/cpu_time.h"

#include <string.h>

/** A profile and a measurement of one run agree far better than this. */
static const double mismatch_fraction = 0.2;
static const double mismatch_seconds = 0.05;

bool ht_cpu_time_is_user_only(const struct ht_recording *recording)
{
	const char *event = ht_recording_event_name(recording);
	const char *mark = event ? strrchr(event, strchr(event, ':') ? ':' : '/') : NULL;

	return mark && strspn(mark + 1, "ukhIGHpPSDWeb") == strlen(mark + 1) && strchr(mark, 'u') &&
	       !strchr(mark, 'k');
}

/** A share of cache misses or page faults is no share of the time. */
static bool follows_time(const struct ht_recording *recording)
{
	const char *event = ht_recording_event_name(recording);

	return !event || strstr(event, "clock") ||
	       (strstr(event, "cycles") && !strstr(event, "stalled"));
}

struct ht_error *ht_cpu_time_of(const struct ht_recording *recording, const struct ht_usage *usage,
				double *ret)
{
	uint64_t whole = ht_recording_whole(recording);
	double kept = (double)whole / ((double)whole + (double)recording->filtered_out.weight);
	double sampled = ht_recording_seconds(recording, whole);
	bool user_only = ht_cpu_time_is_user_only(recording) && !isnan(usage->user_seconds);
	double measured = kept * (user_only ? usage->user_seconds : usage->cpu_seconds);

	// What was sampled took time, so a zero stands for "not measured".
	if (measured == 0)
		measured = NAN;
	*ret = isnan(measured) || !follows_time(recording) ? sampled : measured;
	if (recording->lost_samples <= 0 &&
	    fabs(measured - sampled) > fmax(mismatch_seconds, mismatch_fraction * measured))
		return ht_warn(
			recording->warnings, "cpu-mismatch",
			"%s: its samples come to %.3f s, but the run took %.3f s of CPU time; "
			"using the latter. Is it the profile of that run?",
			recording->name, sampled, measured);
	return NULL;
}

double ht_sampling_variance(const struct ht_recording *recording, double part, double whole)
{
	int64_t samples = ht_recording_samples(recording);

	// Counts of samples are close to Poisson: their variance is their mean.
	return samples > 0 ? part * whole / (double)samples : NAN;
}

double ht_sampling_noise(double old_variance, double new_variance)
{
	// At two, a table of twenty unchanged functions would show one as changed.
	return 3 * sqrt(old_variance + new_variance);
}

double ht_unlisted_part(const struct ht_recording *recording, double whole)
{
	double percent = ht_recording_percent(recording, recording->unlisted_weight);

	return percent >= HT_NOTABLE_GAP_PERCENT ? percent / 100 * whole : 0;
}

static bool count_the_same(const struct ht_recording *old, const struct ht_recording *new)
{
	const char *a = ht_recording_event_name(old);
	const char *b = ht_recording_event_name(new);

	if (!a || !b || (follows_time(old) && follows_time(new)))
		return true;
	return strncmp(a, b, HT_MAX(strcspn(a, ":"), strcspn(b, ":"))) == 0;
}

struct ht_error *ht_warn_unless_alike(const struct ht_recording *old,
				      const struct ht_recording *new)
{
	if (!count_the_same(old, new))
		return ht_warn(new->warnings, "different-events",
			       "%s counts %s and %s counts %s, so their shares do not compare",
			       old->name, ht_recording_event_name(old), new->name,
			       ht_recording_event_name(new));
	if (ht_cpu_time_is_user_only(old) == ht_cpu_time_is_user_only(new))
		return NULL;
	return ht_warn(new->warnings, "user-only",
		       "only one of %s and %s sampled the kernel, so their shares, sampled totals "
		       "and kernel functions do not compare",
		       old->name, new->name);
}

enum ht_change_kind ht_change_judge(double change, double noise, double blind)
{
	if (fabs(change) <= noise)
		return HT_CHANGE_NOISE;
	if (blind > 0 && fabs(change) <= blind + fmax(noise, 0))
		return HT_CHANGE_DOUBTFUL;
	return isnan(noise) ? HT_CHANGE_UNJUDGED : HT_CHANGE_REAL;
}
