#include "perf/read/data/attrs.h"

#include <inttypes.h>

#include "heaptally/base/cursor.h"

void ht_attrs_deinit(struct ht_attrs *attrs)
{
	ht_vector_deinit(attrs);
	ht_vector_deinit(&attrs->owners);
	ht_intern_deinit(&attrs->ids);
}

struct ht_error *ht_attrs_add(struct ht_attrs *attrs, struct ht_span setup, struct ht_span ids)
{
	struct ht_attr attr = { 0 };

	memcpy(&attr.setup, setup.text, HT_MIN(setup.length, sizeof(attr.setup)));
	HT_TRY(ht_vector_push(attrs, attr));
	for (struct ht_cursor fields = ht_cursor_over(ids); fields.left >= sizeof(uint64_t);) {
		uint64_t id = ht_cursor_u64(&fields);
		uint32_t index = 0;
		HT_TRY(ht_intern_add(&attrs->ids, &id, sizeof(id), &index));
		if (index == attrs->owners.count)
			HT_TRY(ht_vector_push(&attrs->owners, attrs->count - 1));
	}
	return NULL;
}

struct ht_attr *ht_attrs_by_id(const struct ht_attrs *attrs, uint64_t id)
{
	uint32_t index = 0;

	if (!ht_intern_find(&attrs->ids, &id, sizeof(id), &index))
		return NULL;
	return &attrs->items[attrs->owners.items[index]];
}

/** perf keeps the id at one place in the records of all events, so the first one's layout serves.
 */
static bool find_id(const struct perf_event_attr *setup, const struct ht_record *record,
		    uint64_t *ret)
{
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	bool sample = record->type == PERF_RECORD_SAMPLE;
	size_t words = record->body.length / sizeof(uint64_t);
	size_t from_edge = 0;

	if (!(setup->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) ||
	    (!sample && !setup->sample_id_all))
		return false;
	if (!(setup->sample_type & PERF_SAMPLE_IDENTIFIER))
		from_edge = (size_t)__builtin_popcountll(setup->sample_type &
							 (sample ? before : after));
	if (from_edge >= words)
		return false;
	size_t word = sample ? from_edge : words - 1 - from_edge;
	memcpy(ret, record->body.text + word * sizeof(uint64_t), sizeof(*ret));
	return true;
}

const struct ht_attr *ht_attrs_of_record(const struct ht_attrs *attrs,
					 const struct ht_record *record)
{
	uint64_t id = 0;

	if (attrs->count <= 1)
		return attrs->items;
	if (!find_id(&attrs->items[0].setup, record, &id))
		return record->type == PERF_RECORD_SAMPLE ? NULL : attrs->items;
	// The records that perf makes up for what was there before it started have no id.
	return id ? ht_attrs_by_id(attrs, id) : attrs->items;
}

/** For a file that has lost its names, or never had them. */
static void make_up_name(struct ht_buffer *name, const struct perf_event_attr *setup)
{
	static const char *const hardware[] = { "cycles",	"instructions", "cache-references",
						"cache-misses", "branches",	"branch-misses" };
	static const char *const software[] = { "cpu-clock",	  "task-clock",
						"page-faults",	  "context-switches",
						"cpu-migrations", "minor-faults",
						"major-faults" };

	if (setup->type == PERF_TYPE_HARDWARE && setup->config < HT_COUNT_OF(hardware))
		ht_buffer_add_text(name, hardware[setup->config]);
	else if (setup->type == PERF_TYPE_SOFTWARE && setup->config < HT_COUNT_OF(software))
		ht_buffer_add_text(name, software[setup->config]);
	else
		ht_buffer_printf(name, "type-%u-config-%#" PRIx64, setup->type,
				 (uint64_t)setup->config);
	if (setup->exclude_kernel != setup->exclude_user)
		ht_buffer_add_text(name, setup->exclude_kernel ? ":u" : ":k");
}

static bool is_software(const struct perf_event_attr *setup, uint64_t config)
{
	return setup->type == PERF_TYPE_SOFTWARE && setup->config == config;
}

static struct ht_error *announce(struct ht_attrs *attrs, struct ht_attr *attr,
				 struct ht_recording *recording)
{
	const struct perf_event_attr *setup = &attr->setup;
	ht_scoped(ht_buffer) name = { 0 };
	size_t known = recording->events.count;
	size_t index = 0;

	if (attr->name && *attr->name)
		ht_buffer_add_text(&name, attr->name);
	else
		make_up_name(&name, setup);
	// Two events of one name would be added up.
	for (; recording->events.count == known; ht_buffer_printf(&name, "#%zu", known + 1)) {
		HT_TRY(ht_buffer_check(&name));
		HT_TRY(ht_recording_add_event(recording, (struct ht_span){ name.items, name.count },
					      &index));
	}
	struct ht_perf_event *event = &recording->events.items[index];
	*(setup->freq ? &event->frequency_hz : &event->period) = setup->sample_period;
	if (recording->event != index)
		return NULL;

	ht_vector_for_each(other, attrs)
		other->chosen = other == attr;
	bool timed = is_software(setup, PERF_COUNT_SW_CPU_CLOCK) ||
		     is_software(setup, PERF_COUNT_SW_TASK_CLOCK);
	recording->profile->unit = timed ? HT_UNIT_NANOSECONDS : HT_UNIT_EVENTS;
	return NULL;
}

struct ht_error *ht_attrs_announce(struct ht_attrs *attrs, struct ht_recording *recording)
{
	for (; attrs->announced < attrs->count; attrs->announced++) {
		struct ht_attr *attr = &attrs->items[attrs->announced];
		// perf adds this one itself, to hear of maps and forks.
		if (!is_software(&attr->setup, PERF_COUNT_SW_DUMMY))
			HT_TRY(announce(attrs, attr, recording));
	}
	return NULL;
}
