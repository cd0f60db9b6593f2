/* Reads the text of `perf report -D`, in which one line spells out each record. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

#include "heaptally/base/lines.h"
#include "heaptally/base/number.h"
#include "perf/read/dump/events.h"
#include "perf/read/processes.h"
#include "perf/read/text.h"
#include "perf/read/text/common.h"

enum ht_dump_record_type {
	/** The line is something else. */
	HT_DUMP_NO_RECORD,
	/** Of a type that matters, but it cannot be read. */
	HT_DUMP_DAMAGED,
	HT_DUMP_OTHER,
	HT_DUMP_SAMPLE,
	/** The user-space callers of earlier samples. Its `sample.address` is their cookie. */
	HT_DUMP_DEFERRED_CHAIN,
	HT_DUMP_MAP,
	HT_DUMP_COMM,
	HT_DUMP_FORK,
	HT_DUMP_LOST,
	HT_DUMP_LOST_SAMPLES,
};

struct ht_dump_record {
	enum ht_dump_record_type type;
	/** 0 if it has none. */
	uint64_t time_ns;
	struct ht_thread_id thread;
	union {
		struct {
			uint64_t misc;
			uint64_t address;
			uint64_t period;
		} sample;
		struct {
			struct ht_map_record record;
			/** Hex digits; empty if the record has none. */
			struct ht_span build_id;
		} map;
		struct {
			struct ht_span name;
			bool exec;
		} comm;
		struct ht_thread_id parent;
		uint64_t lost;
	};
};

/** As "%#x" prints it, and so a plain 0 too. */
static bool take_number(struct ht_span *text, uint64_t *ret)
{
	return ht_span_take_prefix(text, "0x") ? ht_span_take_hex(text, ret) :
						 ht_span_take_decimal(text, ret);
}

static bool take_id(struct ht_span *text, int32_t *ret)
{
	bool negative = ht_span_take_prefix(text, "-");
	uint64_t value = 0;

	if (!ht_span_take_decimal(text, &value) || value > UINT32_MAX)
		return false;
	*ret = (int32_t)(uint32_t)(negative ? -value : value);
	return true;
}

static bool take_thread(struct ht_span *text, const char *separator, struct ht_thread_id *ret)
{
	return take_id(text, &ret->pid) && ht_span_take_prefix(text, separator) &&
	       take_id(text, &ret->tid);
}

/** `(IP, 0x2): 14069/14079: 0x55670bb95084` */
static bool take_place(struct ht_span *text, struct ht_dump_record *record)
{
	return ht_span_take_prefix(text, "(IP, ") && take_number(text, &record->sample.misc) &&
	       ht_span_take_prefix(text, "): ") && take_thread(text, "/", &record->thread) &&
	       ht_span_take_prefix(text, ": ") && take_number(text, &record->sample.address);
}

static bool parse_deferred_chain(struct ht_span text, struct ht_dump_record *record)
{
	return take_place(&text, record);
}

/** The same, and then ` period: 4016064 addr: 0` */
static bool parse_sample(struct ht_span text, struct ht_dump_record *record)
{
	return take_place(&text, record) && ht_span_take_prefix(&text, " period: ") &&
	       ht_span_take_decimal(&text, &record->sample.period);
}

/** ` 7/7: [0x55670bb93000(0x5000) @ 0x1000 fe:00 11337819 1041694277]: r-xp /a/file` */
static bool parse_map(struct ht_span text, struct ht_dump_record *record)
{
	struct ht_map_record *map = &record->map.record;
	struct ht_span identity = { 0 };
	struct ht_span rights = { 0 };

	ht_span_take_prefix(&text, "2");
	if (!ht_span_take_prefix(&text, " ") || !take_thread(&text, "/", &map->owner) ||
	    !ht_span_take_prefix(&text, ": [") || !take_number(&text, &map->start) ||
	    !ht_span_take_prefix(&text, "(") || !take_number(&text, &map->size_bytes) ||
	    !ht_span_take_prefix(&text, ") @ ") || !take_number(&text, &map->file_offset) ||
	    !ht_span_split(text, "]: ", &identity, &text) ||
	    !ht_span_split(text, " ", &rights, &text))
		return false;
	if (ht_span_take_prefix(&identity, " <"))
		ht_span_split(identity, ">", &record->map.build_id, &identity);
	map->path = text;
	map->kernel = map->owner.pid == -1;
	map->data = !map->kernel && !ht_span_find(rights, "x");
	return true;
}

