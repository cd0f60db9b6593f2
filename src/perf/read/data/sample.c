#include "perf/read/data/sample.h"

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
	bool clock = setup->type == PERF_TYPE_SOFTWARE && setup->config <= PERF_COUNT_SW_TASK_CLOCK;

	if (!setup->freq)
		return setup->sample_period;
	return clock && setup->sample_freq ? second_ns / setup->sample_freq : 1;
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
