/* Follows the tables of `perf report --stdio`, and collects the rows of the chosen event. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "heaptally/base/lines.h"
#include "perf/read/text.h"
#include "perf/read/text/common.h"
#include "perf/read/text/report.h"

enum { LEVEL_INDENT = 3 };

struct reader {
	struct ht_recording *recording;
	struct ht_lines lines;
	struct ht_buffer plain_line;
	struct ht_text_damage damage;
	struct ht_report_table table;
	/** Whether an earlier table was added. Each kind of core has one of its own. */
	bool has_rows;

	/** Of the table being read. */
	struct ht_report_layout layout;
	bool announced;
	bool wanted;
	/** How many events share the table, and which of them is the chosen one. */
	size_t events;
	size_t member;
	/** Into how many equal parts the heading's totals divide; 0 if they cannot be divided. */
	size_t sharers;
	/** Cells that rows do not repeat: the one value of a filter, or the levels above. */
	const char *inherited[HT_FIELD_COUNT];
	size_t top_indent;
};

static void reader_deinit(struct reader *reader)
{
	ht_lines_deinit(&reader->lines);
	ht_buffer_deinit(&reader->plain_line);
	ht_vector_deinit(&reader->table);
}

/** Drops the escapes of --stdio-color. The result lasts until @p room changes. */
static struct ht_span without_colours(struct ht_span line, struct ht_buffer *room)
{
	if (!ht_span_find(line, "\033["))
		return line;
	ht_buffer_clear(room);
	for (const char *escape; (escape = ht_span_find(line, "\033["));) {
		ht_buffer_add(room, line.text, (size_t)(escape - line.text));
		line = ht_span_after(line, (size_t)(escape - line.text) + 2);
		while (line.length && !isalpha((unsigned char)line.text[0]))
			line = ht_span_after(line, 1);
		line = ht_span_after(line, 1);
	}
	ht_buffer_add(room, line.text, line.length);
	return (struct ht_span){ ht_buffer_text(room), room->count };
}

bool ht_perf_report_recognize(struct ht_span start)
{
	ht_scoped(ht_buffer) room = { 0 };
	struct ht_report_layout layout;
	struct ht_span comment;
	struct ht_span value;

	for (struct ht_span line; ht_perf_text_take_line(&start, &line);) {
		line = without_colours(line, &room);
		if (ht_report_layout_from_heading(line, &layout) ||
		    ht_report_layout_guess(line, &layout))
			return true;
		if (ht_perf_text_comment(line, &comment) &&
		    ht_perf_text_fact(comment, "Total Lost Samples", &value))
			return true;
	}
	return false;
}

/** The events in "... of events 'anon group { cpu-clock, task-clock }'". */
static struct ht_span event_list(struct ht_span text)
{
	const char *open = ht_span_find(text, "'");
	const char *close = open ? memrchr(text.text, '\'', text.length) : NULL;
	if (open == close)
		return ht_span_of("");

	struct ht_span list = { open + 1, (size_t)(close - open) - 1 };
	const char *brace = ht_span_find(list, "{");
	if (brace && ht_span_ends_with(list, "}")) {
		list = ht_span_after(list, (size_t)(brace - list.text) + 1);
		list.length--;
	}
	return ht_span_trim(list);
}

static struct ht_error *announce_events(struct reader *reader, struct ht_span list)
{
	struct ht_recording *recording = reader->recording;
	bool all_clocks = true;

	reader->announced = true;
	reader->wanted = false;
	reader->events = reader->sharers = 0;
	do {
		const char *comma = ht_span_find(list, ", ");
		struct ht_span name = { list.text,
					comma ? (size_t)(comma - list.text) : list.length };
		size_t event = 0;

		list = ht_span_after(list, name.length + 2);
		reader->events++;
		if (ht_span_starts_with(name, "dummy"))
			continue;
		reader->sharers++;
		all_clocks &= ht_span_starts_with(name, "cpu-clock") ||
			      ht_span_starts_with(name, "task-clock");
		size_t known = recording->events.count;
		HT_TRY(ht_recording_add_event(recording, name, &event));
		if (!ht_recording_counts(recording, event) || reader->wanted)
			continue;
		if (event < known && reader->has_rows) {
			HT_TRY(ht_warn(recording->warnings, "other-events",
				       "%s:%" PRIu64 ": a second table of the event is left out",
				       recording->name, reader->lines.number));
		} else {
			reader->wanted = true;
			reader->member = reader->events - 1;
		}
	} while (list.length);
	// A group's totals are those of all its events together, and only clocks count alike.
	if (reader->sharers > 1 && !all_clocks)
		reader->sharers = 0;
	return NULL;
}