/** ` exec: a name: with colons:14069/14079` */
static bool parse_comm(struct ht_span text, struct ht_dump_record *record)
{
	record->comm.exec = ht_span_take_prefix(&text, " exec");
	if (!ht_span_take_prefix(&text, ": "))
		return false;
	const char *colon = memrchr(text.text, ':', text.length);
	if (!colon)
		return false;
	record->comm.name = (struct ht_span){ text.text, (size_t)(colon - text.text) };
	text = ht_span_after(text, record->comm.name.length + 1);
	return take_thread(&text, "/", &record->thread);
}

/** `(14069:14079):(14069:14069)` */
static bool parse_fork(struct ht_span text, struct ht_dump_record *record)
{
	return ht_span_take_prefix(&text, "(") && take_thread(&text, ":", &record->thread) &&
	       ht_span_take_prefix(&text, "):(") && take_thread(&text, ":", &record->parent) &&
	       ht_span_take_prefix(&text, ")");
}

/** `: id:12: lost:40` or `: id:12: lost samples :40` */
static bool parse_lost(struct ht_span text, struct ht_dump_record *record)
{
	struct ht_span skipped = { 0 };

	return ht_span_split(text, ": lost", &skipped, &text) &&
	       ht_span_split(text, ":", &skipped, &text) &&
	       ht_span_take_decimal(&text, &record->lost);
}

static const struct kind {
	const char *name;
	enum ht_dump_record_type type;
	bool (*parse)(struct ht_span text, struct ht_dump_record *record);
} kinds[] = {
	{ "SAMPLE", HT_DUMP_SAMPLE, parse_sample },
	{ "CALLCHAIN_DEFERRED", HT_DUMP_DEFERRED_CHAIN, parse_deferred_chain },
	{ "MMAP", HT_DUMP_MAP, parse_map },
	{ "COMM", HT_DUMP_COMM, parse_comm },
	{ "FORK", HT_DUMP_FORK, parse_fork },
	{ "LOST_SAMPLES", HT_DUMP_LOST_SAMPLES, parse_lost },
	{ "LOST", HT_DUMP_LOST, parse_lost },
};

/** `[cpu] [time] 0xoffset [0xsize`, where the numbers may be -1. */
static bool parse_position(struct ht_span text, uint64_t *time_ns)
{
	uint64_t numbers[3] = { 0 };
	size_t count = 0;

	while (!ht_span_take_prefix(&text, "[0x")) {
		if (count == HT_COUNT_OF(numbers) ||
		    !(ht_span_take_prefix(&text, "-1") || take_number(&text, &numbers[count])) ||
		    !ht_span_take_prefix(&text, " "))
			return false;
		count++;
	}
	*time_ns = count > 1 && numbers[count - 2] != UINT64_MAX ? numbers[count - 2] : 0;
	return count > 0;
}

/** `[cpu] [time] 0xoffset [0xsize]: PERF_RECORD_TYPE...`. The spans point into the line. */
static struct ht_dump_record parse_record(struct ht_span line)
{
	struct ht_dump_record record = { .type = HT_DUMP_NO_RECORD };
	struct ht_span position = { 0 };

	// Most lines are a record's bytes or details, which open with a dot or a blank.
	if (line.length == 0 || strchr(". #", line.text[0]) ||
	    !ht_span_split(line, "]: PERF_RECORD_", &position, &line))
		return record;
	bool placed = parse_position(position, &record.time_ns);
	record.type = placed ? HT_DUMP_OTHER : HT_DUMP_NO_RECORD;
	for (size_t i = 0; i < HT_COUNT_OF(kinds); i++) {
		if (ht_span_take_prefix(&line, kinds[i].name)) {
			record.type = placed && kinds[i].parse(line, &record) ? kinds[i].type :
										HT_DUMP_DAMAGED;
			break;
		}
	}
	return record;
}

/** Samples wait for the end of the text, which is where their events are named. */
struct held_sample {
	struct ht_perf_sample sample;
	uint32_t slot;
};

struct reader {
	struct ht_recording *recording;
	struct ht_processes *processes;
	struct ht_lines lines;
	struct ht_dump_events events;
	HT_VECTOR(struct held_sample) samples;

	/** The sample or deferred chain whose details are being read, if it has a type. */
	struct ht_dump_record open;
	uint32_t open_slot;
	HT_VECTOR(uint64_t) entries;
	uint64_t entries_left;
	struct ht_call_chain chain;
	/** Whether user stacks were copied, to be unwound: the chains then stop short. */
	bool has_stack_copies;

