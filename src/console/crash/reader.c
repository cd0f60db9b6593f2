/* Decides where each crash report starts and ends, and which only follow from an earlier one. */
#include "heaptally/console/crash_reader.h"

#include <string.h>

#include "console/crash/parts.h"
#include "heaptally/console/rejoin.h"

enum {
	/** A report has ended when this many lines in a row were not its own. */
	MOST_LINES_APART = 24,
	/** How far the tail of a torn line may be from its head. */
	MOST_LINES_TORN = 3,
	LONGEST_TORN_LINE = 512,
	KEY_BYTES = 3,
	KEY_BITS = 14,
};

/** How a register dump or a backtrace starts, whoever prints it. */
static const char *const body_starts[] = {
	"R0:", "R0 ", "R0=", "r0:", "r0 ", "r0=", "r0/", "R00", "r00",
	"psr", "EPC", "MEP", "mep", "x0:", "PC:", "PC ", "a0:", "Bac",
};

struct found {
	const struct ht_rtos *rtos;
	const struct ht_crash_form *form;
	struct ht_crash_match match;
	bool may_be_body;
};

struct open_report {
	/** 0 if no report is open. */
	uint64_t last_line;
	/** Whether it is known to be a crash. */
	bool certain;
	bool has_headline;
	/** The latest of its hints and leads. */
	const struct ht_crash_form *opener;
	/** The last line that added to the crashed task's backtrace. */
	struct ht_backtrace_head backtrace;
	/** A line with a damaged value, whose tail may follow. Its text is in @c torn. */
	uint64_t torn_line;
	size_t torn_column;
};

struct ht_crash_reader {
	struct ht_crash_reader_options options;
	/** By hash: whether some pattern may start with these bytes. */
	bool keys[1 << KEY_BITS];
	struct ht_place place;
	struct ht_crash_report report;
	struct open_report open;
	struct ht_buffer torn;
	/** Whether the next report is a follow-up; and if only one of the same kind is, its form.
	 */
	bool in_series;
	const struct ht_crash_form *survived;
	struct ht_backtrace_line parsed;
};

static size_t key_at(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;
	uint32_t key = bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16;

	return (key * 0x9e3779b1U) >> (32 - KEY_BITS);
}

static const struct ht_crash_format *format_of(const struct ht_rtos *rtos)
{
	return rtos && rtos->dialect ? rtos->dialect->crashes : NULL;
}

static const struct ht_crash_form *forms_of(const struct ht_rtos *rtos)
{
	static const struct ht_crash_form none = { 0 };

	return format_of(rtos) ? format_of(rtos)->forms : &none;
}

struct ht_error *ht_crash_reader_create(const struct ht_crash_reader_options *options,
					struct ht_crash_reader **ret)
{
	struct ht_crash_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return &ht_out_of_memory;
	reader->options = *options;
	for (const struct ht_rtos *const *rtos = options->rtos_table; *rtos; rtos++) {
		for (const struct ht_crash_form *form = forms_of(*rtos); form->pattern; form++)
			reader->keys[key_at(form->pattern)] = true;
	}
	for (size_t i = 0; i < HT_COUNT_OF(body_starts); i++)
		reader->keys[key_at(body_starts[i])] = true;
	*ret = reader;
	return NULL;
}

static void clear_report(struct ht_crash_reader *reader)
{
	ht_crash_deinit(&reader->report.crash);
	ht_vector_deinit(&reader->report.frames);
	reader->open = (struct open_report){ 0 };
}

void ht_crash_reader_destroy(struct ht_crash_reader *reader)
{
	if (!reader)
		return;
	clear_report(reader);
	ht_buffer_deinit(&reader->torn);
	free(reader);
}

bool ht_crash_reader_in_report(const struct ht_crash_reader *reader)
{
	return reader->open.certain && !reader->report.discarded;
}

static void give_up_torn_line(struct ht_crash_reader *reader)
{
	struct ht_crash *crash = &reader->report.crash;

	if (reader->open.torn_line && crash->damaged_lines++ == 0)
		crash->first_damaged_line = reader->open.torn_line;
	reader->open.torn_line = 0;
}

