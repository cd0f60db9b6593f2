#include "heaptally/model/recording.h"

#include <math.h>
#include <string.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"

void ht_sample_filter_deinit(struct ht_sample_filter *filter)
{
	ht_patterns_deinit(&filter->comms);
	ht_patterns_deinit(&filter->dsos);
}

struct ht_error *ht_recording_create(const char *name, const struct ht_sample_filter *filter,
				     struct ht_warnings *warnings, struct ht_recording **ret)
{
	ht_owned(ht_recording) *recording = malloc(sizeof(*recording));
	if (!recording)
		return &ht_out_of_memory;

	*recording = (struct ht_recording){
		.name = name,
		.filter = filter,
		.warnings = warnings,
		.event = HT_EVENT_NONE,
		.has_counts = true,
		.stated_samples = -1,
		.lost_samples = -1,
		.duration_seconds = NAN,
		.first_time_ns = UINT64_MAX,
	};
	HT_TRY(ht_stacks_create(&recording->stacks));
	HT_TRY(ht_profile_create(recording->stacks, HT_UNIT_EVENTS, &recording->profile));
	*ret = ht_take(recording);
	return NULL;
}

void ht_recording_destroy(struct ht_recording *recording)
{
	if (!recording)
		return;
	ht_vector_deinit(&recording->events);
	ht_vector_deinit(&recording->inclusive);
	ht_vector_deinit(&recording->timed);
	ht_profile_destroy(recording->profile);
	ht_stacks_destroy(recording->stacks);
	free(recording);
}

/** Whether @p name is @p plain, with modifiers (`cycles:u`) or a unit (`cpu/cycles/`) or not. */
static bool is_event(const char *name, const char *plain)
{
	size_t length = strlen(plain);

	for (const char *at = name; at; at = strchr(at, '/')) {
		at += *at == '/';
		if (strncmp(at, plain, length) == 0 && strchr(":/,", at[length]))
			return true;
	}
	return false;
}

static bool should_choose(const struct ht_recording *recording, const char *name)
{
	const char *wanted = recording->filter->event;

	if (recording->event == HT_EVENT_NONE)
		return !wanted || is_event(name, wanted);
	// An exact name outranks a loose match, for as long as nothing was counted.
	return wanted && name && strcmp(name, wanted) == 0 &&
	       recording->profile->shares.count == 0 && recording->filtered_out.weight == 0;
}

static struct ht_error *intern_unless_empty(struct ht_recording *recording, struct ht_span text,
					    const char **ret)
{
	*ret = text.length ? ht_intern_text(&recording->stacks->strings, text.text, text.length) :
			     NULL;
	return text.length && !*ret ? &ht_out_of_memory : NULL;
}

struct ht_error *ht_recording_add_event(struct ht_recording *recording, struct ht_span name,
					size_t *ret)
{
	enum { MOST_EVENTS = 4096 };
	struct ht_perf_event event = { 0 };

	HT_TRY(intern_unless_empty(recording, name, &event.name));
	for (*ret = 0; *ret < recording->events.count; ++*ret) {
		if (recording->events.items[*ret].name == event.name)
			return NULL;
	}
	if (*ret == MOST_EVENTS)
		return ht_error_input("%s: over the limit of %d events", recording->name,
				      MOST_EVENTS);
	HT_TRY(ht_vector_push(&recording->events, event));
	if (should_choose(recording, event.name)) {
		bool timed =
			is_event(event.name, "cpu-clock") || is_event(event.name, "task-clock");
		recording->event = *ret;
		recording->profile->unit = timed ? HT_UNIT_NANOSECONDS : HT_UNIT_EVENTS;
	}
	return NULL;
}

struct ht_error *ht_recording_add_image(struct ht_recording *recording, struct ht_span path,
					bool kernel, uint32_t *ret)
{
	HT_TRY(ht_stacks_add_image(recording->stacks, path.text, path.length, ret));
	if (kernel && *ret != HT_IMAGE_NONE)
		recording->stacks->images.items[*ret].kernel = true;
	return NULL;
}

struct ht_error *ht_recording_add_thread(struct ht_recording *recording, int32_t tid,
					 struct ht_span name, uint32_t *ret)
{
	struct ht_label label = { .pid = tid };