static struct ht_error *end_table(struct reader *reader)
{
	if (reader->table.count == 0)
		return NULL;
	reader->has_rows = true;
	HT_TRY(ht_report_table_add(&reader->table, reader->recording));
	ht_vector_deinit(&reader->table);
	reader->table = (struct ht_report_table){ 0 };
	return NULL;
}

/** Reads "6K of event 'cpu-clock'". The number is cut off, not rounded. */
static struct ht_error *begin_table(struct reader *reader, struct ht_span text)
{
	uint64_t samples = 0;
	uint64_t unit = 1;

	HT_TRY(end_table(reader));
	reader->layout = (struct ht_report_layout){ 0 };
	if (ht_span_take_decimal(&text, &samples) && samples == 0) {
		reader->announced = true;
		reader->wanted = false;
		return NULL;
	}
	if (ht_span_take_prefix(&text, "K"))
		unit = 1000;
	else if (ht_span_take_prefix(&text, "M"))
		unit = 1000000;
	else if (ht_span_take_prefix(&text, "G"))
		unit = 1000000000;

	HT_TRY(announce_events(reader, event_list(text)));
	if (reader->wanted && reader->sharers && samples && samples <= UINT32_MAX) {
		reader->table.least_samples = samples * unit / reader->sharers;
		reader->table.most_samples = ((samples + 1) * unit - 1) / reader->sharers;
	}
	return NULL;
}

static struct ht_error *read_comment(struct reader *reader, struct ht_span line,
				     struct ht_span comment)
{
	static const struct {
		const char *key;
		enum ht_report_field field;
	} filters[] = {
		{ "comm", HT_FIELD_COMMAND },
		{ "dso", HT_FIELD_DSO },
		{ "symbol", HT_FIELD_SYMBOL },
	};
	struct ht_span value;
	uint64_t count = 0;

	if (ht_perf_text_fact(comment, "Samples", &value))
		return begin_table(reader, value);
	if (ht_perf_text_fact(comment, "Event count (approx.)", &value) && reader->wanted &&
	    reader->sharers && ht_span_take_decimal(&value, &count) && count <= INT64_MAX)
		reader->table.event_count = count / reader->sharers;
	for (size_t i = 0; i < HT_COUNT_OF(filters); i++) {
		if (ht_perf_text_fact(comment, filters[i].key, &value))
			return ht_perf_text_intern(reader->recording, value,
						   &reader->inherited[filters[i].field]);
	}
	if (ht_report_layout_from_heading(line, &reader->layout) ||
	    ht_report_layout_add_widths(&reader->layout, line))
		return NULL;
	return ht_perf_text_read_header(reader->recording, comment);
}

static bool has_field(const struct reader *reader, enum ht_report_field field)
{
	return reader->inherited[field] || ht_report_layout_has(&reader->layout, field);
}

/** At the table's first row. */
static struct ht_error *check_columns(struct reader *reader)
{
	struct ht_recording *recording = reader->recording;
	struct ht_report_table *table = &reader->table;

	table->has_percents = has_field(reader, HT_FIELD_SELF);
	table->has_children = has_field(reader, HT_FIELD_CHILDREN);
	table->has_samples = has_field(reader, HT_FIELD_SAMPLES);
	table->has_periods = has_field(reader, HT_FIELD_PERIOD);
	if (!table->has_percents && !table->has_samples && !table->has_periods)
		return ht_error_input("%s: has Children but no Self column", recording->name);
	if (recording->filter->comms.count && !has_field(reader, HT_FIELD_COMMAND) &&
	    !has_field(reader, HT_FIELD_THREAD))
		return ht_error_input("%s: has no Command column for --comm to match",
				      recording->name);
	if (recording->filter->dsos.count && !has_field(reader, HT_FIELD_DSO))
		return ht_error_input("%s: has no Shared Object column for --dso to match",
				      recording->name);
	if (has_field(reader, HT_FIELD_SYMBOL))
		return NULL;
	return ht_warn(recording->warnings, "no-symbols",
		       "%s: has no Symbol column, so no function has a name", recording->name);
}

