/* The page of `perf hotspots`. */
#include <inttypes.h>
#include <math.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "heaptally/view/perf/reports.h"
#include "view/cut.h"
#include "view/perf/parts.h"

/** What a page spends on its summary, and for each function on a table row and on headings. */
enum { SUMMARY_BYTES = 2000, FRAME_BYTES = 150, LONGEST_COMMAND = 300 };
enum { LONGEST_TITLE = 120, NAMED_LINES = 4, LONGEST_FILE = 50 };

static const struct ht_column line_columns[] = {
	{ "file", NULL, HT_TYPE_TEXT },
	{ "line", NULL, HT_TYPE_ID },
	{ "samples", NULL, HT_TYPE_COUNT },
	{ "percent", NULL, HT_TYPE_PERCENT },
	{ 0 },
};

static const struct ht_column section_columns[] = {
	{ NULL, "Function", HT_TYPE_TEXT },
	{ "name", NULL, HT_TYPE_TEXT },
	{ "dso", NULL, HT_TYPE_TEXT },
	{ "self_samples", NULL, HT_TYPE_COUNT },
	{ "self_percent", NULL, HT_TYPE_PERCENT },
	{ "self_seconds", NULL, HT_TYPE_SECONDS },
	{ "total_percent", NULL, HT_TYPE_PERCENT },
	{ "lines", NULL, HT_TYPE_TABLE, 0, line_columns },
	{ NULL, "Hottest lines", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_OPTIONAL },
	{ "callers", NULL, HT_TYPE_TABLE, 0, ht_call_tree_columns },
	{ NULL, "Callers", HT_TYPE_TEXT, HT_COLUMN_CODE | HT_COLUMN_OPTIONAL },
	{ "instructions", NULL, HT_TYPE_TABLE, HT_COLUMN_CSV, ht_hot_instruction_columns },
	{ NULL, "Hot code", HT_TYPE_TEXT, HT_COLUMN_CODE | HT_COLUMN_OPTIONAL },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_OPTIONAL },
	{ 0 },
};

static const struct ht_column overview_columns[] = {
	{ NULL, "Self", HT_TYPE_PERCENT },
	{ NULL, "Samples", HT_TYPE_COUNT, HT_COLUMN_OPTIONAL },
	{ NULL, "With callees", HT_TYPE_PERCENT, HT_COLUMN_OPTIONAL },
	{ NULL, "Function", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ NULL, "Object", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ "lost", NULL, HT_TYPE_COUNT },
	{ NULL, "Lost samples", HT_TYPE_COUNT, HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL },
	{ "binary", "Binary", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ "command", NULL, HT_TYPE_TEXT },
	{ NULL, "Command", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ NULL, "Recorded by", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ NULL, "Ended", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ "event", "Event", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ "frequency_hz", NULL, HT_TYPE_COUNT },
	{ NULL, "Rate", HT_TYPE_TEXT },
	{ "duration_seconds", NULL, HT_TYPE_SECONDS },
	{ "cpu_seconds", NULL, HT_TYPE_SECONDS },
	{ NULL, "Duration", HT_TYPE_TEXT },
	{ "samples", NULL, HT_TYPE_COUNT },
	{ NULL, "Samples", HT_TYPE_TEXT },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_OPTIONAL },
	{ NULL, "Hot functions", HT_TYPE_TABLE, 0, overview_columns },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_OPTIONAL },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_OPTIONAL },
	{ "functions", "", HT_TYPE_TABLE, HT_COLUMN_SECTIONS | HT_COLUMN_CSV | HT_COLUMN_OPTIONAL,
	  section_columns },
	{ 0 },
};

/** The page that is being written, and how much of its size is used. */
struct page {
	const struct ht_hotspots *hotspots;
	struct ht_hotspots_options options;
	/** The text of the next cell. */
	struct ht_buffer text;
	size_t used_bytes;
};

static void page_deinit(struct page *page)
{
	ht_buffer_deinit(&page->text);
}

/** Puts the page's text as a cell, counts its size, and clears it. */
static void put_counted(struct page *page, struct ht_result *result)
{
	page->used_bytes += page->text.count;
	ht_put_buffer(result, &page->text);
	ht_buffer_clear(&page->text);
}

static void add_name(struct ht_buffer *text, const struct ht_function *function)
{
	ht_text_add_short(text, function->name ? function->name : "(unnamed)", LONGEST_TITLE);
}

