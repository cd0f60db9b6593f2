#include "view/perf/parts.h"

#include "heaptally/base/number.h"

const struct ht_column ht_call_tree_columns[] = {
	{ "percent", "Share", HT_TYPE_PERCENT },
	{ "seconds", NULL, HT_TYPE_SECONDS },
	{ "samples", NULL, HT_TYPE_COUNT },
	{ "name", NULL, HT_TYPE_TEXT },
	{ "dso", NULL, HT_TYPE_TEXT },
	{ "inlined", NULL, HT_TYPE_BOOL },
	{ NULL, "Function", HT_TYPE_TEXT },
	{ "children", "", HT_TYPE_TABLE, HT_COLUMN_TREE, ht_call_tree_columns },
	{ 0 },
};

const char *ht_change_mark(enum ht_change_kind kind)
{
	return kind == HT_CHANGE_NOISE ? "~" : kind == HT_CHANGE_DOUBTFUL ? "?" : NULL;
}

void ht_put_significance(struct ht_result *result, enum ht_change_kind kind)
{
	if (kind == HT_CHANGE_REAL || kind == HT_CHANGE_NOISE)
		ht_put_bool(result, kind == HT_CHANGE_REAL);
	else
		ht_put_unknown(result);
}

void ht_change_add_legend(struct ht_buffer *text, const bool shown[HT_CHANGE_KIND_COUNT])
{
	static const char *const meanings[HT_CHANGE_KIND_COUNT] = {
		[HT_CHANGE_NOISE] = "is too small to tell from sampling noise",
		[HT_CHANGE_DOUBTFUL] = "may come from rows or call chains that a profile lacks",
	};

	for (enum ht_change_kind kind = 0; kind < HT_CHANGE_KIND_COUNT; kind++) {
		if (shown[kind] && meanings[kind])
			ht_buffer_printf(text, "%s%s marks a change that %s.",
					 text->count ? "\n" : "", ht_change_mark(kind),
					 meanings[kind]);
	}
}

void ht_put_function_label(struct ht_result *result, const char *name, const char *dso)
{
	if (name)
		ht_put_text(result, name);
	else
		ht_put_textf(result, "(unnamed%s%s)", dso ? " in " : "", dso ? dso : "");
}

void ht_put_call_tree(struct ht_result *result, const struct ht_recording *recording,
		      const struct ht_call_tree *tree)
{
	struct ht_result *tables[HT_TREE_MOST_LEVELS + 1];

	if (!tree) {
		ht_put_unknown(result);
		return;
	}
	tables[0] = ht_put_child(result);
	ht_vector_for_each(node, tree) {
		struct ht_result *table = tables[node->depth];

		ht_put_real(table, ht_recording_percent(recording, node->amount.weight));
		ht_put_real(table, ht_recording_seconds(recording, node->amount.weight));
		ht_put_integer_if(table, recording->has_counts, (int64_t)node->amount.count);
		ht_put_text(table, node->name);
		ht_put_text(table, node->dso);
		ht_put_bool(table, node->inlined);
		if (node->name && node->inlined)
			ht_put_textf(table, "%s (inlined)", node->name);
		else
			ht_put_function_label(table, node->name, node->dso);
		tables[node->depth + 1] = ht_put_child(table);
	}
}

static void describe_threads(struct ht_buffer *text, const struct ht_recording *recording,
			     const struct ht_threads *threads)
{
	enum { MOST_NAMED = 5 };

	if (threads->count == 1 && !threads->items[0].name)
		return;
	for (size_t i = 0; i < HT_MIN(threads->count, MOST_NAMED); i++) {
		const struct ht_thread_sum *thread = &threads->items[i];
		double percent = ht_recording_percent(recording, thread->amount.weight);
		ht_buffer_printf(text, "%s%s %s%.1f%%",
				 i ? ", " : "Threads: ", thread->name ? thread->name : "(unnamed)",
				 percent < 0.05 ? "<" : "", fmax(percent, 0.1));
	}
	if (threads->count > MOST_NAMED)
		ht_buffer_printf(text, " and %zu more", threads->count - MOST_NAMED);
	ht_buffer_add_text(text, ".");
}

void ht_perf_add_remarks(struct ht_buffer *text, const struct ht_recording *recording,
			 const struct ht_threads *threads)
{
	const double worth_saying_percent = 5;
	double kept = (double)ht_recording_whole(recording);
	double orphans =
		recording->has_chains ?
			ht_recording_percent(recording, ht_weight_without_callers(recording)) :
			0;

	describe_threads(text, recording, threads);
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
