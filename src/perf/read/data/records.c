/* What each type of record does: first as it is read, then when its time has come. */
#include "heaptally/base/cursor.h"
#include "perf/read/data/reader.h"

/** Newer than the kernel headers of some systems that we build on. */
enum { RECORD_KSYMBOL = 17, RECORD_DEFERRED_CHAIN = 22, KSYMBOL_REMOVED = 1 };

enum {
	MISC_FORK_MADE_UP = 1 << 13,
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_LOST_TO_FILTER = 1 << 15,
	EVENT_UPDATE_NAME = 2,
};

static struct ht_error *reject(struct ht_perf_reader *reader, const struct ht_record *record,
			       const char *reason)
{
	ht_record_stream_reject(&reader->stream, record, reason);
	return NULL;
}

static struct ht_error *accept_sample(struct ht_perf_reader *reader, const struct ht_record *record)
{
	const struct ht_attr *attr = ht_attrs_of_record(&reader->attrs, record);
	struct ht_sample sample;

	if (!attr)
		return reject(reader, record, "a sample of no known event");
	if (!ht_sample_parse(&attr->setup, record->body, &sample) ||
	    sample.period >> HT_MOST_COUNT_BITS)
		return reject(reader, record, "a sample whose fields are impossible");
	HT_TRY(ht_attrs_announce(&reader->attrs, reader->recording));
	if (attr->event != HT_EVENT_NONE)
		ht_recording_prefer_sampled(reader->recording, attr->event);
	if (!ht_recording_counts(reader->recording, attr->event) && !sample.counters.length)
		return NULL;
	return ht_record_order_add(&reader->order, record, sample.time_ns);
}

static struct ht_error *accept_change(struct ht_perf_reader *reader, const struct ht_record *record)
{
	const struct ht_attr *attr = ht_attrs_of_record(&reader->attrs, record);

	if (!attr)
		attr = reader->attrs.items;
	return ht_record_order_add(&reader->order, record,
				   attr ? ht_trailer_time(&attr->setup, record->body) : 0);
}

static struct ht_error *accept_loss(struct ht_perf_reader *reader, const struct ht_record *record)
{
	struct ht_cursor fields = ht_cursor_over(record->body);
	bool of_buffer = record->type == PERF_RECORD_LOST;
	uint64_t *sum = of_buffer ? &reader->lost_records : &reader->lost_samples;

	if (of_buffer)
		ht_cursor_u64(&fields);
	uint64_t count = ht_cursor_u64(&fields);
	if (fields.failed || count >> HT_MOST_COUNT_BITS || *sum >> HT_MOST_COUNT_BITS)
		return reject(reader, record, "an impossible count of lost samples");
	if (of_buffer || !(record->misc & MISC_LOST_TO_FILTER))
		*sum += count;
	return NULL;
}

static struct ht_error *accept_attr(struct ht_perf_reader *reader, const struct ht_record *record)
{
	struct ht_cursor fields = ht_cursor_over(record->body);
	struct ht_cursor start = fields;

	ht_cursor_u32(&start);
	uint32_t size = ht_cursor_u32(&start);
	struct ht_span setup = ht_cursor_array(&fields, size ? size : PERF_ATTR_SIZE_VER0, 1);
	if (setup.length < PERF_ATTR_SIZE_VER0)
		return reject(reader, record, "an event's settings are cut short");
	return ht_attrs_add(&reader->attrs, setup, ht_cursor_rest(&fields));
}

static struct ht_error *accept_feature(struct ht_perf_reader *reader,
				       const struct ht_record *record)
{
	struct ht_cursor fields = ht_cursor_over(record->body);
	uint64_t feature = ht_cursor_u64(&fields);
	struct ht_cursor section = ht_cursor_over(ht_cursor_rest(&fields));

	HT_TRY(ht_feature_read(reader, feature, &section));
	return section.failed ? reject(reader, record, "a part of the header is cut short") : NULL;
}

static struct ht_error *accept_update(struct ht_perf_reader *reader, const struct ht_record *record)
{
	struct ht_cursor fields = ht_cursor_over(record->body);
	uint64_t what = ht_cursor_u64(&fields);
	struct ht_attr *attr = ht_attrs_by_id(&reader->attrs, ht_cursor_u64(&fields));
	struct ht_span name = ht_cursor_text(&fields, fields.left);

	if (what != EVENT_UPDATE_NAME || !attr)
		return NULL;
	attr->name = ht_intern_text(&reader->recording->stacks->strings, name.text, name.length);
	return attr->name ? NULL : &ht_out_of_memory;
}

struct ht_error *ht_perf_reader_accept(void *context, const struct ht_record *record)
{
	struct ht_perf_reader *reader = context;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return accept_sample(reader, record);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case RECORD_KSYMBOL:
	case RECORD_DEFERRED_CHAIN:
		return accept_change(reader, record);
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		return accept_loss(reader, record);
	case PERF_RECORD_THROTTLE:
		reader->throttles++;
		return NULL;
	case HT_RECORD_FINISHED_ROUND:
		return ht_record_order_end_round(&reader->order);
	case HT_RECORD_ATTR:
		return accept_attr(reader, record);
	case HT_RECORD_FEATURE:
		return accept_feature(reader, record);
	case HT_RECORD_EVENT_UPDATE:
		return accept_update(reader, record);
	case HT_RECORD_BUILD_ID:
		return ht_feature_read_build_id(reader, record);
	case HT_RECORD_AUXTRACE:
		reader->has_hardware_trace = true;
		return NULL;
	default:
		return NULL;
	}
}

static struct ht_thread_id take_thread(struct ht_cursor *fields)
{
	struct ht_thread_id id = { .pid = (int32_t)ht_cursor_u32(fields) };

