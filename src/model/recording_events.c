/* The events of a perf recording, and the choice of the one that is shown. */
#include <fnmatch.h>
#include <string.h>

#include "heaptally/base/buffer.h"
#include "heaptally/model/recording.h"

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

/**
 * What follows the unit in `cpu_atom/cycles/P`, if the unit is one kind of core of a CPU that has
 * several: Intel's hybrids, Arm's big.LITTLE or Apple's. Else NULL.
 */
static const char *after_kind_of_core(const char *name)
{
	static const char *const units[] = { "cpu_*/*", "armv[789]_*/*", "apple_*_pmu/*" };

	for (size_t i = 0; name && i < HT_COUNT_OF(units); i++) {
		if (fnmatch(units[i], name, 0) == 0)
			return strchr(name, '/') + 1;
	}
	return NULL;
}

/** Groups the newest event with the same event of another kind of core, unless one was asked for.
 */
static struct ht_error *join_group(struct ht_recording *recording, struct ht_perf_event *event)
{
	const char *rest = after_kind_of_core(event->name);
	ht_scoped(ht_buffer) name = { 0 };

	if (!rest || after_kind_of_core(recording->filter->event))
		return NULL;
	struct ht_perf_event *first = recording->events.items;
	while (strcmp(after_kind_of_core(first->name) ?: "", rest) != 0 && first != event)
		first++;
	if (first == event)
		return NULL;

	// `cycles/P` becomes `cycles:P`, as perf names it on any other CPU.
	const char *slash = strrchr(rest, '/') ?: rest + strlen(rest);
	const char *modifiers = slash + strspn(slash, "/:");
	ht_buffer_printf(&name, "%.*s%s%s", (int)(slash - rest), rest, *modifiers ? ":" : "",
			 modifiers);
	HT_TRY(ht_buffer_check(&name));
	event->group = first->group;
	first->group_name =
		ht_intern_text(&recording->stacks->strings, ht_buffer_text(&name), name.count);
	return first->group_name ? NULL : &ht_out_of_memory;
}

static void choose(struct ht_recording *recording, size_t event)
{
	recording->event = event;
	recording->profile->unit =
		recording->events.items[event].is_clock ? HT_UNIT_NANOSECONDS : HT_UNIT_EVENTS;
}

struct ht_error *ht_recording_add_event(struct ht_recording *recording, struct ht_span name,
					size_t *ret)
{
	enum { MOST_EVENTS = 4096 };
	struct ht_perf_event event = { .group = recording->events.count };

	if (name.length &&
	    !(event.name = ht_intern_text(&recording->stacks->strings, name.text, name.length)))
		return &ht_out_of_memory;
	for (*ret = 0; *ret < recording->events.count; ++*ret) {
		if (recording->events.items[*ret].name == event.name)
			return NULL;
	}
	if (*ret == MOST_EVENTS)
		return ht_error_input("%s: over the limit of %d events", recording->name,
				      MOST_EVENTS);
	event.is_clock = is_event(event.name, "cpu-clock") || is_event(event.name, "task-clock");
	HT_TRY(ht_vector_push(&recording->events, event));
	HT_TRY(join_group(recording, &recording->events.items[*ret]));
	if (should_choose(recording, event.name))
		choose(recording, recording->events.items[*ret].group);
	return NULL;
}

void ht_recording_prefer_sampled(struct ht_recording *recording, size_t event)
{
	size_t group = recording->events.items[event].group;

	if (recording->filter->event || (recording->event_has_samples && recording->event <= group))
		return;
	choose(recording, group);
	recording->event_has_samples = true;
	ht_profile_clear(recording->profile);
	recording->filtered_out = (struct ht_amount){ 0 };
	recording->timed.count = recording->deferred.count = 0;
	recording->first_time_ns = UINT64_MAX;
	recording->last_time_ns = 0;
}

bool ht_recording_counts(const struct ht_recording *recording, size_t event)
{
	return event != HT_EVENT_NONE && recording->events.items[event].group == recording->event;
}

const char *ht_recording_event_name(const struct ht_recording *recording)
{
	if (recording->event == HT_EVENT_NONE)
		return NULL;
	const struct ht_perf_event *event = &recording->events.items[recording->event];
	return event->group_name ?: event->name;
}
