#include "heaptally/view/perf/top.h"

#include <math.h>

#include "heaptally/base/buffer.h"
#include "heaptally/base/number.h"
#include "heaptally/base/text.h"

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

/** All the threads of one name. */
struct thread {
	const char *name;
	struct ht_amount amount;
};

struct threads {
	HT_VECTOR_OF(struct thread);
};

static int compare_threads(const void *left, const void *right)
{
	const struct thread *a = left;
	const struct thread *b = right;
	int order = HT_COMPARE(b->amount.weight, a->amount.weight);

	return order ? order : ht_text_compare(a->name, b->name);
}

static struct ht_error *sum_threads(const struct ht_profile *profile, struct threads *ret)
{
	ht_scoped(ht_intern) ids = { 0 };

	ht_vector_for_each(share, &profile->shares) {
		const char *name = profile->labels.items[share->label].name;
		uint32_t id = 0;
		HT_TRY(ht_intern_add(&ids, &name, sizeof(name), &id));
		if (id >= ret->count)
			HT_TRY(ht_vector_push(ret, (struct thread){ .name = name }));
		ht_amount_add(&ret->items[id].amount, share->amount);
	}
	ht_vector_sort(ret, compare_threads);
	return NULL;
}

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

static void describe_threads(struct ht_buffer *text, const struct ht_recording *recording,
			     const struct threads *threads)
{
	enum { MOST_NAMED = 5 };

	if (threads->count == 1 && !threads->items[0].name)
		return;
	for (size_t i = 0; i < HT_MIN(threads->count, MOST_NAMED); i++) {
		const struct thread *thread = &threads->items[i];
		double percent = ht_recording_percent(recording, thread->amount.weight);
		ht_buffer_printf(text, "%s%s %s%.1f%%",
				 i ? ", " : "Threads: ", thread->name ? thread->name : "(unnamed)",
				 percent < 0.05 ? "<" : "", fmax(percent, 0.1));
	}
	if (threads->count > MOST_NAMED)
		ht_buffer_printf(text, " and %zu more", threads->count - MOST_NAMED);
	ht_buffer_add_text(text, ".");
}

/** The weight of the samples that reach user code and then show no caller of it. */
static uint64_t weight_without_callers(const struct ht_recording *recording)
{
	const struct ht_stacks *stacks = recording->stacks;
	uint64_t weight = 0;

	ht_vector_for_each(share, &recording->profile->shares) {
		struct ht_stack stack = ht_stacks_get(stacks, share->stack);
		size_t user_frames = 0;
		for (size_t i = 0; i < stack.depth && user_frames < 2; i++) {
			uint32_t image = stacks->locations.items[stack.locations[i]].image;
			user_frames += !stacks->images.items[image].kernel;
		}
		weight += user_frames == 1 ? share->amount.weight : 0;
	}
	return weight;
}

static void describe_limits(struct ht_buffer *text, const struct ht_recording *recording)
{
	const double worth_saying_percent = 5;
	double kept = (double)ht_recording_whole(recording);
	double orphans =
		recording->has_chains ?
			ht_recording_percent(recording, weight_without_callers(recording)) :
			0;

	if (recording->filtered_out.weight)
		ht_buffer_printf(text, "%sShares are of the %.1f%% that the filter keeps.",
				 text->count ? " " : "",
				 ht_percent(kept, kept + (double)recording->filtered_out.weight));
	if (orphans >= worth_saying_percent)
		ht_buffer_printf(
			text,
			"%sTotals are too low: %.0f%% of the samples have no callers, as in "
			"code without frame pointers or unwind tables.",
			text->count ? " " : "", orphans);
}

struct ht_error *ht_top_add_remarks(struct ht_buffer *text, const struct ht_recording *recording)
{
	ht_cleanup_free struct threads threads = { 0 };

	HT_TRY(sum_threads(recording->profile, &threads));
	describe_threads(text, recording, &threads);
	describe_limits(text, recording);
	return ht_buffer_check(text);
}

