#include "cli/arms.h"

#include <string.h>

#include "cli/recordings.h"
#include "heaptally/view/perf/reports.h"

enum { FUNCTIONS_SHOWN = 3 };

static const struct ht_option option_rules = {
	.name = "rules",
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE",
	.help = "your own buckets, tried before the built-in ones; may repeat",
	.repeats = true,
};

static const struct ht_option option_baseline = {
	.name = "baseline",
	.type = HT_OPTION_TEXT,
	.value_name = "ARM",
	.help = "the arm that the others are compared with; by default the first",
};

const struct ht_option_group ht_bucket_options = {
	"Buckets",
	HT_OPTIONS(&option_rules, &option_baseline),
};

struct ht_error *ht_arms_load_rules(const struct ht_context *context, struct ht_bucket_rules *rules)
{
	HT_TRY(ht_bucket_rules_init(rules));
	for (const struct ht_argument *use = NULL;
	     (use = ht_args_next(&context->args, &option_rules, use));) {
		ht_owned(ht_source) *source = NULL;
		HT_TRY(ht_source_open_text(use->text, &source));
		HT_TRY(ht_bucket_rules_read(rules, source));
	}
	return NULL;
}

struct ht_error *ht_arms_baseline(const struct ht_context *context, const struct ht_arms *arms,
				  size_t *ret)
{
	const char *name = ht_args_text(&context->args, &option_baseline, NULL);
	ht_scoped(ht_buffer) known = { 0 };

	for (*ret = 0; *ret < arms->count; ++*ret) {
		if (!name || strcmp(name, arms->items[*ret].name) == 0)
			return NULL;
		ht_buffer_printf(&known, "%s%s", *ret ? ", " : "", arms->items[*ret].name);
	}
	return ht_error_usage("--baseline names no arm; they are %s", ht_buffer_text(&known));
}

struct opened {
	HT_VECTOR(struct ht_perf_input *) inputs;
	HT_VECTOR(struct ht_bucket_split) splits;
};

static void opened_deinit(struct opened *opened)
{
	ht_vector_for_each(split, &opened->splits)
		ht_bucket_split_deinit(split);
	ht_vector_for_each(input, &opened->inputs)
		ht_perf_input_destroy(*input);
	ht_vector_deinit(&opened->splits);
	ht_vector_deinit(&opened->inputs);
}

struct ht_error *ht_arms_report(struct ht_context *context, const struct ht_arms *arms,
				struct ht_bucket_rules *rules)
{
	ht_scoped(opened) opened = { 0 };
	ht_owned(ht_result) *result = NULL;
	size_t baseline = 0;

	HT_TRY(ht_arms_baseline(context, arms, &baseline));
	for (size_t i = 0; i < arms->count; i++) {
		HT_TRY(ht_vector_push(&opened.inputs, NULL));
		HT_TRY(ht_vector_push(&opened.splits, (struct ht_bucket_split){ 0 }));
		HT_TRY(ht_perf_input_open(context, arms->items[i].path, NULL, HT_NEED_SOURCE,
					  &opened.inputs.items[i]));
		HT_TRY(ht_bucket_split_init(&opened.splits.items[i], &arms->items[i],
					    opened.inputs.items[i]->recording, rules));
	}
	HT_TRY(ht_bucket_rules_warn_of_unused(rules, &context->warnings));

	struct ht_bucket_comparison comparison = {
		.rules = rules,
		.splits = opened.splits.items,
		.count = opened.splits.count,
		.baseline = &opened.splits.items[baseline],
	};
	ht_vector_for_each(split, &opened.splits)
		HT_TRY(ht_warn_unless_alike(comparison.baseline->recording, split->recording));

	size_t top = ht_context_top(context, FUNCTIONS_SHOWN);
	bool top_given = ht_args_has(&context->args, &ht_option_top);
	HT_TRY(ht_buckets_report(&comparison, top, top_given ? top : FUNCTIONS_SHOWN, &result));
	return ht_context_emit(context, (struct ht_report){ .result = result });
}
