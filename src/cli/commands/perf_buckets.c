#include <string.h>
#include <unistd.h>

#include "cli/arms.h"
#include "cli/recordings.h"
#include "heaptally/base/text.h"
#include "heaptally/perf/read/run_file.h"
#include "heaptally/perf/read/text.h"

static bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

static bool names_an_arm(const char *operand)
{
	return strchr(operand, '=') && !exists(operand);
}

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

/** Checks the cell that was asked for, or takes the only one. */
static struct ht_error *choose_cell(const char *file, const struct ht_arms *runs, const char **cell)
{
	ht_scoped(ht_intern) cells = { 0 };
	ht_scoped(ht_buffer) list = { 0 };
	uint32_t id = 0;

	if (runs->count == 0)
		return ht_error_input("%s: holds no runs", file);
	ht_vector_for_each(arm, runs) {
		size_t known = ht_intern_count(&cells);
		HT_TRY(ht_intern_add(&cells, arm->cell, strlen(arm->cell), &id));
		if (id == known)
			ht_buffer_printf(&list, "%s%s", id ? ", " : "", arm->cell);
	}
	if (!*cell && ht_intern_count(&cells) > 1)
		return ht_error_usage("name one of the cells of %s: %s", file,
				      ht_buffer_text(&list));
	if (!*cell)
		*cell = runs->items[0].cell;
	if (!ht_intern_find(&cells, *cell, strlen(*cell), &id))
		return ht_error_input("%s: has no cell '%s', only %s", file, *cell,
				      ht_buffer_text(&list));
	return NULL;
}

/** Text comes before perf.data, which needs the recorded programs, unless the run names a file. */
static struct ht_error *find_profile(struct ht_context *context, const char *file,
				     struct ht_arena *arena, struct ht_arm *arm)
{
	static const char *const endings[] = { ".txt", ".txt.gz", ".txt.zst", "" };
	int folder = (int)(ht_path_tail(file, 1) - file);
	const char *first_tried = NULL;

	for (size_t i = arm->path ? 0 : 1; i <= HT_COUNT_OF(endings); i++) {
		const char *path =
			i ? ht_arena_printf(arena, "%.*s" HT_PROFILE_PLACE "%s", folder, file,
					    arm->cell, arm->name, endings[i - 1]) :
			    ht_arena_printf(arena, "%.*s%s", *arm->path == '/' ? 0 : folder, file,
					    arm->path);
		if (!path)
			return &ht_out_of_memory;
		if (exists(path)) {
			arm->path = path;
			return NULL;
		}
		first_tried = first_tried ? first_tried : path;
	}
	arm->path = NULL;
	return ht_warn(&context->warnings, "missing-profile",
		       "the arm %s is left out: there is no %s", arm->name, first_tried);
}

static struct ht_error *warn_if_misspelt(struct ht_context *context, const char *file,
					 const struct ht_arm *arm, const char *cell)
{
	if (!ht_span_equals_any_case(ht_span_trim(ht_span_of(arm->cell)), cell))
		return NULL;
	return ht_warn(&context->warnings, "similar-cell",
		       "%s: the arm %s is left out: its cell is '%s', not '%s'", file, arm->name,
		       arm->cell, cell);
}

static struct ht_error *arms_from_file(struct ht_context *context, struct ht_arms *arms)
{
	const struct ht_args *args = &context->args;
	const char *file = args->operands.items[0];
	const char *cell = args->operands.count > 1 ? args->operands.items[1] : NULL;
	ht_scoped(ht_buffer) text = { 0 };
	size_t kept = 0;

	if (args->operands.count > 2)
		return ht_error_usage("give RUNS.jsonl CELL, or ARM=INPUT for each arm");
	HT_TRY(ht_run_file_load(file, &text));
	struct ht_span all = { text.items, text.count };
	if (ht_span_starts_with(all, "PERFILE2") || ht_perf_report_recognize(all) ||
	    ht_perf_script_recognize(all))
		return ht_error_usage("%s is a profile; give it a name, as in base=%s", file, file);
	HT_TRY(ht_run_file_parse(file, all, arms));
	HT_TRY(choose_cell(file, arms, &cell));
	ht_vector_for_each(arm, arms) {
		if (strcmp(arm->cell, cell) != 0) {
			HT_TRY(warn_if_misspelt(context, file, arm, cell));
			continue;
		}
		HT_TRY(find_profile(context, file, &arms->arena, arm));
		if (arm->path)
			arms->items[kept++] = *arm;
	}
	arms->count = kept;
	if (kept == 0)
		return ht_error_input("%s: no arm has a profile beside it, as " HT_PROFILE_PLACE
				      ".txt",
				      file, cell, "ARM");
	return NULL;
}

static struct ht_error *run(struct ht_context *context)
{
	ht_scoped(ht_bucket_rules) rules = { 0 };
	ht_scoped(ht_arms) arms = { 0 };

	HT_TRY(ht_arms_load_rules(context, &rules));
	HT_TRY(names_an_arm(context->args.operands.items[0]) ?
		       arms_from_operands(&context->args, &arms) :
		       arms_from_file(context, &arms));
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