	id.tid = (int32_t)ht_cursor_u32(fields);
	return id;
}

/** MMAP2 has here either the file's device and inode, or its build id. */
static struct ht_span take_build_id(struct ht_cursor *fields, uint16_t misc)
{
	enum { ID_BYTES = 20 };
	uint8_t size = ht_cursor_byte(fields);

	ht_cursor_array(fields, 3, 1);
	struct ht_span id = ht_cursor_array(fields, ID_BYTES, 1);
	id.length = misc & MISC_MMAP_BUILD_ID ? HT_MIN(id.length, size) : 0;
	return id;
}

static struct ht_error *replay_map(struct ht_perf_reader *reader, const struct ht_record *record)
{
	struct ht_cursor fields = ht_cursor_over(record->body);
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct ht_map_record map = { .owner = take_thread(&fields),
				     .kernel = mode == PERF_RECORD_MISC_KERNEL,
				     .data = record->misc & PERF_RECORD_MISC_MMAP_DATA };
	struct ht_span build_id = { 0 };
	uint32_t image = 0;

	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return NULL;
	map.start = ht_cursor_u64(&fields);
	map.size_bytes = ht_cursor_u64(&fields);
	map.file_offset = ht_cursor_u64(&fields);
	if (record->type == PERF_RECORD_MMAP2) {
		build_id = take_build_id(&fields, record->misc);
		// The protection and the flags.
		ht_cursor_array(&fields, 2, sizeof(uint32_t));
	}
	map.path = ht_cursor_text(&fields, fields.left);
	if (fields.failed)
		return reject(reader, record, "a map is cut short");
	HT_TRY(ht_processes_map(reader->processes, &map, &image));
	return ht_perf_reader_identify(reader, image, build_id);
}

/** Code that the kernel made, such as a BPF program, becomes an image under its own name. */
static struct ht_error *replay_kernel_symbol(struct ht_perf_reader *reader,
					     const struct ht_record *record)
{
	struct ht_cursor fields = ht_cursor_over(record->body);
	struct ht_map_record map = { .start = ht_cursor_u64(&fields), .kernel = true };

	map.size_bytes = ht_cursor_u32(&fields);
	// Its kind.
	ht_cursor_take(&fields, sizeof(uint16_t));
	uint64_t flags = ht_cursor_number(&fields, sizeof(uint16_t));
	map.path = ht_cursor_text(&fields, fields.left);
	if (fields.failed)
		return reject(reader, record, "a kernel symbol is cut short");
	return flags & KSYMBOL_REMOVED ? NULL : ht_processes_map(reader->processes, &map, NULL);
}

static struct ht_error *replay_comm(struct ht_perf_reader *reader, const struct ht_record *record)
{
	struct ht_cursor fields = ht_cursor_over(record->body);
	struct ht_thread_id id = take_thread(&fields);
	struct ht_span name = ht_cursor_text(&fields, fields.left);

	if (fields.failed)
		return reject(reader, record, "a thread's name is cut short");
	return ht_processes_rename(reader->processes, id, name,
				   record->misc & PERF_RECORD_MISC_COMM_EXEC);
}

static struct ht_error *replay_fork(struct ht_perf_reader *reader, const struct ht_record *record)
{
	struct ht_cursor fields = ht_cursor_over(record->body);
	struct ht_thread_id child = { .pid = (int32_t)ht_cursor_u32(&fields) };
	struct ht_thread_id parent = { .pid = (int32_t)ht_cursor_u32(&fields) };

	child.tid = (int32_t)ht_cursor_u32(&fields);
	parent.tid = (int32_t)ht_cursor_u32(&fields);
	if (fields.failed)
		return reject(reader, record, "a fork is cut short");
	// A thread that ran before perf did has its own name and maps in the records that follow.
	if (record->misc & MISC_FORK_MADE_UP)
		return NULL;
	return ht_processes_fork(reader->processes, child, parent);
}

/** The user-space callers of the samples that a thread took on one way through the kernel. */
static struct ht_error *replay_deferred_chain(struct ht_perf_reader *reader,
					      const struct ht_record *record)
{
	struct ht_cursor fields = ht_cursor_over(record->body);
	uint64_t cookie = ht_cursor_u64(&fields);
	uint64_t count = ht_cursor_u64(&fields);
	const uint64_t *entries =
		(const void *)ht_cursor_array(&fields, count, sizeof(uint64_t)).text;
	struct ht_thread_id id = take_thread(&fields);
	struct ht_call_chain *chain = &reader->chain;
	struct ht_thread *thread = NULL;
	uint32_t stack = 0;

	if (fields.failed)
		return reject(reader, record, "a deferred call chain is cut short");
	if (count == 0 || reader->options->no_callers)
		return ht_recording_add_deferred_chain(reader->recording, cookie, HT_STACK_EMPTY);
	HT_TRY(ht_processes_thread(reader->processes, id, &thread));
	HT_TRY(ht_chain_start(chain, reader->processes, thread, false, entries[0]));
	HT_TRY(ht_chain_add(chain, reader->processes, thread, false, entries, count));
	HT_TRY(ht_stacks_add(reader->recording->stacks, chain->locations, chain->depth, &stack));
	return ht_recording_add_deferred_chain(reader->recording, cookie, stack);
}

struct ht_error *ht_perf_reader_replay(void *context, const struct ht_record *record)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return ht_perf_reader_weigh(context, record);
	case PERF_RECORD_COMM:
		return replay_comm(context, record);
	case PERF_RECORD_FORK:
		return replay_fork(context, record);
	case RECORD_KSYMBOL:
		return replay_kernel_symbol(context, record);
	case RECORD_DEFERRED_CHAIN:
		return replay_deferred_chain(context, record);
	default:
		return replay_map(context, record);
	}
}
