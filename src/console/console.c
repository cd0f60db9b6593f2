/* Hands each line to the dialects, which report to the dump builder. */
#include "heaptally/console/console.h"

#include <inttypes.h>
#include <math.h>

#include "console/builder/state.h"
#include "console/core_text.h"
#include "heaptally/console/crash_reader.h"
#include "heaptally/console/dialect.h"

/** Later crashes are kept without their registers and stacks, so a boot loop costs little. */
enum { MOST_WHOLE_CRASHES = 32 };

struct reader {
	const struct ht_dialect *dialect;
	struct ht_dialect_host *state;
};

struct readers {
	HT_VECTOR_OF(struct reader);
};

struct ht_console {
	struct ht_splitter splitter;
	struct readers readers;
	struct readers listings;
	struct ht_dump_builder builder;
	struct ht_core_text core_text;
	struct ht_crash_reader *crashes;
	/** The crash that the current line has proved; else NULL. */
	const struct ht_crash *new_crash;
};

static struct ht_error *add_reader(struct ht_console *console, const struct ht_rtos *rtos,
				   const struct ht_dialect *dialect)
{
	struct ht_dump_builder *builder = &console->builder;
	struct readers *readers = dialect->opener ? &console->listings : &console->readers;

	HT_TRY(ht_vector_reserve(readers, readers->count + 1));
	struct ht_dialect_host *host = calloc(1, HT_MAX(dialect->state_bytes, sizeof(*host)));
	if (!host)
		return &ht_out_of_memory;
	*host = (struct ht_dialect_host){ rtos,
					  builder,
					  &builder->place,
					  builder->run->stacks,
					  builder->warnings,
					  builder->options.jobs };
	readers->items[readers->count++] = (struct reader){ dialect, host };
	return NULL;
}

static struct ht_error *add_readers(struct ht_console *console, const struct ht_rtos *rtos)
{
	const struct ht_dialect *const *listing = rtos->dialect->listings;

	for (; listing && *listing; listing++)
		HT_TRY(add_reader(console, rtos, *listing));
	return add_reader(console, rtos, rtos->dialect);
}

static void destroy_readers(struct readers *readers)
{
	ht_vector_for_each(reader, readers) {
		if (reader->dialect->deinit)
			reader->dialect->deinit(reader->state);
		free(reader->state);
	}
	ht_vector_deinit(readers);
}

static struct ht_error *end_readers(const struct readers *readers)
{
	ht_vector_for_each(reader, readers) {
		if (reader->dialect->end_boot)
			HT_TRY(reader->dialect->end_boot(reader->state));
	}
	return NULL;
}

static struct ht_error *note_crash(void *context, struct ht_crash *crash)
{
	((struct ht_console *)context)->new_crash = crash;
	return NULL;
}

static struct ht_error *end_crash(void *context, struct ht_crash *crash)
{
	const struct ht_dump_builder *builder = &((struct ht_console *)context)->builder;

	if (builder->options.on_crash)
		HT_TRY(builder->options.on_crash(builder->options.context));
	if (builder->run->crashes.count > MOST_WHOLE_CRASHES + 1)
		ht_crash_trim(crash - 1);
	return NULL;
}

struct ht_error *ht_console_create(struct ht_run *run, struct ht_warnings *warnings,
				   const struct ht_console_options *options,
				   struct ht_console **ret)
{
	ht_owned(ht_console) *console = calloc(1, sizeof(*console));

	if (!console)
		return &ht_out_of_memory;
	console->builder = (struct ht_dump_builder){ run, warnings, *options, .line = { "", 0 },
						     .boot.uptime = NAN };
	for (const struct ht_rtos *const *rtos = run->rtos_table; *rtos; rtos++) {
		if ((*rtos)->dialect)
			HT_TRY(add_readers(console, *rtos));
	}
	struct ht_crash_reader_options crashes = { run->rtos_table, run->stacks, &run->crashes,
						   note_crash,	    end_crash,	 console };
	HT_TRY(ht_crash_reader_create(&crashes, &console->crashes));
	HT_TRY(ht_console_begin(console, "console"));
	*ret = ht_take(console);
	return NULL;
}

void ht_console_destroy(struct ht_console *console)
{
	if (!console)
		return;
	destroy_readers(&console->readers);
	destroy_readers(&console->listings);
	ht_crash_reader_destroy(console->crashes);
	ht_builder_deinit(&console->builder);
	ht_buffer_deinit(&console->core_text.words);
	ht_splitter_deinit(&console->splitter);
	free(console);
}

static struct ht_error *at_line(const struct ht_console *console, struct ht_error *error)
{
	const struct ht_place *place = &console->builder.place;