struct ht_error *ht_crash_reader_end_report(struct ht_crash_reader *reader)
{
	const struct ht_crash_reader_options *options = &reader->options;
	struct ht_crash *crash = &reader->report.crash;
	bool kept = ht_crash_reader_in_report(reader);

	if (kept) {
		give_up_torn_line(reader);
		HT_TRY(ht_crash_finish(&reader->report, format_of(crash->rtos)));
		HT_TRY(ht_vector_push(options->list, *crash));
		*crash = (struct ht_crash){ 0 };
	}
	clear_report(reader);
	if (!kept || !options->on_end)
		return NULL;
	return options->on_end(options->context, &options->list->items[options->list->count - 1]);
}

struct ht_error *ht_crash_reader_end_series(struct ht_crash_reader *reader)
{
	reader->in_series = false;
	reader->survived = NULL;
	return ht_crash_reader_end_report(reader);
}

static struct ht_error *start_report(struct ht_crash_reader *reader)
{
	HT_TRY(ht_crash_reader_end_report(reader));
	reader->report = (struct ht_crash_report){ .stacks = reader->options.stacks };
	ht_crash_init(&reader->report.crash, reader->place, NULL);
	reader->open.last_line = reader->place.line;
	return NULL;
}

/** The open report is a crash. @p form proved it, or is NULL if its structure did. */
static struct ht_error *confirm(struct ht_crash_reader *reader, const struct ht_crash_form *form,
				struct ht_span headline)
{
	const struct ht_crash_reader_options *options = &reader->options;
	struct ht_crash_report *report = &reader->report;

	reader->open.certain = true;
	report->discarded = reader->in_series && !(form && (form->flags & HT_FORM_SEPARATE)) &&
			    (!reader->survived || reader->survived == form);
	if (report->discarded) {
		// Without a form it may be the rest of the report before it.
		options->list->items[options->list->count - 1].follow_ups += form != NULL;
		return NULL;
	}
	reader->in_series = true;
	reader->survived = form && (form->flags & HT_FORM_SURVIVABLE) ? form : NULL;
	HT_TRY(ht_crash_keep(report, headline, &report->crash.headline));
	return options->on_start ? options->on_start(options->context, &report->crash) : NULL;
}

/** Whether @p before is nothing, or ends as a prompt, a stamp or a shell's pid does. */
static bool stands_alone(struct ht_span before)
{
	before = ht_span_trim(before);
	return before.length == 0 || strchr(">]Z0123456789", before.text[before.length - 1]);
}

static bool find_at(const struct ht_crash_reader *reader, struct ht_span line, size_t at,
		    struct found *ret)
{
	struct ht_span text = ht_span_after(line, at);
	const struct ht_rtos *owner = reader->open.last_line ? reader->report.crash.rtos : NULL;

	for (const struct ht_rtos *const *rtos = reader->options.rtos_table; *rtos; rtos++) {
		for (const struct ht_crash_form *form = forms_of(*rtos); form->pattern; form++) {
			bool inside = form->role == HT_ROLE_DETAIL || form->role == HT_ROLE_END;
			if (memcmp(form->pattern, text.text, KEY_BYTES) != 0 ||
			    (inside && *rtos != owner) ||
			    ((form->flags & HT_FORM_ALONE) &&
			     !stands_alone((struct ht_span){ line.text, at })) ||
			    !ht_crash_match_at(text, form->pattern, &ret->match))
				continue;
			ret->rtos = *rtos;
			ret->form = form;
			ret->match.line = line;
			return true;
		}
	}
	for (size_t i = 0; i < HT_COUNT_OF(body_starts); i++)
		ret->may_be_body |= memcmp(body_starts[i], text.text, KEY_BYTES) == 0;
	return false;
}

/** Finds the form that starts first in the line. */
static void find_form(const struct ht_crash_reader *reader, struct ht_span line, struct found *ret)
{
	ret->form = NULL;
	ret->may_be_body = false;
	for (size_t at = 0; at + KEY_BYTES <= line.length; at++) {
		if (reader->keys[key_at(line.text + at)] && find_at(reader, line, at, ret))
			return;
	}
}

