#include "perf/read/data/attrs.h"

#include <inttypes.h>

#include "heaptally/base/cursor.h"

/** Newer than the kernel headers of some systems that we build on. */
enum {
	FORMAT_LOST = 1 << 4,
	BRANCH_HW_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19,
};

enum { WORD = sizeof(uint64_t) };

static size_t count_set(uint64_t bits, uint64_t among)
{
	return (size_t)__builtin_popcountll(bits & among);
}

void ht_attrs_deinit(struct ht_attrs *attrs)
{
	ht_vector_deinit(attrs);
	ht_vector_deinit(&attrs->owners);
	ht_intern_deinit(&attrs->ids);
}

struct ht_error *ht_attrs_add(struct ht_attrs *attrs, struct ht_span setup, struct ht_span ids)
{
	struct ht_attr attr = { .event = HT_EVENT_NONE };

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

/** The id is at the same place in the records of all events, so the first layout serves. */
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
		from_edge = count_set(setup->sample_type, sample ? before : after);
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

	// On a CPU with several kinds of core, the upper half says which kind counted.
	if (setup->type == PERF_TYPE_HARDWARE && setup->config >> 32 &&
	    (uint32_t)setup->config < HT_COUNT_OF(hardware))
		ht_buffer_printf(name, "cpu_%u/%s/", (uint32_t)(setup->config >> 32),
				 hardware[(uint32_t)setup->config]);
	else if (setup->type == PERF_TYPE_HARDWARE && setup->config < HT_COUNT_OF(hardware))
		ht_buffer_add_text(name, hardware[setup->config]);
	else if (setup->type == PERF_TYPE_SOFTWARE && setup->config < HT_COUNT_OF(software))
		ht_buffer_add_text(name, software[setup->config]);
	else
		ht_buffer_printf(name, "type-%u-config-%#" PRIx64, setup->type,
				 (uint64_t)setup->config);
	if (setup->exclude_kernel != setup->exclude_user)
		ht_buffer_add_text(name, setup->exclude_kernel ? ":u" : ":k");
}

static bool is_clock(const struct perf_event_attr *setup)
{
	return setup->type == PERF_TYPE_SOFTWARE && setup->config <= PERF_COUNT_SW_TASK_CLOCK;
}

static struct ht_error *announce(struct ht_attr *attr, struct ht_recording *recording)
{
	const struct perf_event_attr *setup = &attr->setup;
	ht_scoped(ht_buffer) name = { 0 };
	size_t known = recording->events.count;

	if (attr->name && *attr->name)
		ht_buffer_add_text(&name, attr->name);
	else
		make_up_name(&name, setup);
	// Two events of one name would be added up.
	for (; recording->events.count == known; ht_buffer_printf(&name, "#%zu", known + 1)) {
		HT_TRY(ht_buffer_check(&name));
		HT_TRY(ht_recording_add_event(recording, (struct ht_span){ name.items, name.count },
					      &attr->event));
	}
	struct ht_perf_event *event = &recording->events.items[attr->event];
	*(setup->freq ? &event->frequency_hz : &event->period) = setup->sample_period;
	event->is_clock = is_clock(setup);
	if (recording->event == attr->event)
		recording->profile->unit = event->is_clock ? HT_UNIT_NANOSECONDS : HT_UNIT_EVENTS;
	return NULL;
}

struct ht_error *ht_attrs_announce(struct ht_attrs *attrs, struct ht_recording *recording)
{
	for (; attrs->announced < attrs->count; attrs->announced++) {
		struct ht_attr *attr = &attrs->items[attrs->announced];
		// perf adds this one itself, to hear of maps and forks.
		if (attr->setup.type != PERF_TYPE_SOFTWARE ||
		    attr->setup.config != PERF_COUNT_SW_DUMMY)
			HT_TRY(announce(attr, recording));
	}
	return NULL;
}