	return error ? ht_error_wrap(error, "%s:%" PRIu64, place->file, place->line) : NULL;
}

static struct ht_error *end_boot(struct ht_console *console, bool restarted)
{
	HT_TRY(ht_table_end(&console->builder, restarted));
	HT_TRY(ht_core_text_end(&console->core_text, &console->builder));
	HT_TRY(end_readers(&console->listings));
	return end_readers(&console->readers);
}

static struct ht_error *see_sign(struct ht_console *console, const struct reader *reader,
				 const struct ht_sign *sign)
{
	if (sign->kind == HT_SIGN_SHELL && reader->dialect->take_new_shell &&
	    reader->dialect->take_new_shell(reader->state))
		return NULL;
	console->builder.run->writer = reader->state->rtos;
	bool sure = sign->kind == HT_SIGN_BOOT || console->builder.table.open;
	HT_TRY(end_boot(console, true));
	return ht_boot_see_banner(&console->builder, sure);
}

static struct ht_error *read_sign_or_status(struct ht_console *console, const struct ht_line *line)
{
	ht_vector_for_each(reader, &console->readers) {
		for (const struct ht_sign *sign = reader->dialect->signs; sign && sign->words;
		     sign++) {
			struct ht_span rest;
			if (ht_span_find_words(line->text, sign->words, &rest))
				return see_sign(console, reader, sign);
		}
	}
	ht_vector_for_each(reader, &console->readers) {
		if (reader->dialect->read_status && !line->unterminated)
			HT_TRY(reader->dialect->read_status(reader->state, line->text));
	}
	return NULL;
}

static struct ht_error *offer_to_listings(struct ht_console *console, const struct ht_line *line)
{
	struct ht_span rest;

	ht_vector_for_each(listing, &console->listings) {
		if (!listing->state->active) {
			if (!ht_span_find_words(line->text, listing->dialect->opener, &rest))
				continue;
			// A system that runs on another, and has no advice of its own, leaves it to
			// that.
			if (listing->state->rtos->advice.dump)
				console->builder.run->writer = listing->state->rtos;
		}
		HT_TRY(listing->dialect->read_status(listing->state, line->text));
	}
	if (console->builder.options.figure)
		HT_TRY(ht_figure_read(&console->builder, line->text));
	ht_readings_see_date(&console->builder, line->text);
	return NULL;
}

/** Only a log without dumps needs this: each dump names its RTOS. */
static void find_writer(const struct ht_console *console, struct ht_span line)
{
	struct ht_run *run = console->builder.run;
	struct ht_span rest;

	ht_vector_for_each(reader, &console->readers) {
		for (const char *const *mark = reader->dialect->marks; mark && *mark; mark++) {
			if (ht_span_find_words(line, *mark, &rest))
				run->writer = reader->state->rtos;
		}
	}
}

static struct ht_error *offer_to_dialects(struct ht_console *console, const struct ht_line *line,
					  bool has_headline)
{
	bool taken = false;

	ht_vector_for_each(reader, &console->readers) {
		if (reader->dialect->read_dump)
			HT_TRY(reader->dialect->read_dump(reader->state, line, &taken));
		if (taken)
			return NULL;
	}
	if (line->text.length == 0)
		return NULL;
	HT_TRY(ht_boot_see_time(&console->builder, false));
	if (!console->builder.run->writer && !console->builder.boot.has_dump &&
	    !console->builder.table.open)
		find_writer(console, line->text);
	if (!line->unterminated)
		HT_TRY(offer_to_listings(console, line));
	HT_TRY(ht_workload_read_marker(&console->builder, line->text));
	// What another task prints may follow a prompt, so a command does not take its line.
	ht_vector_for_each(reader, &console->readers) {
		HT_TRY(ht_core_text_see(&console->core_text, &console->builder, reader->dialect));
		if (reader->dialect->read_command)
			HT_TRY(reader->dialect->read_command(reader->state, line->text));
	}
	return has_headline ? NULL : read_sign_or_status(console, line);
}

static struct ht_error *offer_line(struct ht_console *console, const struct ht_line *line)
{
	struct ht_dump_builder *builder = &console->builder;
	enum ht_crash_line kind = HT_LINE_OTHER;
	bool crashed = builder->boot.crashed;