static void put_lines(struct page *page, struct ht_result *section,
		      const struct ht_hotspot *hotspot)
{
	struct ht_result *table = ht_put_child(section);
	struct ht_buffer *text = &page->text;

	ht_vector_for_each(line, &hotspot->lines) {
		double percent = ht_percent((double)line->amount.weight,
					    (double)hotspot->function->self.weight);

		ht_put_text(table, line->frame->file);
		ht_put_integer(table, line->frame->line);
		ht_put_integer_if(table, page->hotspots->query->recording->has_counts,
				  (int64_t)line->amount.count);
		ht_put_real(table, percent);
		if (line - hotspot->lines.items >= NAMED_LINES || percent < 1)
			continue;
		ht_buffer_add_text(text, text->count ? ", " : "");
		ht_text_add_short(text, ht_path_tail(line->frame->file, 1), LONGEST_FILE);
		ht_buffer_printf(text, ":%" PRIu32 " (%.0f%%)", line->frame->line, percent);
	}
	put_counted(page, section);
}

static struct ht_error *put_code(struct page *page, struct ht_result *table,
				 const struct ht_hotspot *hotspot, size_t room_bytes)
{
	ht_scoped(ht_hot_code) code = { page->hotspots->query, hotspot->function };

	HT_TRY(ht_hot_code_load(&code, &hotspot->sites));
	if (code.instructions.count) {
		HT_TRY(ht_hotspot_draw_code(&page->text, &code, page->options.max_bytes == 0,
					    room_bytes));
		ht_hotspot_put_instructions(ht_put_child(table), &code);
	} else {
		ht_put_unknown(table);
	}
	put_counted(page, table);
	if (!code.instructions.count && code.query->code)
		ht_buffer_printf(&page->text, "No disassembly: %s.", code.absence);
	put_counted(page, table);
	return NULL;
}

static struct ht_error *put_section(struct page *page, struct ht_result *table, size_t index,
				    size_t room_bytes)
{
	const struct ht_recording *recording = page->hotspots->query->recording;
	const struct ht_hotspot *hotspot = &page->hotspots->items[index];
	const struct ht_function *function = hotspot->function;
	size_t start = page->used_bytes;

	ht_buffer_printf(&page->text, "%.1f%% ", hotspot->self_percent);
	add_name(&page->text, function);
	if (function->dso)
		ht_buffer_printf(&page->text, " in %s", function->dso);
	put_counted(page, table);
	ht_put_text(table, function->name);
	ht_put_text(table, function->dso);
	ht_put_integer_if(table, recording->has_counts, (int64_t)function->self.count);
	ht_put_real(table, hotspot->self_percent);
	ht_put_real(table, ht_recording_seconds(recording, function->self.weight));
	ht_put_real(table, hotspot->total_percent);
	put_lines(page, table, hotspot);

	// The callers may take a third of the room that is left, and the code has the rest.
	ht_put_call_tree(table, recording, recording->has_chains ? &hotspot->callers : NULL);
	ht_hotspot_draw_callers(&page->text, recording, &hotspot->callers,
				(room_bytes - HT_MIN(page->used_bytes - start, room_bytes)) / 3);
	put_counted(page, table);
	return put_code(page, table, hotspot,
			room_bytes - HT_MIN(page->used_bytes - start, room_bytes));
}

static void add_rate(struct ht_buffer *text, const struct ht_recording *recording,
		     const struct ht_perf_event *event)
{
	const struct ht_amount *total = &recording->profile->total;

	if (event->frequency_hz)
		ht_buffer_printf(text, "%s Hz", ht_grouped((int64_t)event->frequency_hz).text);
	else if (recording->has_counts && recording->profile->unit == HT_UNIT_NANOSECONDS)
		ht_buffer_printf(text, "%.0f samples a CPU second",
				 (double)total->count /
					 ht_recording_seconds(recording, total->weight));
	else if (event->period)
		ht_buffer_printf(text, "a sample every %s events",
				 ht_grouped((int64_t)event->period).text);
}

static struct ht_error *put_summary(struct page *page, struct ht_result *result)
{
	const struct ht_recording *recording = page->hotspots->query->recording;
	const char *command =
		page->options.command ? page->options.command : recording->command_line;
	struct ht_perf_event event = recording->event == HT_EVENT_NONE ?
					     (struct ht_perf_event){ 0 } :
					     recording->events.items[recording->event];
	double cpu_seconds = ht_recording_seconds(recording, ht_recording_whole(recording));
	int64_t samples = ht_recording_samples(recording);
	ht_cleanup_free struct ht_programs programs = { 0 };
	ht_cleanup_free struct ht_threads threads = { 0 };

	HT_TRY(ht_threads_sum(recording->profile, &threads));
	HT_TRY(ht_programs_find(recording, &programs));
	ht_put_integer_if(result, recording->lost_samples >= 0, recording->lost_samples);
	ht_put_integer_if(result, recording->lost_samples > 0, recording->lost_samples);
	ht_put_text(result, programs.count ?
				    recording->stacks->images.items[programs.items[0]].path :
				    NULL);
	ht_put_text(result, command);
	ht_text_add_short(&page->text, command ? command : "", LONGEST_COMMAND);
	// One of the two columns: we ran the command, or perf's own line is all there is.
	if (!page->options.command)
		ht_put_unknown(result);
	put_counted(page, result);
	if (page->options.command)
		ht_put_unknown(result);
	ht_put_text(result, page->options.ending);
	ht_put_text(result, event.name);
	ht_put_integer_if(result, (int64_t)event.frequency_hz > 0, (int64_t)event.frequency_hz);
	add_rate(&page->text, recording, &event);
	put_counted(page, result);