/** Whether a hint, lead or headline is part of the open report. */
static bool joins_report(const struct ht_crash_reader *reader, const struct found *found)
{
	const struct open_report *open = &reader->open;
	const struct ht_rtos *owner = reader->report.crash.rtos;

	if (!open->last_line || open->has_headline || (found->form->flags & HT_FORM_SEPARATE) ||
	    (!open->certain && (open->opener == found->form || reader->report.frames.count)))
		return false;
	return owner ? owner == found->rtos : found->form->flags & HT_FORM_AFTER_REGISTERS;
}

static struct ht_error *take_opener(struct ht_crash_reader *reader, const struct found *found)
{
	const struct ht_crash_form *form = found->form;
	const struct ht_crash_match *match = &found->match;
	struct open_report *open = &reader->open;

	if (!joins_report(reader, found))
		HT_TRY(start_report(reader));
	reader->report.crash.rtos = found->rtos;
	// Two hints are proof.
	if (!open->certain && (form->role != HT_ROLE_HINT || open->opener)) {
		reader->report.crash.place = reader->place;
		HT_TRY(confirm(reader, form,
			       (struct ht_span){ match->words.text,
						 match->words.length + match->rest.length }));
	} else if (form->role == HT_ROLE_HEADLINE && !reader->report.discarded) {
		reader->survived = NULL;
	} else if (form == open->opener && form->role == HT_ROLE_LEAD) {
		struct ht_crashes *list = reader->options.list;
		(reader->report.discarded ? &list->items[list->count - 1] : &reader->report.crash)
			->follow_ups++;
	}
	open->opener = form;
	open->has_headline |= form->role == HT_ROLE_HEADLINE;
	return NULL;
}

static bool has_short_rows(const struct ht_crash_reader *reader)
{
	const struct ht_crash_format *format = format_of(reader->report.crash.rtos);

	return format && format->has_short_rows;
}

