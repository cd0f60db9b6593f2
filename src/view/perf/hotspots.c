#include <math.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "heaptally/perf/analyze/programs.h"
#include "heaptally/view/perf/top.h"
#include "view/perf/hotspot_parts.h"

/** What a page spends on its summary, and for each function on a table row and on headings. */
enum { SUMMARY_BYTES = 2000, FRAME_BYTES = 150, LONGEST_COMMAND = 300 };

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
	  ht_hotspot_columns },
	{ 0 },
};

struct page {
	const struct ht_hotspots_query *query;
	struct ht_functions functions;
	/** The first so many are hot. */
	size_t count;
	/** For each of those. */
	struct ht_hot_sites *sites;
	struct ht_buffer text;
	size_t used_bytes;
};

static void page_deinit(struct page *page)
{
	for (size_t i = 0; page->sites && i < page->count; i++)
		ht_vector_deinit(&page->sites[i]);
	free(page->sites);
	ht_functions_deinit(&page->functions);
	ht_buffer_deinit(&page->text);
}

static void put_built(struct page *page, struct ht_result *result)
{
	page->used_bytes += page->text.count;
	ht_put_buffer(result, &page->text);
	ht_buffer_clear(&page->text);
}

static double self_percent(const struct page *page, size_t index)
{
	return ht_recording_percent(page->query->recording,
				    page->functions.items[index].self.weight);
}

static double total_percent(const struct page *page, size_t index)
{
	uint64_t weight = page->functions.items[index].total.weight;

	return page->functions.has_totals ? ht_recording_percent(page->query->recording, weight) :
					    NAN;
}

static struct ht_error *find_hot(struct page *page)
{
	const struct ht_recording *recording = page->query->recording;
	size_t location_count = recording->stacks->locations.count;
	// Exactly 1 in 100 must not be lost to rounding.
	double least = page->query->min_percent * (1 - 1e-12);

	HT_TRY(ht_functions_sum(recording, &page->functions));
	while (page->count < HT_MIN(page->functions.count, page->query->top) &&
	       page->functions.items[page->count].self.weight &&
	       self_percent(page, page->count) >= least)
		page->count++;

	ht_cleanup_free struct ht_amount *amounts = ht_new_array(struct ht_amount, location_count);
	page->sites = ht_new_array(struct ht_hot_sites, page->count);
	if (!amounts || !page->sites)
		return &ht_out_of_memory;
	ht_vector_for_each(share, &recording->profile->shares) {
		if (share->stack != HT_STACK_EMPTY)
			ht_amount_add(&amounts[ht_stacks_get(recording->stacks, share->stack)
						       .locations[0]],
				      share->amount);
	}
	for (uint32_t i = 0; i < location_count; i++) {
		uint32_t function = page->functions.of_location[i];
		if (amounts[i].weight && function < page->count)
			HT_TRY(ht_vector_push(&page->sites[function],
					      (struct ht_hot_site){ i, amounts[i] }));
	}
	return NULL;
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
	const struct ht_recording *recording = page->query->recording;
	const char *command = page->query->command ? page->query->command : recording->command_line;
	struct ht_perf_event event = recording->event == HT_EVENT_NONE ?
					     (struct ht_perf_event){ 0 } :
					     recording->events.items[recording->event];
	double cpu_seconds = ht_recording_seconds(recording, ht_recording_whole(recording));
	int64_t samples = ht_recording_samples(recording);
	ht_cleanup_free struct ht_programs programs = { 0 };

	HT_TRY(ht_programs_find(recording, &programs));
	ht_put_integer_if(result, recording->lost_samples >= 0, recording->lost_samples);
	ht_put_integer_if(result, recording->lost_samples > 0, recording->lost_samples);
	ht_put_text(result, programs.count ?
				    recording->stacks->images.items[programs.items[0]].path :
				    NULL);
	ht_put_text(result, command);
	ht_text_add_short(&page->text, command ? command : "", LONGEST_COMMAND);
	// One of the two columns: we ran the command, or perf's own line is all there is.
	if (!page->query->command)
		ht_put_unknown(result);
	put_built(page, result);
	if (page->query->command)
		ht_put_unknown(result);
	ht_put_text(result, page->query->ending);
	ht_put_text(result, event.name);
	ht_put_integer_if(result, (int64_t)event.frequency_hz > 0, (int64_t)event.frequency_hz);
	add_rate(&page->text, recording, &event);
	put_built(page, result);

	ht_put_real(result, recording->duration_seconds);
	ht_put_real(result, cpu_seconds);
	if (!isnan(recording->duration_seconds))
		ht_buffer_printf(&page->text, "%.2f s", recording->duration_seconds);
	if (!isnan(cpu_seconds))
		ht_buffer_printf(&page->text, "%s%.2f s of CPU time",
				 page->text.count ? ", with " : "", cpu_seconds);
	put_built(page, result);

