/**
 * @file
 * What a perf input says, whichever form it came in: one event's profile, and the facts around it.
 *
 * A share's count is samples, its weight the sum of their periods, and its label a thread (the
 * label's pid is the tid). Readers announce each event, and add the samples of the chosen one
 * alone. A CPU with several kinds of core records one event for each kind; those count as one.
 *
 * Ownership: a recording owns its stack table and profile, and keeps its strings in that table.
 * Its name, filter and warnings are borrowed. Threading: one thread at a time.
 */
#ifndef HT_MODEL_RECORDING_H
#define HT_MODEL_RECORDING_H

#include "heaptally/base/patterns.h"
#include "heaptally/model/profile.h"
#include "heaptally/model/warnings.h"

#define HT_EVENT_NONE SIZE_MAX
/** perf's names for the kernel's own image and for the code that it lends to every process. */
#define HT_KERNEL_IMAGE "[kernel.kallsyms]"
#define HT_VDSO_IMAGE "[vdso]"
/** A report's rows may leave out less than this through rounding alone. */
#define HT_NOTABLE_GAP_PERCENT 1

enum ht_recording_form {
	HT_FORM_PERF_DATA,
	HT_FORM_SCRIPT,
	HT_FORM_REPORT,
	/** The text of `perf report -D`. */
	HT_FORM_RAW_DUMP,
};

/** Which samples count. A zeroed filter keeps all those of the first event that has any. */
struct ht_sample_filter {
	/** For the thread's name. */
	struct ht_patterns comms;
	/** For the path, or the file name, of the image that holds the sampled instruction. */
	struct ht_patterns dsos;
	/** An event's name, with or without its modifiers; NULL for the first. Borrowed. */
	const char *event;
};

struct ht_perf_event {
	/** NULL if the input does not say. */
	const char *name;
	/** Samples a second, or events a sample, as asked of perf; 0 if unknown. */
	uint64_t frequency_hz;
	uint64_t period;
	/** Whether it counts nanoseconds. */
	bool is_clock;
	/** The first event that is the same as this one but for the kind of core; often itself. */
	size_t group;
	/** The group's name, without a kind of core; NULL if this event is alone in it. */
	const char *group_name;
};

struct ht_perf_sample {
	uint32_t stack;
	uint32_t label;
	uint64_t period;
	uint64_t time_ns;
	/** If not 0, its callers in user space come later, in a deferred chain with this cookie. */
	uint64_t cookie;
};

struct ht_timed_sample {
	uint64_t time_ns;
	uint32_t stack;
};

/** A Children figure of report text: the weight of the samples that pass through a location. */
struct ht_inclusive {
	uint32_t location;
	uint32_t label;
	uint64_t weight;
};

struct ht_recording {
	/** For messages. */
	const char *name;
	enum ht_recording_form form;
	const struct ht_sample_filter *filter;
	struct ht_warnings *warnings;
	struct ht_stacks *stacks;
	/** Its unit follows the chosen event; a reader without periods resets it to events. */
	struct ht_profile *profile;

	HT_VECTOR(struct ht_perf_event) events;
	/** The chosen one, or HT_EVENT_NONE. */
	size_t event;
	bool event_has_samples;

	/** Deferred call chains: the samples, the cookies, and for each cookie its stack. */
	HT_VECTOR(struct ht_perf_sample) deferred;
	struct ht_intern cookies;
	HT_VECTOR(uint32_t) cookie_stacks;

	/** The number in a report's heading, before any filter; -1 if unknown. */
	int64_t stated_samples;
	bool stated_samples_rounded;
	/** False if the shares' counts mean nothing, as in a report without a Samples column. */
	bool has_counts;
	/** Weight that belongs to the whole but to no share: rows that a report left out. */
	uint64_t unlisted_weight;
	/** The chosen event's samples that the filter turned away, or could not judge. */
	struct ht_amount filtered_out;
	/** -1 if unknown. */
	int64_t lost_samples;
	/** Wall time from the first sample to the last; NaN if unknown. */
	double duration_seconds;
	/** Of the chosen event, before any filter; the last is 0 without times. */
	uint64_t first_time_ns;
	uint64_t last_time_ns;
	/** Of perf itself; NULL if unknown. */
	const char *command_line;