	console->new_crash = NULL;
	HT_TRY(ht_crash_reader_read(console->crashes, builder->place.file, line, &kind));
	if (kind != HT_LINE_OF_REPORT)
		HT_TRY(offer_to_dialects(console, line, kind == HT_LINE_HEADLINE));
	if (console->new_crash)
		return ht_boot_see_crash(builder, console->new_crash);
	// A command, a table or a restart shows that the target lives.
	if (crashed && !builder->boot.crashed && kind == HT_LINE_OTHER)
		return ht_crash_reader_end_series(console->crashes);
	return NULL;
}

static struct ht_error *read_line(struct ht_console *console, struct ht_line *line)
{
	struct ht_dump_builder *builder = &console->builder;

	builder->place.line = line->number;
	if (line->too_long)
		return ht_error_input("the line is over the limit of %d KiB", CONFIG_MAX_LINE_KIB);
	while (line->text.text) {
		builder->place.line = line->number;
		builder->line = line->text;
		builder->margin = line->margin;
		HT_TRY(offer_line(console, line));
		builder->line = builder->margin = (struct ht_span){ "", 0 };
		HT_TRY(ht_splitter_more(&console->splitter, line));
	}
	builder->place.line = console->splitter.lines_ended + 1;
	return NULL;
}

static struct ht_error *read_bytes(struct ht_console *console, struct ht_span bytes)
{
	struct ht_span previous = { 0 };
	bool new_input = true;

	while (bytes.length > 0) {
		struct ht_span before = bytes;
		bool starts_here = console->splitter.partial.count == 0;
		struct ht_line line;

		HT_TRY(ht_splitter_next(&console->splitter, &bytes, &line));
		HT_TRY(read_line(console, &line));
		size_t length = before.length - bytes.length - 1;
		if (length > 0 || !starts_here)
			previous = (struct ht_span){ before.text, starts_here ? length : 0 };
		if (bytes.text[-1] != '\n' || !console->builder.table.open ||
		    console->splitter.unwrapped)
			continue;
		ht_vector_for_each(reader, &console->readers) {
			if (reader->dialect->read_fast_rows)
				HT_TRY(reader->dialect->read_fast_rows(reader->state, previous,
								       new_input, &bytes));
		}
		console->splitter.lines_ended = console->builder.place.line - 1;
		new_input = false;
	}
	return NULL;
}

struct ht_error *ht_console_feed(struct ht_console *console, struct ht_span bytes)
{
	return at_line(console, read_bytes(console, bytes));
}

static struct ht_error *read_last_line(struct ht_console *console)
{
	struct ht_line line;

	HT_TRY(ht_splitter_flush(&console->splitter, &line));
	return at_line(console, read_line(console, &line));
}

struct ht_error *ht_console_begin(struct ht_console *console, const char *name)
{
	struct ht_splitter *splitter = &console->splitter;

	// Logs that were rotated by size may part in the middle of a row; any other line ends here.
	if (!console->builder.table.open || console->builder.table.notes.footer_due)
		HT_TRY(read_last_line(console));
	console->builder.place = (struct ht_place){ name, 1 };
	*splitter = (struct ht_splitter){ .partial = splitter->partial,
					  .clean = splitter->clean,
					  .unwrapper = splitter->unwrapper,
					  .unwrapped = splitter->unwrapped };
	return NULL;
}

struct ht_error *ht_console_finish(struct ht_console *console)
{
	HT_TRY(read_last_line(console));
	HT_TRY(ht_crash_reader_end_series(console->crashes));
	HT_TRY(at_line(console, end_boot(console, false)));
	HT_TRY(at_line(console, ht_dump_close(&console->builder)));
	HT_TRY(ht_figure_finish(console->builder.run));
	// A banner that no later stamp contradicted was a reboot.
	return console->builder.boot.banner.line ?
		       at_line(console, ht_boot_use(&console->builder)) :
		       NULL;
}

bool ht_console_in_table(const struct ht_console *console)
{
	return console->builder.table.open && !console->builder.table.entry.has_footer;
}

bool ht_console_at_prompt(struct ht_console *console)
{
	struct ht_span line;
	ht_owned(ht_error) *error = ht_splitter_peek(&console->splitter, &line);

	ht_vector_for_each(reader, &console->readers) {
		if (!error && reader->dialect->is_prompt &&
		    reader->dialect->is_prompt(reader->state, line))
			return true;
	}
	return false;
}

struct ht_error *ht_console_idle(struct ht_console *console)
{
	if (ht_crash_reader_in_report(console->crashes))
		HT_TRY(ht_crash_reader_end_report(console->crashes));
	if (!ht_console_in_table(console))
		HT_TRY(at_line(console, ht_table_end(&console->builder, false)));
	console->builder.dump.prompted |= ht_console_at_prompt(console);
	return at_line(console, ht_dump_close_if_full(&console->builder));
}