static struct ht_error *put_summary(struct ht_result *result, const struct ht_recording *recording)
{
	ht_cleanup_free struct threads threads = { 0 };
	ht_scoped(ht_buffer) title = { 0 };
	ht_scoped(ht_buffer) remarks = { 0 };
	int64_t samples = ht_recording_samples(recording);
	uint64_t frequency_hz = recording->event == HT_EVENT_NONE ?
					0 :
					recording->events.items[recording->event].frequency_hz;

	HT_TRY(sum_threads(recording->profile, &threads));
	describe_size(&title, recording);
	HT_TRY(ht_buffer_check(&title));
	HT_TRY(ht_top_add_remarks(&remarks, recording));

	ht_put_text(result, ht_buffer_text(&title));
	ht_put_text(result, remarks.count ? ht_buffer_text(&remarks) : NULL);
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
				    const struct ht_call_trees *trees, uint32_t function,
				    enum ht_tree_direction direction)
{
	if (wanted)
		return ht_put_call_tree(table, trees, function, direction);
	ht_put_unknown(table);
	return NULL;
}

struct rank {
	uint64_t weight;
	uint32_t function;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct rank *a = left;
	const struct rank *b = right;
	int order = HT_COMPARE(b->weight, a->weight);

	return order ? order : HT_COMPARE(a->function, b->function);
}

static struct ht_error *put_functions(struct ht_result *table, const struct ht_recording *recording,
				      const struct ht_functions *functions,
				      const struct ht_top_options *options)
{
	ht_owned(ht_call_trees) *trees = NULL;
	ht_scoped_vector(struct rank) ranks = { 0 };
	uint64_t hidden_weight = 0;

	if (options->callers || options->callees)
		HT_TRY(ht_call_trees_create(recording, functions, options->limits, &trees));
	for (uint32_t i = 0; i < functions->count; i++) {
		const struct ht_function *function = &functions->items[i];
		struct rank rank = { (options->by_total ? function->total : function->self).weight,
				     i };
		HT_TRY(ht_vector_push(&ranks, rank));
	}
	ht_vector_sort(&ranks, compare_ranks);

	for (size_t i = 0; i < ranks.count; i++) {
		uint32_t index = ranks.items[i].function;
		if (i >= options->rows) {
			hidden_weight += functions->items[index].self.weight;
			continue;
		}
		put_function(table, recording, functions->has_totals, &functions->items[index]);
		HT_TRY(put_tree_if(table, options->callers, trees, index, HT_TREE_CALLERS));
		HT_TRY(put_tree_if(table, options->callees, trees, index, HT_TREE_CALLEES));
	}
	if (ranks.count > options->rows) {
		size_t hidden = ranks.count - options->rows;
		ht_result_set_note(table,
				   "%s more function%s, with %.1f%% of self time; --top 0 "
				   "shows all",
				   ht_grouped((int64_t)hidden).text, ht_plural(hidden),
				   ht_recording_percent(recording, hidden_weight));
	}
	return NULL;
}

struct ht_error *ht_top_report(const struct ht_recording *recording,
			       const struct ht_top_options *options, struct ht_result **ret)
{
	ht_scoped(ht_functions) functions = { 0 };
	ht_owned(ht_result) *result = NULL;

	HT_TRY(ht_functions_sum(recording, &functions));
	if (((options->callers || options->callees) && !recording->has_chains) ||
	    (options->by_total && !functions.has_totals))
		HT_TRY(ht_warn(recording->warnings, "no-call-chains", "%s: has no call chains; %s",
			       recording->name,
			       recording->form == HT_FORM_REPORT ?
				       "give perf.data itself, or the text of 'perf script'" :
				       "record with 'perf record -g'"));
	HT_TRY(ht_result_create(report_columns, &result));
	HT_TRY(put_summary(result, recording));
	HT_TRY(put_functions(ht_put_child(result), recording, &functions, options));
	HT_TRY(ht_result_check(result));
	*ret = ht_take(result);
	return NULL;
}
