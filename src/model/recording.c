#include "heaptally/model/recording.h"

#include <math.h>
#include <string.h>

#include "config.h"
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
	ht_vector_deinit(&recording->deferred);
	ht_intern_deinit(&recording->cookies);
	ht_vector_deinit(&recording->cookie_stacks);
	ht_vector_deinit(&recording->inclusive);
	ht_vector_deinit(&recording->timed);
	ht_profile_destroy(recording->profile);
	ht_stacks_destroy(recording->stacks);
	free(recording);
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

	if (name.length &&
	    !(label.name = ht_intern_text(&recording->stacks->strings, name.text, name.length)))
		return &ht_out_of_memory;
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

struct ht_error *ht_recording_add_sample(struct ht_recording *recording,
					 struct ht_perf_sample sample)
{
	if (sample.cookie)
		return ht_vector_push(&recording->deferred, sample);
	return ht_recording_add(recording, sample.stack, sample.label,
				(struct ht_amount){ 1, sample.period }, sample.time_ns);
}

struct ht_error *ht_recording_add_deferred_chain(struct ht_recording *recording, uint64_t cookie,
						 uint32_t stack)
{
	uint32_t id = 0;

	HT_TRY(ht_intern_add(&recording->cookies, &cookie, sizeof(cookie), &id));
	return id < recording->cookie_stacks.count ?
		       NULL :
		       ht_vector_push(&recording->cookie_stacks, stack);
}

/** A sample taken in user space already has the chain's first frame, so only kernel frames stay. */
static struct ht_error *append_user_stack(struct ht_stacks *stacks, uint32_t user, uint32_t *stack)
{
	struct ht_stack inner = ht_stacks_get(stacks, *stack);
	struct ht_stack outer = ht_stacks_get(stacks, user);
	uint32_t locations[CONFIG_MAX_FRAMES];
	size_t depth = 0;

	for (; depth < inner.depth; depth++) {
		locations[depth] = inner.locations[depth];
		if (!stacks->images.items[stacks->locations.items[locations[depth]].image].kernel)
			break;
	}
	for (size_t i = 0; i < outer.depth && depth < HT_COUNT_OF(locations); i++)
		locations[depth++] = outer.locations[i];
	return outer.depth ? ht_stacks_add(stacks, locations, depth, stack) : NULL;
}

static struct ht_error *add_deferred_samples(struct ht_recording *recording)
{
	uint64_t unmatched = 0;

	ht_vector_for_each(sample, &recording->deferred) {
		uint32_t id = 0;
		if (ht_intern_find(&recording->cookies, &sample->cookie, sizeof(uint64_t), &id))
			HT_TRY(append_user_stack(recording->stacks,
						 recording->cookie_stacks.items[id],
						 &sample->stack));
		else
			unmatched++;
		sample->cookie = 0;
		HT_TRY(ht_recording_add_sample(recording, *sample));
	}
	if (!unmatched)
		return NULL;
	return ht_warn(recording->warnings, "short-stacks",
		       "%s: the deferred call chain of %s sample%s never came, so the callers in "
		       "user space are missing there",
		       recording->name, ht_grouped((int64_t)unmatched).text, ht_plural(unmatched));
}

static void list_events(struct ht_buffer *list, const struct ht_recording *recording)
{
	for (size_t i = 0; i < recording->events.count; i++) {
		const char *name = recording->events.items[i].name;
		if (!ht_recording_counts(recording, i))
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

	HT_TRY(add_deferred_samples(recording));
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