	uint64_t lost;
	uint64_t lost_samples;
	struct ht_text_damage damage;
};

static void reader_deinit(struct reader *reader)
{
	ht_processes_destroy(reader->processes);
	ht_lines_deinit(&reader->lines);
	ht_dump_events_deinit(&reader->events);
	ht_vector_deinit(&reader->samples);
	ht_vector_deinit(&reader->entries);
}

bool ht_perf_dump_recognize(struct ht_span start)
{
	for (struct ht_span line; ht_span_split(start, "\n", &line, &start);) {
		if (parse_record(line).type > HT_DUMP_DAMAGED)
			return true;
	}
	return parse_record(start).type > HT_DUMP_DAMAGED;
}

static struct ht_error *close_sample(struct reader *reader)
{
	const struct ht_dump_record *record = &reader->open;
	struct ht_call_chain *chain = &reader->chain;
	struct ht_thread *thread = NULL;
	bool is_deferred = record->type == HT_DUMP_DEFERRED_CHAIN;

	if (record->type == HT_DUMP_NO_RECORD)
		return NULL;
	struct ht_perf_sample sample = { .period = HT_MAX(record->sample.period, 1),
					 .time_ns = record->time_ns };
	uint64_t mode = record->sample.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool kernel = mode == PERF_RECORD_MISC_KERNEL;

	HT_TRY(ht_processes_thread(reader->processes, record->thread, &thread));
	HT_TRY(ht_processes_label(reader->processes, thread, &sample.label));
	chain->depth = chain->cookie = 0;
	// An address in a guest or a hypervisor means nothing in the maps that we know.
	if (mode <= PERF_RECORD_MISC_USER && (!is_deferred || reader->entries.count))
		HT_TRY(ht_chain_start(chain, reader->processes, thread, kernel,
				      is_deferred ? reader->entries.items[0] :
						    record->sample.address));
	if (chain->depth && !reader->has_stack_copies)
		HT_TRY(ht_chain_add(chain, reader->processes, thread, kernel, reader->entries.items,
				    reader->entries.count));
	reader->recording->has_chains |= chain->depth > 1;
	struct ht_error *error = ht_stacks_add(reader->recording->stacks, chain->locations,
					       chain->depth, &sample.stack);
	if (error)
		return ht_error_wrap(error, "%s", reader->recording->name);
	reader->open.type = HT_DUMP_NO_RECORD;
	reader->entries.count = reader->entries_left = 0;
	if (is_deferred)
		return ht_recording_add_deferred_chain(reader->recording, record->sample.address,
						       sample.stack);
	sample.cookie = chain->cookie;
	return ht_vector_push(&reader->samples, (struct held_sample){ sample, reader->open_slot });
}

static struct ht_error *add_map(struct reader *reader, const struct ht_dump_record *record)
{
	struct ht_span digits = record->map.build_id;
	uint32_t id = HT_IMAGE_NONE;

	HT_TRY(ht_processes_map(reader->processes, &record->map.record, &id));
	struct ht_image *image = &reader->recording->stacks->images.items[id];
	if (id == HT_IMAGE_NONE || image->build_id_bytes ||
	    digits.length > 2UL * HT_BUILD_ID_MAX_BYTES)
		return NULL;
	for (size_t at = 0; at + 2 <= digits.length; at += 2) {
		struct ht_span pair = { digits.text + at, 2 };
		uint64_t byte = 0;

		ht_span_take_hex(&pair, &byte);
		image->build_id[image->build_id_bytes++] = (uint8_t)byte;
	}
	return NULL;
}

static void add_lost(uint64_t *sum, uint64_t more)
{
	*sum += HT_MIN(more, INT64_MAX - *sum);
}

