#include "heaptally/view/perf/reports.h"

#include <math.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "view/cut.h"
#include "view/perf/parts.h"

static const struct ht_column function_columns[] = {
	{ "name", NULL, HT_TYPE_TEXT },
	{ "dso", NULL, HT_TYPE_TEXT },
	{ "self_percent", "Self", HT_TYPE_PERCENT, HT_COLUMN_BAR },
	{ "self_seconds", "Seconds", HT_TYPE_SECONDS, HT_COLUMN_OPTIONAL },
	{ "self_samples", "Samples", HT_TYPE_COUNT, HT_COLUMN_OPTIONAL },
	{ "total_percent", "Total", HT_TYPE_PERCENT, HT_COLUMN_OPTIONAL },
	{ "total_seconds", NULL, HT_TYPE_SECONDS },
	{ "total_samples", NULL, HT_TYPE_COUNT },
	{ NULL, "Object", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ NULL, "Function", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "callers", "Called by", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, ht_call_tree_columns },
	{ "callees", "Calls", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, ht_call_tree_columns },
	{ 0 },
};

static const struct ht_column thread_columns[] = {
	{ "name", NULL, HT_TYPE_TEXT },
	{ "samples", NULL, HT_TYPE_COUNT },
	{ "percent", NULL, HT_TYPE_PERCENT },
	{ "seconds", NULL, HT_TYPE_SECONDS },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_OPTIONAL },
	{ "event", NULL, HT_TYPE_TEXT },
	{ "samples", NULL, HT_TYPE_COUNT },
	{ "samples_rounded", NULL, HT_TYPE_BOOL },
	{ "lost", NULL, HT_TYPE_COUNT },
	{ "cpu_seconds", NULL, HT_TYPE_SECONDS },
	{ "duration_seconds", NULL, HT_TYPE_SECONDS },
	{ "frequency_hz", NULL, HT_TYPE_COUNT },
	{ "command", NULL, HT_TYPE_TEXT },
	{ "threads", NULL, HT_TYPE_TABLE, 0, thread_columns },
	{ "functions", "", HT_TYPE_TABLE, HT_COLUMN_CSV, function_columns },
	{ 0 },
};

static void describe_size(struct ht_buffer *text, const struct ht_recording *recording)
{
	const char *event = ht_recording_event_name(recording);
	int64_t samples = ht_recording_samples(recording);
	double seconds = ht_recording_seconds(recording, ht_recording_whole(recording));

	if (samples < 0)
		ht_buffer_add_text(text, "Samples");
	else
		ht_buffer_printf(text, "%s%s sample%s",
				 ht_recording_samples_are_rounded(recording) ? "About " : "",
				 ht_grouped(samples).text, ht_plural((uint64_t)samples));
	if (event)
		ht_buffer_printf(text, " of %s", event);
	if (!isnan(seconds))
		ht_buffer_printf(text, ": %.3f s of CPU time", seconds);
	if (!isnan(recording->duration_seconds))
		ht_buffer_printf(text, " in %.3f s", recording->duration_seconds);
}

static struct ht_error *put_summary(struct ht_result *result, const struct ht_recording *recording)
{
	ht_cleanup_free struct ht_threads threads = { 0 };
	ht_scoped(ht_buffer) title = { 0 };
	ht_scoped(ht_buffer) remarks = { 0 };
	int64_t samples = ht_recording_samples(recording);
	uint64_t frequency_hz = recording->event == HT_EVENT_NONE ?
					0 :
					recording->events.items[recording->event].frequency_hz;

	HT_TRY(ht_threads_sum(recording->profile, &threads));
	describe_size(&title, recording);
	ht_perf_add_remarks(&remarks, recording, &threads);

	ht_put_buffer(result, &title);
	ht_put_buffer(result, &remarks);
	ht_put_text(result, ht_recording_event_name(recording));
	ht_put_integer_if(result, samples >= 0, samples);
	ht_put_bool(result, ht_recording_samples_are_rounded(recording));
	ht_put_integer_if(result, recording->lost_samples >= 0, recording->lost_samples);
	ht_put_real(result, ht_recording_seconds(recording, ht_recording_whole(recording)));
	ht_put_real(result, recording->duration_seconds);
	ht_put_integer_if(result, frequency_hz && frequency_hz <= INT64_MAX, (int64_t)frequency_hz);
	ht_put_text(result, recording->command_line);