static struct ht_error *read_values(struct ht_crash_reader *reader, struct ht_span line,
				    bool *taken)
{
	struct ht_crash_values values;

	if (!ht_crash_parse_values(line, has_short_rows(reader), &values))
		return NULL;
	*taken = true;
	if (values.damage && !reader->report.others_follow) {
		give_up_torn_line(reader);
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
		give_up_torn_line(reader);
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

static struct ht_error *take_form(struct ht_crash_reader *reader, const struct found *found)
{
	const struct ht_crash_form *form = found->form;
	const struct ht_crash_match *match = &found->match;
	bool has_values = false;

	if (form->role == HT_ROLE_STAMP)
		return ht_stacks_add_stamp(reader->options.stacks,
					   ht_match_text(match, 'e').text ? (struct ht_span){ 0 } :
									    match->words,
					   ht_match_text(match, 'e'));
	if (form->role == HT_ROLE_BODY || (form->flags & HT_FORM_CONFIRMS)) {
		if (!reader->open.last_line)
			HT_TRY(start_report(reader));
		reader->report.crash.rtos = reader->report.crash.rtos ?: found->rtos;
		if (!reader->open.certain)
			HT_TRY(confirm(reader, NULL,
				       ht_span_of("a crash report without its start")));
	} else if (form->role != HT_ROLE_DETAIL && form->role != HT_ROLE_END) {
		HT_TRY(take_opener(reader, found));
	}
	reader->open.last_line = reader->place.line;
	if (reader->report.crash.rtos != found->rtos)
		return NULL;
	HT_TRY(ht_crash_apply(&reader->report, form, match));
	if (form->role == HT_ROLE_LEAD || (form->role == HT_ROLE_DETAIL && !form->then))
		HT_TRY(read_values(reader, match->rest, &has_values));
	return form->role == HT_ROLE_END ? ht_crash_reader_end_report(reader) : NULL;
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
	if (now->form != before->form || now->thread != before->thread || before->damaged ||
	    report->frames.count == 0)
		return false;
	uint64_t first = report->stacks->locations.items[report->frames.items[0]].address;
	return now->form->continues ? now->form->continues(before, first, &reader->parsed) :
				      now->form->line_per_frame;
}

static struct ht_error *add_backtrace(struct ht_crash_reader *reader, const struct ht_rtos *rtos)
{
	struct ht_crash_report *report = &reader->report;
	const struct ht_backtrace_head *head = &reader->parsed.head;

	reader->open.backtrace = *head;
	if (head->damaged && report->crash.damaged_lines++ == 0)
		report->crash.first_damaged_line = head->line;
	if (format_of(rtos)->backtraces_have_pids && report->crash.pid == HT_PID_UNKNOWN &&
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
			format_of(*rtos) ? (*rtos)->dialect->backtrace_forms : NULL;
		for (; form && form->parse; form++) {
			reader->parsed.head =
				(struct ht_backtrace_head){ form, reader->place.line };
			if (!form->of_thread || !form->parse(line, &reader->parsed))
				continue;
			*taken = true;
			crash->rtos = crash->rtos ?: *rtos;
			// The words of an assertion and then a backtrace are proof.
			if (!reader->open.certain && crash->stated_cause == HT_CAUSE_ASSERT)
				HT_TRY(confirm(reader, NULL,
					       ht_span_of("a fault with a backtrace")));
			return is_own_backtrace(reader) ? add_backtrace(reader, *rtos) : NULL;
		}
	}
	return NULL;
}

static struct ht_error *read_body(struct ht_crash_reader *reader, struct ht_span line, bool *taken)
{
	struct ht_crash_report *report = &reader->report;
	const struct ht_crash_format *format = format_of(report->crash.rtos);

	if (reader->open.torn_line)
		HT_TRY(rejoin(reader, line, taken));
	if (!*taken)
		HT_TRY(read_backtrace(reader, line, taken));
	if (!*taken && format && format->read_line)
		HT_TRY(format->read_line(report, line, taken));
	if (!*taken)
		HT_TRY(read_values(reader, line, taken));
	if (!*taken)
		return NULL;
	reader->open.last_line = reader->place.line;
	if (reader->open.certain || !ht_crash_has_register_dump(&report->crash))
		return NULL;
	return confirm(reader, NULL, ht_span_of("a register dump"));
}

/** Whether the line has a prompt, or what a target prints as it starts. */
static bool shows_life(const struct ht_crash_reader *reader, struct ht_span line)
{
	struct ht_span rest;

	for (const struct ht_rtos *const *rtos = reader->options.rtos_table; *rtos; rtos++) {
		const struct ht_sign *sign = (*rtos)->dialect ? (*rtos)->dialect->signs : NULL;
		if ((*rtos)->shell.prompt && ht_span_find_words(line, (*rtos)->shell.prompt, &rest))
			return true;
		for (; sign && sign->words; sign++) {
			if (ht_span_find_words(line, sign->words, &rest))
				return true;
		}
	}
	return false;
}

struct ht_error *ht_crash_reader_read(struct ht_crash_reader *reader, const char *file,
				      const struct ht_line *line, enum ht_crash_line *ret)
{
	struct open_report *open = &reader->open;
	struct found found;
	bool taken = false;

	*ret = HT_LINE_OTHER;
	if (line->text.length == 0)
		return NULL;
	if (open->last_line && line->number > open->last_line + MOST_LINES_APART)
		HT_TRY(ht_crash_reader_end_report(reader));
	// A report may go on in the next log, whose lines count from 1 again.
	open->last_line = HT_MIN(open->last_line, line->number);
	reader->place = (struct ht_place){ file, line->number };
	if ((reader->in_series || open->last_line) && shows_life(reader, line->text))
		HT_TRY(ht_crash_reader_end_series(reader));

	find_form(reader, line->text, &found);
	if (found.form) {
		enum ht_crash_role role = found.form->role;
		HT_TRY(take_form(reader, &found));
		if (role == HT_ROLE_HINT || role == HT_ROLE_LEAD || role == HT_ROLE_HEADLINE)
			*ret = HT_LINE_HEADLINE;
		else if (role == HT_ROLE_BODY)
			*ret = HT_LINE_OF_REPORT;
		return NULL;
	}
	if (!open->last_line && !found.may_be_body)
		return NULL;
	bool trial = !open->last_line;
	if (trial)
		HT_TRY(start_report(reader));
	HT_TRY(read_body(reader, line->text, &taken));
	if (trial && reader->report.crash.registers.count + reader->report.frames.count == 0)
		clear_report(reader);
	if (taken && open->certain)
		*ret = HT_LINE_OF_REPORT;
	return NULL;
}
