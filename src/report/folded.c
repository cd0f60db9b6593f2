/*
 * Folded stacks, as flame graph tools read them: functions from the outermost in, then bytes or
 * samples. A diff has two numbers, old and new, as difffolded.pl prints them.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "heaptally/report/cells.h"
#include "heaptally/report/format.h"

struct line {
	const char *stack;
	uint64_t values[2];
};

struct lines {
	HT_VECTOR_OF(struct line);
	struct ht_intern stacks;
	const struct ht_alignment *alignment;
};

static void lines_deinit(struct lines *lines)
{
	ht_vector_deinit(lines);
	ht_intern_deinit(&lines->stacks);
}

static void fold(struct ht_buffer *text, const struct ht_stacks *stacks, uint32_t id,
		 const struct ht_alignment *alignment)
{
	struct ht_stack stack = ht_stacks_get(stacks, id);

	ht_buffer_add_text(text, stack.depth ? "" : HT_NO_BACKTRACE);
	for (size_t i = stack.depth; i-- > 0;) {
		const struct ht_location *location = &stacks->locations.items[stack.locations[i]];
		for (size_t frame = location->frame_count; frame-- > 0;) {
			ht_buffer_add_text(text, text->count ? ";" : "");
			size_t start = text->count;
			struct ht_frame_walk walk = { location, &location->frames[frame] };
			ht_frame_add_aligned_name(text, &walk, alignment);
			// Rust's array types hold the separator.
			for (; start < text->count; start++) {
				if (text->items[start] == ';')
					text->items[start] = ':';
			}
		}
	}
}

/** Report text may tell no numbers of samples, and zeros would draw no graph. */
static bool needs_weights(const struct ht_profile *profile)
{
	return profile && (profile->unit == HT_UNIT_BYTES || profile->total.count == 0);
}

static struct ht_error *add_profile(struct lines *lines, const struct ht_profile *profile,
				    size_t column, bool weights)
{
	ht_scoped(ht_buffer) text = { 0 };

	ht_vector_for_each(share, &profile->shares) {
		uint32_t id = 0;
		ht_buffer_clear(&text);
		fold(&text, profile->stacks, share->stack, lines->alignment);
		HT_TRY(ht_buffer_check(&text));
		HT_TRY(ht_intern_add(&lines->stacks, text.items, text.count, &id));
		if (id >= lines->count)
			HT_TRY(ht_vector_push(lines,
					      (struct line){ ht_intern_key(&lines->stacks, id) }));
		lines->items[id].values[column] +=
			weights ? share->amount.weight : share->amount.count;
	}
	return NULL;
}

static double seconds_per_value(const struct ht_profile *profile, double weight_seconds,
				bool weights)
{
	return weights ? weight_seconds :
			 weight_seconds * (double)profile->total.weight /
				 (double)profile->total.count;
}

/** Two recordings may have been sampled at different rates: this makes an old value a new one. */
static double old_scale(const struct ht_report *report, bool weights)
{
	const struct ht_alignment *alignment = report->alignment;

	if (!alignment)
		return 1;
	double scale =
		seconds_per_value(report->old_profile, alignment->old_weight_seconds, weights) /
		seconds_per_value(report->profile, alignment->weight_seconds, weights);
	return isfinite(scale) ? scale : 1;
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(((const struct line *)a)->stack, ((const struct line *)b)->stack);
}

struct ht_error *ht_write_folded(FILE *out, const struct ht_report *report)
{
	ht_scoped(lines) lines = { .alignment = report->alignment };
	bool weights = needs_weights(report->profile) || needs_weights(report->old_profile);

	if (report->old_profile)
		HT_TRY(add_profile(&lines, report->old_profile, 0, weights));
	HT_TRY(add_profile(&lines, report->profile, 1, weights));
	ht_vector_sort(&lines, compare_lines);
	long double scale = old_scale(report, weights);
	ht_vector_for_each(line, &lines) {
		fputs(line->stack, out);
		if (report->old_profile)
			fprintf(out, " %.0Lf", scale * (long double)line->values[0]);
		fprintf(out, " %" PRIu64 "\n", line->values[1]);
	}
	return NULL;
}