	ht_put_real(result, recording->duration_seconds);
	ht_put_real(result, cpu_seconds);
	if (!isnan(recording->duration_seconds))
		ht_buffer_printf(&page->text, "%.2f s", recording->duration_seconds);
	if (!isnan(cpu_seconds))
		ht_buffer_printf(&page->text, "%s%.2f s of CPU time",
				 page->text.count ? ", with " : "", cpu_seconds);
	put_counted(page, result);

	ht_put_integer_if(result, samples >= 0, samples);
	if (samples >= 0)
		ht_buffer_printf(&page->text, "%s%s",
				 ht_recording_samples_are_rounded(recording) ? "about " : "",
				 ht_grouped(samples).text);
	put_counted(page, result);
	ht_perf_add_remarks(&page->text, recording, &threads);
	put_counted(page, result);
	return NULL;
}

static void put_overview(struct page *page, struct ht_result *table)
{
	const struct ht_recording *recording = page->hotspots->query->recording;
	const struct ht_hotspots *hotspots = page->hotspots;
	struct ht_cut cut = { .top = hotspots->count };
	ht_scoped(ht_buffer) clause = { 0 };

	ht_vector_for_each(function, &hotspots->functions) {
		if (!function->self.weight || !ht_cut_shows(&cut, function->self.weight))
			continue;
		ht_put_real(table, hotspots->items[cut.shown - 1].self_percent);
		ht_put_integer_if(table, recording->has_counts, (int64_t)function->self.count);
		ht_put_real(table, hotspots->items[cut.shown - 1].total_percent);
		add_name(&page->text, function);
		put_counted(page, table);
		ht_put_text(table, function->dso);
	}
	ht_buffer_printf(&clause, "%s %sfunction%s %s %.1f%%",
			 ht_grouped((int64_t)cut.hidden.count).text, cut.shown ? "more " : "",
			 ht_plural(cut.hidden.count), cut.hidden.count == 1 ? "holds" : "share",
			 ht_recording_percent(recording, cut.hidden.weight));
	if (cut.shown == page->hotspots->query->top)
		ht_cut_note(&cut, table, "shows more.", "%s", ht_buffer_text(&clause));
	else if (cut.hidden.count)
		ht_result_set_note(table, "%s; a lower --min-percent shows more.",
				   ht_buffer_text(&clause));
}

static void put_guide(struct page *page, struct ht_result *result)
{
	if (page->hotspots->count && page->hotspots->query->recording->has_chains)
		ht_buffer_printf(
			&page->text,
			"Under \"Callers\", a line gives the share of the whole run that came "
			"through that caller. An arrow, or an indented line, leads on to "
			"the caller's own caller. Branches under %g%% are left out.",
			page->hotspots->query->min_caller_percent);
	put_counted(page, result);
	if (page->hotspots->count && page->hotspots->query->code)
		ht_buffer_add_text(
			&page->text,
			"Under \"Hot code\", an instruction has its share of the function, "
			"its samples and its address, below its source line. A sample "
			"often lands just after the instruction that was slow.");
	put_counted(page, result);
}

/** A third of the room is shared equally, the rest by self time. Unused room is passed on. */
static size_t room_for(const struct page *page, size_t index)
{
	size_t max_bytes = page->options.max_bytes;
	double heat_left = 0;

	if (max_bytes == 0)
		return SIZE_MAX;
	for (size_t i = index; i < page->hotspots->count; i++)
		heat_left += page->hotspots->items[i].self_percent;
	double part = (1 / (double)(page->hotspots->count - index) +
		       2 * page->hotspots->items[index].self_percent / heat_left) /
		      3;
	return (size_t)(part * (double)(max_bytes - HT_MIN(page->used_bytes, max_bytes)));
}

struct ht_error *ht_hotspots_report(const struct ht_hotspots *hotspots,
				    struct ht_hotspots_options options, struct ht_result **ret)
{
	ht_scoped(page) page = { hotspots, options };

	HT_TRY(ht_result_create(report_columns, ret));
	HT_TRY(put_summary(&page, *ret));
	put_overview(&page, ht_put_child(*ret));
	put_guide(&page, *ret);

	struct ht_result *sections = ht_put_child(*ret);
	page.used_bytes += SUMMARY_BYTES + hotspots->count * FRAME_BYTES;
	for (size_t i = 0; i < hotspots->count; i++)
		HT_TRY(put_section(&page, sections, i, room_for(&page, i)));
	return ht_result_check(*ret);
}