/** The chosen event's word of a numeric cell. */
static struct ht_span member_of(const struct reader *reader, struct ht_span cell)
{
	for (size_t i = 0; i < reader->member; i++)
		ht_span_take_word(&cell);
	return ht_span_take_word(&cell);
}

static struct ht_report_row figures_of(const struct reader *reader,
				       const struct ht_report_cells *cells)
{
	struct ht_report_row row = { 0 };
	struct ht_span word = member_of(reader, cells->of[HT_FIELD_SELF]);

	ht_span_take_real(&word, &row.self_percent);
	word = member_of(reader, cells->of[HT_FIELD_CHILDREN]);
	ht_span_take_real(&word, &row.children_percent);
	word = member_of(reader, cells->of[HT_FIELD_SAMPLES]);
	ht_span_take_decimal(&word, &row.self.count);
	word = member_of(reader, cells->of[HT_FIELD_PERIOD]);
	ht_span_take_decimal(&word, &row.self.weight);
	return row;
}

static struct ht_error *add_label(struct reader *reader, const struct ht_report_cells *cells,
				  uint32_t *ret)
{
	struct ht_span name = cells->of[HT_FIELD_THREAD];
	uint64_t tid = 0;

	if (ht_span_take_decimal(&name, &tid) && tid <= INT32_MAX &&
	    ht_span_take_prefix(&name, ":"))
		return ht_recording_add_thread(reader->recording, (int32_t)tid, ht_span_trim(name),
					       ret);
	return ht_recording_add_thread(reader->recording, HT_PID_UNKNOWN,
				       cells->of[HT_FIELD_COMMAND], ret);
}

/** perf prints an address in place of a name that it lacks, and 0 without the "0x". */
static bool is_bare_address(struct ht_span name, uint64_t *ret)
{
	return ht_span_equals(name, "0000000000000000") ||
	       (ht_span_take_prefix(&name, "0x") && ht_span_take_hex(&name, ret) && !name.length);
}

static struct ht_span source_file_of(const struct ht_report_cells *cells)
{
	struct ht_span place = cells->of[HT_FIELD_SOURCE_LINE];
	const char *colon = place.length ? memrchr(place.text, ':', place.length) : NULL;

	if (!colon || colon[-(colon > place.text)] == ':' || ht_span_starts_with(place, "??"))
		return cells->of[HT_FIELD_SOURCE_FILE];
	return (struct ht_span){ place.text, (size_t)(colon - place.text) };
}

static struct ht_error *add_location(struct reader *reader, const struct ht_report_cells *cells,
				     struct ht_span name, char mode, uint32_t *ret)
{
	struct ht_recording *recording = reader->recording;
	struct ht_span dso = cells->of[HT_FIELD_DSO];
	struct ht_frame frame = { 0 };
	struct ht_location location = { .frames = &frame,
					.frame_count = 1,
					.kind = HT_ADDRESS_NONE };

	if (is_bare_address(name, &location.address))
		location.kind = HT_ADDRESS_EXACT;
	else
		HT_TRY(ht_perf_text_intern_function(recording, name, &frame.function));
	HT_TRY(ht_perf_text_intern(recording, source_file_of(cells), &frame.file));
	HT_TRY(ht_perf_text_add_image(
		recording, dso, mode == 'k' || mode == 'g' || ht_span_starts_with(dso, "[kernel."),
		&location.image));
	return ht_stacks_add_named(recording->stacks, &location, ret);
}

/** A last line without its end may have lost part of a name, unless the table is whole with it. */
static bool is_cut_short(const struct reader *reader, const struct ht_report_row *last)
{
	double sum_percent = last->self_percent;

	if (!reader->lines.unterminated)
		return false;
	ht_vector_for_each(row, &reader->table)
		sum_percent += row->self_percent;
	return sum_percent < 99;
}

