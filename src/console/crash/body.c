/* The lines of a report that match no form: backtraces, registers and stack rows, whole or torn. */
#include "console/crash/state.h"
#include "heaptally/console/rejoin.h"

enum {
	/** How far the tail of a torn line may be from its head. */
	MOST_LINES_TORN = 3,
	LONGEST_TORN_LINE = 512,
};

const struct ht_crash_format *ht_crash_format_of(const struct ht_rtos *rtos)
{
	return rtos && rtos->dialect ? rtos->dialect->crashes : NULL;
}

void ht_crash_give_up_torn_line(struct ht_crash_reader *reader)
{
	struct ht_crash *crash = &reader->report.crash;

	if (reader->open.torn_line && crash->damaged_lines++ == 0)
		crash->first_damaged_line = reader->open.torn_line;
	reader->open.torn_line = 0;
}

static bool has_short_rows(const struct ht_crash_reader *reader)
{
	const struct ht_crash_format *format = ht_crash_format_of(reader->report.crash.rtos);

	return format && format->has_short_rows;
}

struct ht_error *ht_crash_read_values(struct ht_crash_reader *reader, struct ht_span line,
				      bool *taken)
{
	struct ht_crash_values values;

	if (!ht_crash_parse_values(line, has_short_rows(reader), &values))
		return NULL;
	*taken = true;
	if (values.damage && !reader->report.others_follow) {
		ht_crash_give_up_torn_line(reader);
		reader->open.torn_line = reader->place.line;
		reader->open.torn_column = (size_t)(values.damage - line.text);
		ht_buffer_clear(&reader->torn);
		ht_buffer_add(&reader->torn, line.text, HT_MIN(line.length, LONGEST_TORN_LINE));
		HT_TRY(ht_buffer_check(&reader->torn));
	}
	return ht_crash_add_values(&reader->report, &values);
}

/** Values have a fixed width, so at most one length of the head fits a given tail. */
static struct ht_error *rejoin(struct ht_crash_reader *reader, struct ht_span line, bool *taken)
{
	struct ht_span head = ht_buffer_span(&reader->torn);
	size_t column = reader->open.torn_column;
	struct ht_crash_values values;

	if (reader->place.line - reader->open.torn_line > MOST_LINES_TORN ||
	    line.length > LONGEST_TORN_LINE || column > head.length) {
		ht_crash_give_up_torn_line(reader);
		return NULL;
	}
	if (ht_crash_parse_values(line, true, &values) && values.word_bytes)
		return NULL;
	ht_scoped(ht_splice) splice = { head, ht_rejoin_tail(head, line, column), column,
					head.length + 1 };
	while (ht_splice_next(&splice)) {
		if (!ht_crash_parse_values(splice.joined, false, &values) || values.damage)
			continue;
		*taken = true;
		reader->open.torn_line = 0;
		return ht_crash_add_values(&reader->report, &values);
	}
	return ht_buffer_check(&splice.buffer);
}

/** The report's first backtrace is the crashed task's, and the later ones are other tasks'. */
static bool is_own_backtrace(const struct ht_crash_reader *reader)
{
	const struct ht_crash_report *report = &reader->report;
	const struct ht_backtrace_head *before = &reader->open.backtrace;
	const struct ht_backtrace_head *now = &reader->parsed.head;

	if (report->others_follow || report->discarded ||
	    report->frames.count + now->frame_count > CONFIG_MAX_FRAMES)
		return false;
	if (!before->form)
		return true;
	if (report->frames.count == 0)
		return false;
	uint64_t first = report->stacks->locations.items[report->frames.items[0]].address;
	return ht_backtrace_continues(before, first, &reader->parsed);
}

static struct ht_error *add_backtrace(struct ht_crash_reader *reader, const struct ht_rtos *rtos)
{
	struct ht_crash_report *report = &reader->report;
	const struct ht_backtrace_head *head = &reader->parsed.head;

	reader->open.backtrace = *head;
	if (head->damaged && report->crash.damaged_lines++ == 0)
		report->crash.first_damaged_line = head->line;
	if (ht_crash_format_of(rtos)->backtraces_have_pids && report->crash.pid == HT_PID_UNKNOWN &&
	    head->thread <= INT32_MAX)
		report->crash.pid = (int32_t)head->thread;
	for (size_t i = 0; i < head->frame_count; i++) {
		uint32_t location = 0;
		HT_TRY(ht_stacks_add_location(report->stacks, HT_IMAGE_NONE,
					      head->form->address_kind, reader->parsed.frames[i],
					      &location));
		HT_TRY(ht_vector_push(&report->frames, location));
	}
	return NULL;
}

static struct ht_error *read_backtrace(struct ht_crash_reader *reader, struct ht_span line,
				       bool *taken)
{
	struct ht_crash *crash = &reader->report.crash;

	for (const struct ht_rtos *const *rtos = reader->options.rtos_table; *rtos; rtos++) {
		const struct ht_backtrace_form *form =
			ht_crash_format_of(*rtos) ? (*rtos)->dialect->backtrace_forms : NULL;
		for (; form && form->parse; form++) {
			reader->parsed.head =
				(struct ht_backtrace_head){ form, reader->place.line };
			if (!form->of_thread || !form->parse(line, &reader->parsed))
				continue;
			*taken = true;
			crash->rtos = crash->rtos ?: *rtos;
			return is_own_backtrace(reader) ? add_backtrace(reader, *rtos) : NULL;
		}
	}
	return NULL;
}

struct ht_error *ht_crash_read_body(struct ht_crash_reader *reader, struct ht_span line,
				    bool *taken)
{
	struct ht_crash_report *report = &reader->report;
	const struct ht_crash_format *format = ht_crash_format_of(report->crash.rtos);

	if (reader->open.torn_line)
		HT_TRY(rejoin(reader, line, taken));
	if (!*taken)
		HT_TRY(read_backtrace(reader, line, taken));
	if (!*taken && format && format->read_line)
		HT_TRY(format->read_line(report, line, taken));
	if (!*taken)
		HT_TRY(ht_crash_read_values(reader, line, taken));
	return NULL;
}
