/* Splits the bytes into lines. */
#include "heaptally/console/console.h"

#include <inttypes.h>

#include "config.h"
#include "console/dialects.h"
#include "rtos/nuttx/fast_rows.h"

enum { LONGEST_LINE_BYTES = CONFIG_MAX_LINE_KIB * 1024 };

struct ht_console {
	struct ht_ledger ledger;
	struct ht_dialects dialects;
	struct ht_burst burst;
	/** The start of a line whose end has not come yet. */
	struct ht_buffer partial;
	struct ht_buffer clean;
	/** Since the last line's text. They count as line ends only in a log that has no LF. */
	uint64_t carriage_returns;
	bool has_line_feeds;
	/** Whether a CR has ended the current line, so that its LF ends no other. */
	bool line_read;
};

struct ht_error *ht_console_create(struct ht_run *run, struct ht_warnings *warnings,
				   const struct ht_console_options *options,
				   struct ht_console **ret)
{
	struct ht_console *console = calloc(1, sizeof(*console));

	if (!console)
		return &ht_out_of_memory;
	ht_ledger_init(&console->ledger, run, warnings, options);
	ht_dialects_init(&console->dialects, &console->ledger);
	console->ledger.place = (struct ht_place){ "console", 1 };
	*ret = console;
	return NULL;
}

void ht_console_destroy(struct ht_console *console)
{
	if (!console)
		return;
	ht_burst_deinit(&console->burst);
	ht_dialects_deinit(&console->dialects);
	ht_ledger_deinit(&console->ledger);
	ht_buffer_deinit(&console->partial);
	ht_buffer_deinit(&console->clean);
	free(console);
}

static struct ht_error *at_line(const struct ht_console *console, struct ht_error *error)
{
	const struct ht_place *place = &console->ledger.place;

	return error ? ht_error_wrap(error, "%s:%" PRIu64, place->file, place->line) : NULL;
}

static struct ht_span partial_line(const struct ht_console *console)
{
	return (struct ht_span){ ht_buffer_text(&console->partial), console->partial.count };
}

static struct ht_error *read_line(struct ht_console *console, struct ht_span raw, bool unterminated)
{
	struct ht_span line;

	if (raw.length > 0 && !console->has_line_feeds)
		console->ledger.place.line += console->carriage_returns;
	console->carriage_returns = 0;
	HT_TRY(ht_clean_line(raw, &console->clean, &line));
	HT_TRY(ht_dialects_read(&console->dialects, line, unterminated));
	console->ledger.line = ht_span_of("");
	ht_buffer_clear(&console->partial);
	return NULL;
}

/** Reads up to the next CR or LF. */
static struct ht_error *step(struct ht_console *console, struct ht_span *bytes)
{
	struct ht_span raw = { bytes->text, 0 };

	while (raw.length < bytes->length && raw.text[raw.length] != '\n' &&
	       raw.text[raw.length] != '\r')
		raw.length++;
	if (console->partial.count + raw.length > LONGEST_LINE_BYTES)
		return ht_error_input("the line is over the limit of %d KiB", CONFIG_MAX_LINE_KIB);
	bool ended = raw.length < bytes->length;
	bool line_feed = ended && raw.text[raw.length] == '\n';
	*bytes = ht_span_after(*bytes, raw.length + ended);
	if (!ended || console->partial.count > 0) {
		ht_buffer_add(&console->partial, raw.text, raw.length);
		HT_TRY(ht_buffer_check(&console->partial));
		raw = partial_line(console);
	}
	if (!ended)
		return NULL;
	if (raw.length > 0 || (line_feed && !console->line_read) ||
	    (!line_feed && !console->has_line_feeds && console->carriage_returns == 1)) {
		uint64_t uncounted = raw.length ? 0 : console->carriage_returns;
		HT_TRY(read_line(console, raw, false));
		console->carriage_returns = uncounted;
		console->line_read = true;
	}
	console->carriage_returns = line_feed ? 0 : console->carriage_returns + 1;
	if (line_feed) {
		console->has_line_feeds = true;
		console->line_read = false;
		console->ledger.place.line++;
	}
	return NULL;
}

struct ht_error *ht_console_feed(struct ht_console *console, struct ht_span bytes)
{
	struct ht_span previous = { 0 };

	ht_burst_forget(&console->burst);
	while (bytes.length > 0) {
		struct ht_span before = bytes;
		bool starts_here = console->partial.count == 0;
		HT_TRY(at_line(console, step(console, &bytes)));
		size_t length = before.length - bytes.length - 1;
		if (length > 0 || !starts_here)
			previous = (struct ht_span){ before.text, starts_here ? length : 0 };
		if (previous.length >= HT_SHAPE_BYTES_BEFORE && bytes.text[-1] == '\n')
			HT_TRY(at_line(console,
				       ht_burst_read(&console->burst, &console->dialects.nuttx,
						     previous, &bytes)));
	}
	return NULL;
}

struct ht_error *ht_console_begin(struct ht_console *console, const char *name)
{
	// Logs that were rotated by size may part in the middle of a row; any other line ends here.
	if (console->partial.count > 0 &&
	    (!console->ledger.table.open || console->dialects.nuttx.table.footer_due))
		HT_TRY(at_line(console, read_line(console, partial_line(console), true)));
	console->ledger.place = (struct ht_place){ name, 1 };
	console->carriage_returns = 0;
	console->has_line_feeds = false;
	console->line_read = false;
	return NULL;
}

struct ht_error *ht_console_finish(struct ht_console *console)
{
	if (console->partial.count > 0)
		HT_TRY(at_line(console, read_line(console, partial_line(console), true)));
	return at_line(console, ht_dialects_finish(&console->dialects));
}

bool ht_console_in_table(const struct ht_console *console)
{
	return console->ledger.table.open && !console->ledger.table.entry.has_footer;
}

bool ht_console_at_prompt(struct ht_console *console)
{
	struct ht_span line;
	struct ht_span command;
	ht_owned(ht_error) *error = ht_clean_line(partial_line(console), &console->clean, &line);

	return !error && ht_nuttx_find_prompt(&console->dialects.nuttx, line, &command) &&
	       command.length == 0;
}

struct ht_error *ht_console_idle(struct ht_console *console)
{
	if (!ht_console_in_table(console))
		HT_TRY(at_line(console, ht_table_end(&console->ledger)));
	console->ledger.dump.prompted |= ht_console_at_prompt(console);
	return at_line(console, ht_dump_close_if_full(&console->ledger));
}