	/** Whether the stacks hold callers. If not, each is one location. */
	bool has_chains;
	/** Stands in for chains where the input has only Children figures. */
	HT_VECTOR(struct ht_inclusive) inclusive;
	/** Set before reading to have the samples below kept, in the order added. */
	bool keeps_times;
	HT_VECTOR(struct ht_timed_sample) timed;

	/** Kernel locations are run-time addresses, with this symbol at this address; or NULL. */
	const char *kernel_anchor;
	uint64_t kernel_anchor_address;
	/** Where the kernel's own map ended; 0 if unknown. */
	uint64_t kernel_end;
	/** As uname prints it; NULL if unknown. */
	const char *kernel_release;
};

void ht_sample_filter_deinit(struct ht_sample_filter *filter);

struct ht_error *ht_recording_create(const char *name, const struct ht_sample_filter *filter,
				     struct ht_warnings *warnings, struct ht_recording **ret);
void ht_recording_destroy(struct ht_recording *recording);
HT_DEFINE_OWNED(ht_recording)

/** Finds or adds an event, and chooses it if it is the one wanted. An empty name is unknown. */
struct ht_error *ht_recording_add_event(struct ht_recording *recording, struct ht_span name,
					size_t *ret);
/**
 * For an input that lists its events before their samples: says that @p event has one. Unless the
 * filter names an event, this chooses the first that has any, and drops what another had added.
 */
void ht_recording_prefer_sampled(struct ht_recording *recording, size_t event);
/** Whether the samples of @p event are to be added. */
bool ht_recording_counts(const struct ht_recording *recording, size_t event);
/** Finds or adds an image, flagged as the kernel's if @p kernel. An empty path is no image. */
struct ht_error *ht_recording_add_image(struct ht_recording *recording, struct ht_span path,
					bool kernel, uint32_t *ret);
/** Finds or adds a thread's label. An empty name is unknown. */
struct ht_error *ht_recording_add_thread(struct ht_recording *recording, int32_t tid,
					 struct ht_span name, uint32_t *ret);

/** Whether the filter keeps a sample of this thread in this image. */
bool ht_recording_keeps(const struct ht_recording *recording, uint32_t label, uint32_t image);
/** Adds samples of the chosen event, or counts them as filtered out. A time of 0 is unknown. */
struct ht_error *ht_recording_add(struct ht_recording *recording, uint32_t stack, uint32_t label,
				  struct ht_amount amount, uint64_t time_ns);
/** The same for one sample. One with a cookie waits for ht_recording_finish(). */
struct ht_error *ht_recording_add_sample(struct ht_recording *recording,
					 struct ht_perf_sample sample);
/** Gives the user-space stack of the samples that have @p cookie. */
struct ht_error *ht_recording_add_deferred_chain(struct ht_recording *recording, uint64_t cookie,
						 uint32_t stack);

/**
 * After reading: adds the deferred samples, sets the duration, fails without samples, and warns of
 * losses and other events.
 */
struct ht_error *ht_recording_finish(struct ht_recording *recording);

/** The chosen event's name; NULL if unknown. */
const char *ht_recording_event_name(const struct ht_recording *recording);
/** The number of samples in the whole, listed or not; -1 if unknown. */
int64_t ht_recording_samples(const struct ht_recording *recording);
/** Whether that is the rounded figure of a report's heading. */
bool ht_recording_samples_are_rounded(const struct ht_recording *recording);
/** The weight that is 100%: all that the filter kept. */
uint64_t ht_recording_whole(const struct ht_recording *recording);
double ht_recording_percent(const struct ht_recording *recording, uint64_t weight);
/** CPU seconds; NaN if the event has no time unit. */
double ht_recording_seconds(const struct ht_recording *recording, uint64_t weight);

/** An image's file name, as perf's Shared Object column has it; NULL for HT_IMAGE_NONE. */
const char *ht_image_name(const struct ht_image *image);

#endif