	HT_TRY(intern_unless_empty(recording, name, &label.name));
	return ht_profile_label(recording->profile, label, ret);
}

bool ht_recording_keeps(const struct ht_recording *recording, uint32_t label, uint32_t image)
{
	const struct ht_sample_filter *filter = recording->filter;
	const struct ht_image *holder = &recording->stacks->images.items[image];

	if (filter->comms.count &&
	    !ht_patterns_match(&filter->comms, recording->profile->labels.items[label].name))
		return false;
	return !filter->dsos.count || ht_patterns_match(&filter->dsos, holder->path) ||
	       ht_patterns_match(&filter->dsos, ht_image_name(holder));
}

static uint64_t saturating_sum(uint64_t a, uint64_t b)
{
	return b > INT64_MAX - a ? INT64_MAX : a + b;
}

struct ht_error *ht_recording_add(struct ht_recording *recording, uint32_t stack, uint32_t label,
				  struct ht_amount amount, uint64_t time_ns)
{
	uint32_t image = HT_IMAGE_NONE;

	if (time_ns) {
		recording->first_time_ns = HT_MIN(recording->first_time_ns, time_ns);
		recording->last_time_ns = HT_MAX(recording->last_time_ns, time_ns);
	}
	if (recording->filter->dsos.count && stack != HT_STACK_EMPTY) {
		uint32_t leaf = ht_stacks_get(recording->stacks, stack).locations[0];
		image = recording->stacks->locations.items[leaf].image;
	}
	if (!ht_recording_keeps(recording, label, image)) {
		struct ht_amount *out = &recording->filtered_out;
		out->count = saturating_sum(out->count, amount.count);
		out->weight = saturating_sum(out->weight, amount.weight);
		return NULL;
	}

	struct ht_error *error = ht_profile_add(recording->profile, stack, label, amount);
	if (error)
		return ht_error_wrap(error, "%s", recording->name);
	if (!recording->keeps_times)
		return NULL;
	return ht_vector_push(&recording->timed, (struct ht_timed_sample){ time_ns, stack });
}

static void list_events(struct ht_buffer *list, const struct ht_recording *recording)
{
	for (size_t i = 0; i < recording->events.count; i++) {
		const char *name = recording->events.items[i].name;
		if (i != recording->event)
			ht_buffer_printf(list, "%s%s", list->count ? ", " : "",
					 name ? name : "an unnamed one");
	}
}

/** Lists the first few distinct names. */
static struct ht_error *offer_name(struct ht_buffer *list, struct ht_intern *seen, const char *name)
{
	enum { MOST_NAMED = 8 };
	size_t known = ht_intern_count(seen);
	uint32_t id = 0;

	if (!name || known > MOST_NAMED)
		return NULL;
	HT_TRY(ht_intern_add(seen, name, strlen(name), &id));
	if (id == MOST_NAMED)
		ht_buffer_add_text(list, " and others");
	else if (id == known)
		ht_buffer_printf(list, "%s'%s'", id ? ", " : "", name);
	return ht_buffer_check(list);
}

static struct ht_error *explain_filter(const struct ht_recording *recording)
{
	bool by_thread = recording->filter->comms.count;
	ht_scoped(ht_buffer) list = { 0 };
	ht_scoped(ht_intern) seen = { 0 };

	if (by_thread && recording->filter->dsos.count)
		return ht_error_input("%s: no sample matches both --comm and --dso",
				      recording->name);
	for (size_t i = 0; by_thread && i < recording->profile->labels.count; i++)
		HT_TRY(offer_name(&list, &seen, recording->profile->labels.items[i].name));
	for (size_t i = 0; !by_thread && i < recording->stacks->images.count; i++)
		HT_TRY(offer_name(&list, &seen,
				  ht_image_name(&recording->stacks->images.items[i])));
	return ht_error_input("%s: no sample matches %s; it names %s", recording->name,
			      by_thread ? "--comm" : "--dso",
			      list.count ? ht_buffer_text(&list) :
			      by_thread	 ? "no thread" :
					   "no program or library");
}