static void take_counters(struct ht_cursor *fields, uint64_t format, struct ht_sample *sample)
{
	size_t times =
		count_set(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	size_t words = 1 + count_set(format, PERF_FORMAT_ID | FORMAT_LOST);
	size_t id_word = 1;
	uint64_t count = 1;

	if (format & PERF_FORMAT_GROUP) {
		count = ht_cursor_u64(fields);
		ht_cursor_array(fields, times, WORD);
	} else {
		words += times;
		id_word += times;
	}
	sample->counter_bytes = words * WORD;
	sample->counter_id_offset = format & PERF_FORMAT_ID ? id_word * WORD : 0;
	sample->counters = ht_cursor_array(fields, count, sample->counter_bytes);
}

static void skip_branches(struct ht_cursor *fields, uint64_t kinds)
{
	uint64_t count = ht_cursor_u64(fields);

	ht_cursor_array(fields, count_set(kinds, BRANCH_HW_INDEX), WORD);
	ht_cursor_array(fields, count, (3 + count_set(kinds, BRANCH_COUNTERS)) * WORD);
}

static void take_stack(struct ht_cursor *fields, struct ht_sample *sample)
{
	uint64_t size = ht_cursor_u64(fields);

	sample->stack = ht_cursor_array(fields, size, 1);
	uint64_t valid = size ? ht_cursor_u64(fields) : 0;
	fields->failed |= valid > size;
	sample->stack.length = (size_t)HT_MIN(valid, sample->stack.length);
}

static uint64_t fixed_period(const struct perf_event_attr *setup)
{
	const uint64_t second_ns = 1000000000;

	if (!setup->freq)
		return setup->sample_period;
	return is_clock(setup) && setup->sample_freq ? second_ns / setup->sample_freq : 1;
}

bool ht_sample_parse(const struct perf_event_attr *setup, struct ht_span body,
		     struct ht_sample *ret)
{
	// The fields after the stack are of no use here, and more of them come with each kernel.
	const uint64_t parsed = (PERF_SAMPLE_STACK_USER * 2 - 1) | PERF_SAMPLE_IDENTIFIER;
	uint64_t type = setup->sample_type;
	struct ht_cursor fields = ht_cursor_over(body);

	*ret = (struct ht_sample){ .thread = { -1, -1 } };
	ht_cursor_array(&fields, count_set(type, PERF_SAMPLE_IDENTIFIER), WORD);
	if (type & PERF_SAMPLE_IP)
		ret->ip = ht_cursor_u64(&fields);
	if (type & PERF_SAMPLE_TID) {
		ret->thread.pid = (int32_t)ht_cursor_u32(&fields);
		ret->thread.tid = (int32_t)ht_cursor_u32(&fields);
	}
	if (type & PERF_SAMPLE_TIME)
		ret->time_ns = ht_cursor_u64(&fields);
	ht_cursor_array(&fields,
			count_set(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
						PERF_SAMPLE_CPU),
			WORD);
	ret->period = type & PERF_SAMPLE_PERIOD ? ht_cursor_u64(&fields) : fixed_period(setup);
	if (type & PERF_SAMPLE_READ)
		take_counters(&fields, setup->read_format, ret);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		uint64_t count = ht_cursor_u64(&fields);
		ret->chain = ht_cursor_array(&fields, count, WORD);
	}
	if (type & PERF_SAMPLE_RAW) {
		uint32_t size = ht_cursor_u32(&fields);
		ht_cursor_array(&fields, size, 1);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&fields, setup->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		ret->register_abi = ht_cursor_u64(&fields);
	if (ret->register_abi)
		ret->registers = ht_cursor_array(
			&fields, count_set(setup->sample_regs_user, UINT64_MAX), WORD);
	if (type & PERF_SAMPLE_STACK_USER)
		take_stack(&fields, ret);
	return !fields.failed && (fields.left == 0 || (type & ~parsed));
}

uint64_t ht_trailer_time(const struct perf_event_attr *setup, struct ht_span body)
{
	size_t from_end = WORD * count_set(setup->sample_type, PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
								       PERF_SAMPLE_STREAM_ID |
								       PERF_SAMPLE_CPU |
								       PERF_SAMPLE_IDENTIFIER);

	if (!setup->sample_id_all || !(setup->sample_type & PERF_SAMPLE_TIME) ||
	    from_end > body.length)
		return 0;
	struct ht_cursor fields = ht_cursor_over(ht_span_after(body, body.length - from_end));
	uint64_t time_ns = ht_cursor_u64(&fields);
	return time_ns == UINT64_MAX ? 0 : time_ns;
}
