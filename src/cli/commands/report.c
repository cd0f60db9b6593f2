#include "cli/firmware.h"
#include "cli/gate.h"
#include "cli/logs.h"
#include "heaptally/analyze/heap/choose.h"
#include "heaptally/analyze/heap/heap.h"
#include "heaptally/analyze/heap/map.h"
#include "heaptally/view/dumps.h"
#include "heaptally/view/overview.h"

enum { SHOWN_ROWS = 10 };

/** All that one reading of the log feeds, and all that is made from it. */
struct survey {
	struct ht_firmware *firmware;
	struct ht_run *run;
	struct ht_check check;
	struct ht_choice choice;
	struct ht_frag frag;
	size_t top;

	struct ht_leak_findings findings;
	struct ht_result *usage;
	struct ht_heap_map map;
	struct ht_overview overview;
};

static void survey_deinit(struct survey *survey)
{
	ht_overview_deinit(&survey->overview);
	ht_heap_map_deinit(&survey->map);
	ht_result_destroy(survey->usage);
	ht_leak_findings_deinit(&survey->findings);
	ht_frag_deinit(&survey->frag);
	ht_choice_deinit(&survey->choice);
	ht_check_deinit(&survey->check);
	ht_run_destroy(survey->run);
	ht_firmware_destroy(survey->firmware);
}

/** Each may keep what it is offered: the check keeps whole dumps, so the choice gets the others. */
static struct ht_error *offer_to_all(void *context, const struct ht_run *run,
				     struct ht_snapshot *snapshot)
{
	struct survey *survey = context;
	bool whole = snapshot->dump.whole;
	ht_scoped(ht_snapshot) copy = { snapshot->dump };

	HT_TRY(ht_vector_reserve(&copy.blocks, snapshot->blocks.count));
	ht_vector_for_each(block, &snapshot->blocks)
		HT_TRY(ht_vector_push(&copy.blocks, *block));
	HT_TRY(ht_frag_offer(&survey->frag, run, &copy));
	HT_TRY(ht_check_offer(&survey->check, run, snapshot));
	return whole ? NULL : ht_choice_offer(&survey->choice, run, snapshot);
}

static struct ht_leak_options naming_of(const struct survey *survey)
{
	return (struct ht_leak_options){ &survey->firmware->wrappers, survey->firmware->mismatch };
}

/** Ends by handing the last whole dump on to the choice. */
static struct ht_error *add_check(struct ht_context *context, struct survey *survey)
{
	struct ht_leak_options naming = naming_of(survey);
	ht_scoped(ht_outcomes) outcomes = { 0 };

	HT_TRY(ht_check_run(&survey->check, survey->run, &naming, &context->warnings, &outcomes));
	HT_TRY(ht_outcomes_result(&outcomes, survey->run->stacks, survey->top,
				  &survey->overview.parts[HT_PART_CHECK]));
	if (survey->check.recent_count == 0)
		return NULL;
	return ht_choice_offer(&survey->choice, survey->run, &survey->check.recent[0]);
}

static struct ht_error *add_leaks(struct ht_context *context, struct survey *survey)
{
	struct ht_leak_options naming = naming_of(survey);

	HT_TRY(ht_leaks_judge(survey->check.leaks, survey->run, &naming, &survey->findings));
	HT_TRY(ht_leak_findings_warn(&survey->findings, &context->warnings));
	HT_TRY(ht_usage_chart(survey->check.leaks, &survey->findings, &survey->usage));
	return ht_leak_findings_result(&survey->findings, survey->top,
				       &survey->overview.parts[HT_PART_LEAKS]);
}

static struct ht_error *add_heap(struct ht_context *context, struct survey *survey)
{
	struct ht_heap_query query = {
		.run = survey->run,
		.snapshot = &survey->choice.snapshot,
		.wrappers = &survey->firmware->wrappers,
		.top = survey->top,
		.top_tasks = SIZE_MAX,
	};

	// A log with nothing but a free table still has its free space to show.
	if (!survey->choice.made && ht_frag_is_possible(&survey->frag, survey->run))
		return NULL;
	HT_TRY(ht_choice_finish(&survey->choice, survey->run, &context->warnings));
	return ht_heap_report(&query, &survey->overview.parts[HT_PART_HEAP]);
}

static struct ht_error *add_frag(struct ht_context *context, struct survey *survey)
{
	struct ht_frag_query query = { survey->run, &survey->firmware->wrappers, &context->warnings,
				       survey->top };
	struct ht_map_query blocks_alone = { query.run, query.wrappers, &survey->choice.snapshot };

	if (!ht_frag_is_possible(&survey->frag, survey->run))
		return ht_map_lay_out(&blocks_alone, &survey->map);
	HT_TRY(ht_frag_report(&survey->frag, &query, &survey->overview.parts[HT_PART_FRAG]));
	return ht_map_lay_out_frag(&survey->frag, &query, &survey->map);
}

static struct ht_error *run_report(struct ht_context *context)
{
	const struct ht_args *args = &context->args;
	ht_scoped(survey) survey = { .top = ht_context_top(context, SHOWN_ROWS) };
	struct ht_console_options reading = {
		HT_DETAIL_BLOCKS | HT_DETAIL_PROFILE | HT_DETAIL_TABLE_PIDS, offer_to_all, &survey
	};

	if (context->format->write == ht_write_csv)
		return ht_error_usage(
			"a report has too many tables for CSV; use 'heap', 'leaks' or 'check'");
	HT_TRY(ht_gate_prepare(args, NULL, &survey.check));
	HT_TRY(ht_firmware_open(context, &ht_option_elf, &survey.firmware));
	HT_TRY(ht_logs_read(context, args->operands.items, args->operands.count,
			    survey.firmware->stacks, &reading, &survey.run));
	HT_TRY(ht_firmware_check(survey.firmware, context));

	HT_TRY(add_check(context, &survey));
	HT_TRY(add_heap(context, &survey));
	if (survey.check.leaks)
		HT_TRY(add_leaks(context, &survey));
	HT_TRY(add_frag(context, &survey));
	HT_TRY(ht_dumps_analyze(survey.run, survey.top, &context->warnings,
				&survey.overview.parts[HT_PART_DUMPS]));
	HT_TRY(ht_overview_join(&survey.overview));

	struct ht_report report = {
		.result = survey.overview.whole,
		.profile = survey.choice.snapshot.profile,
		.map = &survey.map,
		.usage = survey.usage,
	};
	return ht_context_emit(context, report);
}

const struct ht_command ht_command_report = {
	.name = "report",
	.operands = "LOG...",
	.summary = "all about a log's heap, as one HTML page",
	.description = "Writes one page that opens offline: the verdict of 'check', heap use over the "
		       "dumps, the leak suspects, a flame graph, a map of the heap, and the tables of "
		       "'heap', 'frag' and 'dumps'. Whatever the verdict, it exits with 0.",
	.examples = {
		{ "a page to attach to a ticket or a CI run", "report console.log -e nuttx -o heap.html" },
		{ "with a verdict on a budget too", "report console.log -e nuttx --budget heap.ini -o heap.html" },
	},
	.groups = HT_OPTION_GROUPS(&ht_gate_options, &ht_firmware_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT,
	.default_format = "html",
	.run = run_report,
};
