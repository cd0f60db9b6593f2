#include <string.h>
#include <unistd.h>

#include "cli/arms.h"
#include "cli/recordings.h"
#include "heaptally/perf/read/run_file.h"

static struct ht_error *arms_from_operands(const struct ht_args *args, struct ht_arms *arms)
{
	ht_vector_for_each(operand, &args->operands) {
		size_t length = strcspn(*operand, "=");
		if (length == 0 || !(*operand)[length] || !(*operand)[length + 1])
			return ht_error_usage("expected ARM=INPUT, not '%s'", *operand);

		struct ht_arm arm = { .name = ht_arena_copy(&arms->arena, *operand, length),
				      .path = *operand + length + 1,
				      .usage = HT_USAGE_UNKNOWN };
		if (!arm.name)
			return &ht_out_of_memory;
		if (ht_arms_find(arms, NULL, arm.name))
			return ht_error_usage("two arms are named '%s'", arm.name);
		HT_TRY(ht_vector_push(arms, arm));
	}
	return NULL;
}

static struct ht_error *run(struct ht_context *context)
{
	const char *const *operands = context->args.operands.items;
	size_t count = context->args.operands.count;
	ht_scoped(ht_bucket_rules) rules = { 0 };
	ht_scoped(ht_arms) arms = { 0 };

	HT_TRY(ht_arms_load_rules(context, &rules));
	if (strchr(operands[0], '=') && access(operands[0], F_OK) != 0)
		HT_TRY(arms_from_operands(&context->args, &arms));
	else if (count <= 2)
		HT_TRY(ht_run_file_read_cell(operands[0], count == 2 ? operands[1] : NULL,
					     &context->warnings, &arms));
	else
		return ht_error_usage("give RUNS.jsonl CELL, or ARM=INPUT for each arm");
	return ht_arms_report(context, &arms, &rules);
}

const struct ht_command ht_command_perf_buckets = {
	.name = "perf buckets",
	.operands = "RUNS.jsonl [CELL] | ARM=INPUT...",
	.summary = "where each arm's CPU time goes, and how the arms differ",
	.description = "Sorts the samples of each arm (a build or set-up of one workload) into "
		       "buckets: alloc, memops (memcpy and its kin), kfault (page faults and "
		       "mapping calls), kother, libc (what a stripped libc hides), other, and your "
		       "own. Shares are weighted by each arm's CPU seconds. RUNS.jsonl is what "
		       "'perf run' writes; its profiles are perf/CELL-ARM.perf.data.txt beside it. "
		       "--top sets how many functions are listed for each bucket.",
	.examples = {
		{ "the arms that 'perf run' recorded", "perf buckets RUNS.jsonl small" },
		{ "recordings of your own", "perf buckets glibc=a.data mimalloc=b.data" },
		{ "with a bucket for your own code", "perf buckets RUNS.jsonl small --rules engine.ini" },
	},
	.groups = HT_OPTION_GROUPS(&ht_bucket_options, &ht_recording_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT,
	.run = run,
};