	ht_put_integer_if(result, samples >= 0, samples);
	if (samples >= 0)
		ht_buffer_printf(&page->text, "%s%s",
				 ht_recording_samples_are_rounded(recording) ? "about " : "",
				 ht_grouped(samples).text);
	put_built(page, result);
	HT_TRY(ht_top_add_remarks(&page->text, recording));
	put_built(page, result);
	return NULL;
}

static void put_overview(struct page *page, struct ht_result *table)
{
	const struct ht_recording *recording = page->query->recording;
	uint64_t left_weight = 0;
	int64_t left = 0;

	for (size_t i = 0; i < page->count; i++) {
		const struct ht_function *function = &page->functions.items[i];

		ht_put_real(table, self_percent(page, i));
		ht_put_integer_if(table, recording->has_counts, (int64_t)function->self.count);
		ht_put_real(table, total_percent(page, i));
		ht_hotspot_add_name(&page->text, function);
		put_built(page, table);
		ht_put_text(table, function->dso);
	}
	for (size_t i = page->count; i < page->functions.count; i++) {
		left_weight += page->functions.items[i].self.weight;
		left += page->functions.items[i].self.weight != 0;
	}
	if (left)
		ht_result_set_note(
			table, "%s %sfunction%s %s %.1f%%; %s.", ht_grouped(left).text,
			page->count ? "more " : "", ht_plural((uint64_t)left),
			left == 1 ? "holds" : "share", ht_recording_percent(recording, left_weight),
			page->count == page->query->top ? "--top 0 shows more" :
							  "a lower --min-percent shows more");
}

static void put_guide(struct page *page, struct ht_result *result)
{
	if (page->count && page->query->recording->has_chains)
		ht_buffer_printf(
			&page->text,
			"Under \"Callers\", a line gives the share of the whole run that came "
			"through that caller. An arrow, or an indented line, leads on to "
			"the caller's own caller. Branches under %g%% are left out.",
			page->query->min_caller_percent);
	put_built(page, result);
	if (page->count && page->query->code)
		ht_buffer_add_text(
			&page->text,
			"Under \"Hot code\", an instruction has its share of the function, "
			"its samples and its address, below its source line. A sample "
			"often lands just after the instruction that was slow.");
	put_built(page, result);
}

/** A third of the room is shared equally, and the rest by heat. What one leaves goes to the next.
 */
static size_t room_for(const struct page *page, size_t index)
{
	size_t max_bytes = page->query->max_bytes;
	double heat_left = 0;

	if (max_bytes == 0)
		return SIZE_MAX;
	for (size_t i = index; i < page->count; i++)
		heat_left += self_percent(page, i);
	double part =
		(1 / (double)(page->count - index) + 2 * self_percent(page, index) / heat_left) / 3;
	return (size_t)(part * (double)(max_bytes - HT_MIN(page->used_bytes, max_bytes)));
}

static struct ht_error *put_sections(struct page *page, struct ht_result *table)
{
	const struct ht_hotspots_query *query = page->query;
	struct ht_tree_limits limits = { .min_percent = query->min_caller_percent };
	ht_owned(ht_call_trees) *trees = NULL;

	HT_TRY(ht_call_trees_create(query->recording, &page->functions, limits, &trees));
	page->used_bytes += SUMMARY_BYTES + page->count * FRAME_BYTES;
	for (uint32_t i = 0; i < page->count; i++) {
		struct ht_hotspot hotspot = {
			.query = query,
			.trees = trees,
			.function = &page->functions.items[i],
			.index = i,
			.total_percent = total_percent(page, i),
			.sites = &page->sites[i],
			.table = table,
			.room_bytes = room_for(page, i),
		};
		HT_TRY(ht_hotspot_put_section(&hotspot));
		page->used_bytes += hotspot.used_bytes;
	}
	return NULL;
}

static struct ht_error *warn_of_gaps(const struct ht_hotspots_query *query)
{
	const struct ht_recording *recording = query->recording;

	if (!recording->has_chains)
		HT_TRY(ht_warn(recording->warnings, "no-call-chains",
			       "%s: has no call chains, so no callers are shown; %s",
			       recording->name,
			       recording->form == HT_FORM_PERF_DATA ?
				       "record with --call-graph dwarf" :
				       "give a perf.data file recorded with --call-graph"));
	if (query->code)
		return NULL;
	return ht_warn(recording->warnings, "no-disassembly",
		       "%s: this text does not lead to the code; give perf.data itself",
		       recording->name);
}

struct ht_error *ht_hotspots_report(const struct ht_hotspots_query *query, struct ht_result **ret)
{
	ht_scoped(page) page = { .query = query };
	ht_owned(ht_result) *result = NULL;

	HT_TRY(find_hot(&page));
	HT_TRY(warn_of_gaps(query));
	HT_TRY(ht_result_create(report_columns, &result));
	HT_TRY(put_summary(&page, result));
	put_overview(&page, ht_put_child(result));
	put_guide(&page, result);
	HT_TRY(put_sections(&page, ht_put_child(result)));
	HT_TRY(ht_result_check(result));
	*ret = ht_take(result);
	return NULL;
}