static struct ht_error *add_row(struct reader *reader, struct ht_report_cells *cells)
{
	static const char inlined[] = " (inlined)";
	struct ht_report_row row = figures_of(reader, cells);
	char mode = 0;

	if (is_cut_short(reader, &row)) {
		ht_text_damage_note(&reader->damage, reader->lines.number);
		return NULL;
	}
	if (reader->table.count == 0)
		HT_TRY(check_columns(reader));
	for (size_t i = 0; i < HT_FIELD_COUNT; i++) {
		if (!cells->of[i].length && reader->inherited[i])
			cells->of[i] = ht_span_of(reader->inherited[i]);
	}
	struct ht_span name = cells->of[HT_FIELD_SYMBOL];
	ht_report_split_symbol(name, &mode, &name);
	if (ht_span_ends_with(name, inlined)) {
		// Its time is in the row of the function that contains it.
		if (row.self_percent == 0 && row.self.count == 0 && row.self.weight == 0)
			return NULL;
		name.length -= sizeof(inlined) - 1;
	}
	HT_TRY(add_label(reader, cells, &row.label));
	HT_TRY(add_location(reader, cells, name, mode, &row.location));
	return ht_vector_push(&reader->table, row);
}

/** Under --hierarchy a row names one level, and only those of the last level are counted. */
static struct ht_error *add_level(struct reader *reader, struct ht_report_cells *cells)
{
	const struct ht_report_layout *layout = &reader->layout;

	if (!reader->top_indent)
		reader->top_indent = cells->indent;
	size_t level = (cells->indent - reader->top_indent) / LEVEL_INDENT;
	if (level >= layout->levels) {
		ht_text_damage_note(&reader->damage, reader->lines.number);
		return NULL;
	}
	enum ht_report_field field = layout->columns[layout->count - layout->levels + level].field;
	if (level + 1 < layout->levels)
		return ht_perf_text_intern(reader->recording, cells->level_text,
					   &reader->inherited[field]);
	cells->of[field] = cells->level_text;
	return add_row(reader, cells);
}

/** A graph's lines hold percentages too, but never a symbol's mode. */
static bool resembles_row(struct ht_span line)
{
	return ht_span_find(line, "[.] ") || ht_span_find(line, "[k] ");
}

static struct ht_error *guess_layout(struct reader *reader, struct ht_span line)
{
	if (!ht_report_layout_guess(line, &reader->layout))
		return NULL;
	return ht_warn(reader->recording->warnings, "no-heading",
		       "%s:%" PRIu64 ": no heading names the columns; taking perf's usual order",
		       reader->recording->name, reader->lines.number);
}

static struct ht_error *read_line(struct reader *reader, struct ht_span line)
{
	struct ht_report_cells cells;
	struct ht_span comment;

	line = without_colours(line, &reader->plain_line);
	HT_TRY(ht_buffer_check(&reader->plain_line));
	if (ht_perf_text_comment(line, &comment))
		return read_comment(reader, line, comment);
	if ((reader->announced && !reader->wanted) || !ht_span_trim(line).length)
		return NULL;
	if (reader->layout.count == 0)
		HT_TRY(guess_layout(reader, line));
	if (reader->layout.count && !reader->announced)
		HT_TRY(announce_events(reader, ht_span_of("")));

	if (reader->layout.count && reader->wanted &&
	    ht_report_cut_row(&reader->layout, reader->events, line, &cells))
		return reader->layout.levels ? add_level(reader, &cells) : add_row(reader, &cells);
	if (resembles_row(line))
		ht_text_damage_note(&reader->damage, reader->lines.number);
	return NULL;
}

struct ht_error *ht_perf_report_read(struct ht_recording *recording, struct ht_source *source)
{
	ht_scoped(reader) reader = { .recording = recording, .lines = { .source = source } };

	for (;;) {
		struct ht_span line;
		HT_TRY(ht_lines_next(&reader.lines, &line));
		if (!line.text)
			break;
		HT_TRY(read_line(&reader, line));
	}
	if (reader.table.count == 0 && reader.table.least_samples)
		return ht_error_input("%s: no row of its table can be read; save it with "
				      "'perf report --stdio', and with no blank after -t",
				      recording->name);
	HT_TRY(ht_text_damage_warn(&reader.damage, recording));
	return end_table(&reader);
}