static struct ht_error *explain_no_samples(const struct ht_recording *recording, const char *others)
{
	if (recording->event == HT_EVENT_NONE && recording->events.count)
		return ht_error_input("%s: no event '%s'; it has %s", recording->name,
				      recording->filter->event, others);
	if (recording->filtered_out.count || recording->filtered_out.weight)
		return explain_filter(recording);
	if (*others && ht_recording_event_name(recording))
		return ht_error_input("%s: holds no samples of %s; --event chooses among %s",
				      recording->name, ht_recording_event_name(recording), others);
	return ht_error_input("%s: holds no samples", recording->name);
}

static struct ht_error *warn_of_losses(const struct ht_recording *recording)
{
	static const char advice[] = "shares may be skewed and seconds are too low. "
				     "Record with a lower -F or a larger -m";
	int64_t lost = recording->lost_samples;
	double counted =
		(double)recording->profile->total.count + (double)recording->filtered_out.count;
	double read = fmax(recording->has_counts ? counted : -1, (double)recording->stated_samples);

	if (lost <= 0)
		return NULL;
	if (read < 0 || recording->events.count > 1)
		return ht_warn(recording->warnings, "lost-samples", "%s: perf lost %s sample%s; %s",
			       recording->name, ht_grouped(lost).text, ht_plural((uint64_t)lost),
			       advice);

	double percent = ht_percent((double)lost, read + (double)lost);
	if (percent < 1)
		return ht_warn(recording->warnings, "lost-samples",
			       "%s: perf lost %s sample%s, under 1%% of all", recording->name,
			       ht_grouped(lost).text, ht_plural((uint64_t)lost));
	return ht_warn(recording->warnings, "lost-samples",
		       "%s: perf lost %s sample%s (%.0f%%); %s", recording->name,
		       ht_grouped(lost).text, ht_plural((uint64_t)lost), percent, advice);
}

struct ht_error *ht_recording_finish(struct ht_recording *recording)
{
	ht_scoped(ht_buffer) others = { 0 };

	if (recording->last_time_ns && isnan(recording->duration_seconds))
		recording->duration_seconds =
			(double)(recording->last_time_ns - recording->first_time_ns) / 1e9;
	list_events(&others, recording);
	HT_TRY(ht_buffer_check(&others));
	if (recording->profile->shares.count == 0)
		return explain_no_samples(recording, ht_buffer_text(&others));
	if (others.count && !recording->filter->event && ht_recording_event_name(recording))
		HT_TRY(ht_warn(recording->warnings, "other-events",
			       "%s: showing %s alone; --event chooses another: %s", recording->name,
			       ht_recording_event_name(recording), ht_buffer_text(&others)));
	return warn_of_losses(recording);
}

const char *ht_recording_event_name(const struct ht_recording *recording)
{
	return recording->event == HT_EVENT_NONE ? NULL :
						   recording->events.items[recording->event].name;
}

static bool heading_gives_samples(const struct ht_recording *recording)
{
	return !recording->has_counts ||
	       (recording->unlisted_weight &&
		recording->stated_samples > (int64_t)recording->profile->total.count);
}

int64_t ht_recording_samples(const struct ht_recording *recording)
{
	if (!heading_gives_samples(recording))
		return (int64_t)recording->profile->total.count;
	return recording->filtered_out.weight ? -1 : recording->stated_samples;
}

bool ht_recording_samples_are_rounded(const struct ht_recording *recording)
{
	return heading_gives_samples(recording) && recording->stated_samples_rounded;
}

uint64_t ht_recording_whole(const struct ht_recording *recording)
{
	return saturating_sum(recording->profile->total.weight, recording->unlisted_weight);
}

double ht_recording_percent(const struct ht_recording *recording, uint64_t weight)
{
	return ht_percent((double)weight, (double)ht_recording_whole(recording));
}

double ht_recording_seconds(const struct ht_recording *recording, uint64_t weight)
{
	return recording->profile->unit == HT_UNIT_NANOSECONDS ? (double)weight / 1e9 : NAN;
}

const char *ht_image_name(const struct ht_image *image)
{
	return image->path ? ht_path_tail(image->path, 1) : NULL;
}
