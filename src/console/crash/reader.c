/* Decides where each crash report starts and ends, and which only follow from an earlier one. */
#include <stdio.h>
#include <string.h>

#include "console/crash/state.h"

enum {
	/** A report has ended when this many lines in a row were not its own. */
	MOST_LINES_APART = 24,
	LONGEST_OPENER = 400,
	KEY_BYTES = 3,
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
	/** Whether the line has what a target prints as it starts. */
	bool restarts;
};

static size_t key_at(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;
	uint32_t key = bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16;

	return (key * 0x9e3779b1U) >> (32 - HT_CRASH_KEY_BITS);
}

static const struct ht_crash_form *forms_of(const struct ht_rtos *rtos)
{
	static const struct ht_crash_form none = { 0 };

	return ht_crash_format_of(rtos) ? ht_crash_format_of(rtos)->forms : &none;
}

static const struct ht_sign *signs_of(const struct ht_rtos *rtos)
{
	static const struct ht_sign none = { 0 };

	return rtos->dialect && rtos->dialect->signs ? rtos->dialect->signs : &none;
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
		for (const struct ht_sign *sign = signs_of(*rtos); sign->words; sign++)
			reader->keys[key_at(sign->words)] = true;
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
	reader->open = (struct ht_open_report){ 0 };
}

void ht_crash_reader_destroy(struct ht_crash_reader *reader)
{
	if (!reader)
		return;
	clear_report(reader);
	ht_buffer_deinit(&reader->torn);
	ht_buffer_deinit(&reader->opener_text);
	free(reader);
}

bool ht_crash_reader_in_report(const struct ht_crash_reader *reader)
{
	return reader->open.certain && !reader->report.discarded;
}

/** A report that does not say which build it is from is of the one that ran before it. */
static void inherit_stamp(struct ht_crash_reader *reader)
{
	struct ht_crash *crash = &reader->report.crash;
	const struct ht_crash_form *opener = reader->open.opener;

	if (crash->version || crash->elf_digest || crash->commit ||
	    (opener && (opener->flags & HT_FORM_SEPARATE)))
		return;
	crash->version = reader->stamp.version;
	crash->elf_digest = reader->stamp.elf_digest;
}

struct ht_error *ht_crash_reader_end_report(struct ht_crash_reader *reader)
{
	const struct ht_crash_reader_options *options = &reader->options;
	struct ht_crash *crash = &reader->report.crash;
	bool kept = ht_crash_reader_in_report(reader);

	if (kept) {
		ht_crash_give_up_torn_line(reader);
		inherit_stamp(reader);
		HT_TRY(ht_crash_finish(&reader->report, ht_crash_format_of(crash->rtos)));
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
		for (const struct ht_sign *sign = signs_of(*rtos); sign->words; sign++)
			ret->restarts |= ht_span_starts_with(text, sign->words);
	}
	for (size_t i = 0; i < HT_COUNT_OF(body_starts); i++)
		ret->may_be_body |= memcmp(body_starts[i], text.text, KEY_BYTES) == 0;
	return false;
}

/** Finds the form that starts first in the line. */
static void find_form(const struct ht_crash_reader *reader, struct ht_span line, struct found *ret)
{
	ret->form = NULL;
	ret->may_be_body = ret->restarts = false;
	for (size_t at = 0; at + KEY_BYTES <= line.length; at++) {
		if (reader->keys[key_at(line.text + at)] && find_at(reader, line, at, ret))
			return;
	}
}

/** Whether a hint, lead or headline is part of the open report. */
static bool joins_report(const struct ht_crash_reader *reader, const struct found *found)
{
	const struct ht_open_report *open = &reader->open;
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
	struct ht_open_report *open = &reader->open;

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
	open->opener_line = reader->place.line;
	ht_buffer_clear(&reader->opener_text);
	ht_buffer_add(&reader->opener_text, match->words.text,
		      HT_MIN(match->words.length + match->rest.length, LONGEST_OPENER));
	return ht_buffer_check(&reader->opener_text);
}