	struct ht_result *table = ht_put_child(result);
	ht_vector_for_each(thread, &threads) {
		ht_put_text(table, thread->name);
		ht_put_integer_if(table, recording->has_counts, (int64_t)thread->amount.count);
		ht_put_real(table, ht_recording_percent(recording, thread->amount.weight));
		ht_put_real(table, ht_recording_seconds(recording, thread->amount.weight));
	}
	return NULL;
}

static void put_function(struct ht_result *table, const struct ht_recording *recording,
			 bool has_totals, const struct ht_function *function)
{
	ht_put_text(table, function->name);
	ht_put_text(table, function->dso);
	ht_put_real(table, ht_recording_percent(recording, function->self.weight));
	ht_put_real(table, ht_recording_seconds(recording, function->self.weight));
	ht_put_integer_if(table, recording->has_counts, (int64_t)function->self.count);
	ht_put_real(table,
		    has_totals ? ht_recording_percent(recording, function->total.weight) : NAN);
	ht_put_real(table,
		    has_totals ? ht_recording_seconds(recording, function->total.weight) : NAN);
	ht_put_integer_if(table, recording->has_counts && recording->has_chains,
			  (int64_t)function->total.count);
	bool kernel = ht_text_compare(function->dso, HT_KERNEL_IMAGE) == 0;
	ht_put_text(table, kernel ? "[kernel]" : function->dso);
	ht_put_text(table, function->name ? function->name : "(unnamed)");
}

static struct ht_error *put_tree_if(struct ht_result *table, bool wanted,
				    const struct ht_recording *recording,
				    const struct ht_call_trees *trees, uint32_t function,
				    enum ht_tree_direction direction)
{
	ht_cleanup_free struct ht_call_tree tree = { 0 };

	if (wanted && trees)
		HT_TRY(ht_call_tree_grow(trees, function, direction, &tree));
	ht_put_call_tree(table, recording, wanted && trees ? &tree : NULL);
	return NULL;
}

static int compare_totals(const void *left, const void *right)
{
	const struct ht_function *a = *(const struct ht_function *const *)left;
	const struct ht_function *b = *(const struct ht_function *const *)right;

	return HT_COMPARE(b->total.weight, a->total.weight) ?: HT_COMPARE(a, b);
}

static struct ht_error *put_functions(struct ht_result *table, const struct ht_recording *recording,
				      const struct ht_functions *functions,
				      const struct ht_top_options *options)
{
	ht_owned(ht_call_trees) *trees = NULL;
	ht_scoped_vector(const struct ht_function *) rows = { 0 };
	struct ht_cut cut = { .top = options->rows };

	if ((options->callers || options->callees) && recording->has_chains)
		HT_TRY(ht_call_trees_create(recording->profile, functions, options->limits,
					    &trees));
	ht_vector_for_each(function, functions)
		HT_TRY(ht_vector_push(&rows, function));
	if (options->by_total)
		ht_vector_sort(&rows, compare_totals);

	ht_vector_for_each(row, &rows) {
		uint32_t index = (uint32_t)(*row - functions->items);
		if (!ht_cut_shows(&cut, (*row)->self.weight))
			continue;
		put_function(table, recording, functions->has_totals, *row);
		HT_TRY(put_tree_if(table, options->callers, recording, trees, index,
				   HT_TREE_CALLERS));
		HT_TRY(put_tree_if(table, options->callees, recording, trees, index,
				   HT_TREE_CALLEES));
	}
	ht_cut_note(&cut, table, NULL, "%s more function%s, with %.1f%% of self time",
		    ht_grouped((int64_t)cut.hidden.count).text, ht_plural(cut.hidden.count),
		    ht_recording_percent(recording, cut.hidden.weight));
	return NULL;
}

struct ht_error *ht_top_report(const struct ht_recording *recording,
			       const struct ht_top_options *options, struct ht_result **ret)
{
	ht_scoped(ht_functions) functions = { 0 };

	HT_TRY(ht_functions_rank(recording, &functions));
	if (((options->callers || options->callees) && !recording->has_chains) ||
	    (options->by_total && !functions.has_totals))
		HT_TRY(ht_warn(recording->warnings, "no-call-chains", "%s: has no call chains; %s",
			       recording->name,
			       recording->form == HT_FORM_REPORT ?
				       "give perf.data itself, or the text of 'perf script'" :
				       "record with 'perf record -g'"));
	HT_TRY(ht_result_create(report_columns, ret));
	HT_TRY(put_summary(*ret, recording));
	HT_TRY(put_functions(ht_put_child(*ret), recording, &functions, options));
	return ht_result_check(*ret);
}