static struct ht_error *take_record(struct reader *reader, const struct ht_dump_record *record)
{
	HT_TRY(close_sample(reader));
	// A line that is cut inside a number or a path still parses, to the wrong value.
	switch (reader->lines.unterminated && record->type != HT_DUMP_OTHER ? HT_DUMP_DAMAGED :
									      record->type) {
	case HT_DUMP_SAMPLE:
		reader->open = *record;
		reader->open_slot = ht_dump_events_count(&reader->events);
		break;
	case HT_DUMP_DEFERRED_CHAIN:
		reader->open = *record;
		break;
	case HT_DUMP_MAP:
		return add_map(reader, record);
	case HT_DUMP_COMM:
		return ht_processes_rename(reader->processes, record->thread, record->comm.name,
					   record->comm.exec);
	case HT_DUMP_FORK:
		return ht_processes_fork(reader->processes, record->thread, record->parent);
	case HT_DUMP_LOST:
		add_lost(&reader->lost, record->lost);
		break;
	case HT_DUMP_LOST_SAMPLES:
		add_lost(&reader->lost_samples, record->lost);
		break;
	case HT_DUMP_DAMAGED:
		ht_text_damage_note(&reader->damage, reader->lines.number);
		break;
	case HT_DUMP_NO_RECORD:
	case HT_DUMP_OTHER:
		break;
	}
	return NULL;
}

/** `... FP chain: nr:3`, then `.....  0: fffffffffffffe00` for each entry. */
static struct ht_error *take_detail(struct reader *reader, struct ht_span line)
{
	uint64_t value = 0;

	if (reader->entries_left && ht_span_take_prefix(&line, "..... ")) {
		reader->entries_left--;
		ht_span_take_word(&line);
		ht_span_skip_blanks(&line);
		if (ht_span_take_hex(&line, &value) && !reader->lines.unterminated)
			return ht_vector_push(&reader->entries, value);
		reader->entries_left = 0;
	} else if (ht_span_take_prefix(&line, "... FP chain: nr:") ||
		   ht_span_take_prefix(&line, "... chain: nr:")) {
		ht_span_take_decimal(&line, &reader->entries_left);
	} else if (ht_span_starts_with(line, "... ustack: ")) {
		reader->has_stack_copies = true;
	}
	return NULL;
}

static struct ht_error *take_line(struct reader *reader, struct ht_span line)
{
	struct ht_dump_record record = parse_record(line);

	if (record.type != HT_DUMP_NO_RECORD)
		return take_record(reader, &record);
	if (reader->open.type != HT_DUMP_NO_RECORD && ht_span_starts_with(line, "..."))
		return take_detail(reader, line);
	return ht_dump_events_see(&reader->events, line);
}

static struct ht_error *add_samples(struct reader *reader)
{
	struct ht_recording *recording = reader->recording;
	const struct ht_dump_events *events = &reader->events;

	HT_TRY(ht_dump_events_choose(&reader->events, recording));
	if (recording->event == HT_EVENT_NONE)
		return NULL;
	ht_vector_for_each(held, &reader->samples) {
		if (events->event_of_slot.count == 0 ||
		    ht_recording_counts(recording, events->event_of_slot.items[held->slot]))
			HT_TRY(ht_recording_add_sample(recording, held->sample));
	}
	return NULL;
}

static struct ht_error *warn_of_damage(const struct reader *reader)
{
	const struct ht_recording *recording = reader->recording;
	const struct ht_dump_total *all = reader->events.totals.items;

	if (reader->damage.count)
		HT_TRY(ht_warn(
			recording->warnings, "incomplete-dump",
			"%s: skipped %s record%s that cannot be read, the first on line %" PRIu64,
			recording->name, ht_grouped((int64_t)reader->damage.count).text,
			ht_plural(reader->damage.count), reader->damage.first_line));
	if (!all)
		return ht_warn(recording->warnings, "incomplete-dump",
			       "%s: ends on line %" PRIu64
			       " without perf's closing counts; later samples may be missing",
			       recording->name, reader->lines.number);
	if (all->samples > reader->samples.count + reader->damage.count)
		return ht_warn(recording->warnings, "incomplete-dump",
			       "%s: holds %zu of the %" PRIu64 " samples that perf counted",
			       recording->name, reader->samples.count, all->samples);
	return NULL;
}

struct ht_error *ht_perf_dump_read(struct ht_recording *recording, struct ht_source *source)
{
	ht_scoped(reader) reader = { .recording = recording, .lines = { .source = source } };

	HT_TRY(ht_processes_create(recording, &reader.processes));
	for (;;) {
		struct ht_span line = { 0 };

		HT_TRY(ht_lines_next(&reader.lines, &line));
		if (!line.text)
			break;
		HT_TRY(take_line(&reader, line));
	}
	HT_TRY(close_sample(&reader));
	HT_TRY(add_samples(&reader));
	// The two kinds of record may tell of the same loss.
	recording->lost_samples = (int64_t)HT_MAX(reader.lost, reader.lost_samples);
	return warn_of_damage(&reader);
}