/**
 * Takes @p tail for the rest of a wrapped headline. The join counts if it matches an earlier, and
 * so fuller, form than the head did. The blank at the break may have been dropped.
 */
static struct ht_error *extend_opener(struct ht_crash_reader *reader, struct ht_span tail)
{
	struct ht_open_report *open = &reader->open;
	struct ht_span head = ht_buffer_span(&reader->opener_text);

	if (head.length + tail.length > LONGEST_OPENER)
		return NULL;
	for (const struct ht_crash_form *form = forms_of(reader->report.crash.rtos);
	     form < open->opener; form++) {
		for (int blanks = 0; blanks <= 1; blanks++) {
			char joined[LONGEST_OPENER + 2];
			struct ht_crash_match match;

			snprintf(joined, sizeof(joined), "%.*s%*s%.*s", HT_SPAN_ARGS(head), blanks,
				 "", HT_SPAN_ARGS(tail));
			if (!ht_crash_match_at(ht_span_of(joined), form->pattern, &match))
				continue;
			if (!open->certain && form->role != HT_ROLE_HINT)
				HT_TRY(confirm(reader, form, ht_span_of(joined)));
			open->has_headline |= form->role == HT_ROLE_HEADLINE;
			open->opener = form;
			HT_TRY(ht_crash_apply(&reader->report, form, &match));
			break;
		}
	}
	open->opener_line = reader->place.line;
	ht_buffer_add(&reader->opener_text, tail.text, tail.length);
	return ht_buffer_check(&reader->opener_text);
}

static struct ht_error *take_stamp(struct ht_crash_reader *reader, const struct found *found)
{
	struct ht_span digest = ht_match_text(&found->match, 'e');

	return ht_stacks_add_stamp(reader->options.stacks,
				   digest.text ? (struct ht_span){ 0 } : found->match.words, digest,
				   &reader->stamp);
}

static struct ht_error *take_form(struct ht_crash_reader *reader, const struct found *found)
{
	const struct ht_crash_form *form = found->form;
	const struct ht_crash_match *match = &found->match;
	bool has_values = false;

	if (form->role == HT_ROLE_STAMP)
		return take_stamp(reader, found);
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
		HT_TRY(ht_crash_read_values(reader, match->rest, &has_values));
	return form->role == HT_ROLE_END ? ht_crash_reader_end_report(reader) : NULL;
}

static struct ht_error *read_body(struct ht_crash_reader *reader, struct ht_span line, bool *taken)
{
	struct ht_crash_report *report = &reader->report;

	HT_TRY(ht_crash_read_body(reader, line, taken));
	if (!*taken) {
		bool follows =
			reader->open.opener && reader->open.opener_line + 1 == reader->place.line;
		return follows ? extend_opener(reader, line) : NULL;
	}
	reader->open.last_line = reader->place.line;
	if (reader->open.certain)
		return NULL;
	if (report->frames.count && report->crash.stated_cause == HT_CAUSE_ASSERT)
		return confirm(reader, NULL, ht_span_of("an assertion with a backtrace"));
	if (!ht_crash_has_register_dump(&report->crash))
		return NULL;
	return confirm(reader, NULL, ht_span_of("a register dump"));
}

/** Whether the line has a prompt, or what a target prints as it starts. */
static bool shows_life(const struct ht_crash_reader *reader, struct ht_span line)
{
	struct ht_span rest;

	for (const struct ht_rtos *const *rtos = reader->options.rtos_table; *rtos; rtos++) {
		if ((*rtos)->shell.prompt && ht_span_find_words(line, (*rtos)->shell.prompt, &rest))
			return true;
		for (const struct ht_sign *sign = signs_of(*rtos); sign->words; sign++) {
			if (ht_span_find_words(line, sign->words, &rest))
				return true;
		}
	}
	return false;
}

struct ht_error *ht_crash_reader_read(struct ht_crash_reader *reader, const char *file,
				      const struct ht_line *line, enum ht_crash_line *ret)
{
	struct ht_open_report *open = &reader->open;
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
	// It may have been given another build.
	if (found.restarts)
		reader->stamp = (struct ht_build_stamp){ 0 };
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
