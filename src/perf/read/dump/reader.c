#include <inttypes.h>
#include <linux/perf_event.h>

#include "heaptally/base/lines.h"
#include "heaptally/base/number.h"
#include "heaptally/perf/read/text.h"
#include "perf/read/dump/events.h"
#include "perf/read/dump/record.h"
#include "perf/read/processes.h"
#include "perf/read/text/common.h"

/** Samples wait for the end of the text, which is where their events are named. */
struct held_sample {
	uint64_t time_ns;
	uint64_t period;
	uint32_t stack;
	uint32_t label;
	uint32_t slot;
};

struct reader {
	struct ht_recording *recording;
	struct ht_processes *processes;
	struct ht_lines lines;
	struct ht_dump_events events;
	HT_VECTOR(struct held_sample) samples;

	/** The sample whose details are being read, if its type says so. */
	struct ht_dump_record open;
	uint32_t open_slot;
	HT_VECTOR(uint64_t) entries;
	uint64_t entries_left;
	struct ht_chain chain;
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
		if (ht_dump_record_parse(line).type > HT_DUMP_DAMAGED)
			return true;
	}
	return ht_dump_record_parse(start).type > HT_DUMP_DAMAGED;
}

static struct ht_error *close_sample(struct reader *reader)
{
	const struct ht_dump_record *record = &reader->open;
	struct ht_chain *chain = &reader->chain;
	struct ht_thread *thread = NULL;

	if (record->type != HT_DUMP_SAMPLE)
		return NULL;
	struct held_sample sample = { record->time_ns, HT_MAX(record->sample.period, 1),
				      .slot = reader->open_slot };
	uint64_t mode = record->sample.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool kernel = mode == PERF_RECORD_MISC_KERNEL;

	HT_TRY(ht_processes_thread(reader->processes, record->thread, &thread));
	HT_TRY(ht_processes_label(reader->processes, thread, &sample.label));
	chain->depth = 0;
	// An address in a guest or a hypervisor means nothing in the maps that we know.
	if (mode <= PERF_RECORD_MISC_USER)
		HT_TRY(ht_chain_start(chain, reader->processes, thread, kernel,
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
	return ht_vector_push(&reader->samples, sample);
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
	struct ht_dump_record record = ht_dump_record_parse(line);

	if (record.type != HT_DUMP_NO_RECORD)
		return take_record(reader, &record);
	if (reader->open.type == HT_DUMP_SAMPLE && ht_span_starts_with(line, "..."))
		return take_detail(reader, line);
	return ht_dump_events_see(&reader->events, line);
}

static struct ht_error *add_samples(struct reader *reader)
{
	struct ht_recording *recording = reader->recording;
	uint32_t slot = HT_DUMP_SLOT_UNKNOWN;

	HT_TRY(ht_dump_events_choose(&reader->events, recording, &slot));
	if (recording->event == HT_EVENT_NONE)
		return NULL;
	ht_vector_for_each(sample, &reader->samples) {
		if (slot != HT_DUMP_SLOT_UNKNOWN && sample->slot != slot)
			continue;
		HT_TRY(ht_recording_add(recording, sample->stack, sample->label,
					(struct ht_amount){ 1, sample->period }, sample->time_ns));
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
