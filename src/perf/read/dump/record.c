#include "perf/read/dump/record.h"

#include <string.h>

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

/** `IP, 0x2): 14069/14079: 0x55670bb95084 period: 4016064 addr: 0` */
static bool parse_sample(struct ht_span text, struct ht_dump_record *record)
{
	return ht_span_take_prefix(&text, "(IP, ") && take_number(&text, &record->sample.misc) &&
	       ht_span_take_prefix(&text, "): ") && take_thread(&text, "/", &record->thread) &&
	       ht_span_take_prefix(&text, ": ") && take_number(&text, &record->sample.address) &&
	       ht_span_take_prefix(&text, " period: ") &&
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

struct ht_dump_record ht_dump_record_parse(struct ht_span line)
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
