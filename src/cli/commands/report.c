#include "cli/explainer.h"
#include "cli/gate.h"
#include "cli/logs.h"
#include "heaptally/analyze/heap/choose.h"
#include "heaptally/view/holders.h"
#include "heaptally/view/slices.h"

enum { SHOWN_ROWS = 10 };

/** All that one reading of the log feeds, and all that is made from it. */
struct page {
	struct ht_input input;
	struct ht_check check;
	struct ht_choice choice;
	struct ht_frag frag;
	struct ht_holders holders;
	size_t top;

	struct ht_outcomes outcomes;
	struct ht_result *usage;
	struct ht_heap_map map;
	struct ht_overview overview;
	struct ht_slices slices;
};

static void page_deinit(struct page *page)
{
	ht_slices_deinit(&page->slices);
	ht_overview_deinit(&page->overview);
	ht_heap_map_deinit(&page->map);
	ht_result_destroy(page->usage);
	ht_outcomes_deinit(&page->outcomes);
	ht_holders_deinit(&page->holders);
	ht_frag_deinit(&page->frag);
	ht_choice_deinit(&page->choice);
	ht_check_deinit(&page->check);
	ht_input_deinit(&page->input);
}

/** Each may keep what it is offered: the check keeps whole dumps, so the choice gets the others. */
static struct ht_error *offer_to_all(void *context, const struct ht_run *run,
				     struct ht_snapshot *snapshot)
{
	struct page *page = context;
	bool whole = snapshot->dump.whole;
	ht_scoped(ht_snapshot) copy = { snapshot->dump };

	HT_TRY(ht_blocks_copy(&snapshot->blocks, &copy.blocks));
	HT_TRY(ht_blocks_copy(&snapshot->free_blocks, &copy.free_blocks));
	HT_TRY(ht_frag_offer(&page->frag, run, &copy));
	HT_TRY(ht_holders_offer(&page->holders, run, snapshot));
	HT_TRY(ht_check_offer(&page->check, run, snapshot));
	return whole ? NULL : ht_choice_offer(&page->choice, run, snapshot);
}

/** Ends by handing the last whole dump on to the choice. */
static struct ht_error *add_check(struct ht_context *context, struct page *page)
{
	struct ht_leak_options naming = { &page->input.firmware->wrappers,
					  page->input.firmware->mismatch };

	HT_TRY(ht_check_run(&page->check, page->input.run, &naming, &context->warnings,
			    &page->outcomes));
	HT_TRY(ht_outcomes_result(&page->outcomes, page->top,
				  &page->overview.parts[HT_PART_CHECK]));
	if (page->check.recent_count == 0)
		return NULL;
	return ht_choice_offer(&page->choice, page->input.run, &page->check.recent[0]);
}

static struct ht_error *add_leaks(struct ht_context *context, struct page *page)
{
	const struct ht_leak_findings *findings = &page->outcomes.findings;

	HT_TRY(ht_leak_findings_warn(findings, &context->warnings));
	HT_TRY(ht_usage_chart(page->check.leaks, findings, &page->usage));
	if (context->format->draws)
		HT_TRY(ht_slice_leaks(findings, page->top, "leaks", &page->slices));
	return ht_leak_findings_result(findings, page->top, &page->overview.parts[HT_PART_LEAKS]);
}

static struct ht_error *add_heap(struct ht_context *context, struct page *page)
{
	struct ht_heap_query query = {
		.run = page->input.run,
		.snapshot = &page->choice.snapshot,
		.wrappers = &page->input.firmware->wrappers,
		.top = page->top,
		.top_tasks = SIZE_MAX,
	};

	// A log with nothing but a free table still has its free space to show.
	if (!page->choice.made && ht_frag_is_possible(&page->frag, page->input.run))
		return NULL;
	HT_TRY(ht_choice_finish(&page->choice, page->input.run, &context->warnings));
	// Where the allocator records nothing of a block, only its type tells it from the others.
	if (query.snapshot->graph && !query.snapshot->dump.has_owners &&
	    !query.snapshot->dump.blocks_with_backtrace)
		query.by = HT_BY_TYPE;
	if (context->format->draws)
		HT_TRY(ht_slice_heap(&query, "heap", &page->slices));
	return ht_heap_report(&query, &page->overview.parts[HT_PART_HEAP]);
}

static struct ht_error *add_holders(const struct ht_context *context, struct page *page)
{
	struct ht_holders_query query = { page->input.run, &page->holders, NULL, page->top,
					  context->format->draws };

	if (!page->holders.graph)
		return NULL;
	HT_TRY(ht_holders_finish(&page->holders, page->input.run->stacks,
				 &page->input.firmware->wrappers));
	return ht_holders_report(&query, &page->overview.parts[HT_PART_HOLDERS]);
}

static struct ht_error *add_frag(struct ht_context *context, struct page *page)
{
	const struct ht_wrappers *wrappers = &page->input.firmware->wrappers;
	struct ht_stacks *stacks = page->input.run->stacks;
	struct ht_frag *frag = &page->frag;

	if (!ht_frag_is_possible(frag, page->input.run))
		return ht_map_lay_out(&page->choice.snapshot, NULL, stacks, wrappers, &page->map);
	HT_TRY(ht_frag_finish(frag, page->input.run, &context->warnings));
	HT_TRY(ht_frag_report(frag, wrappers, page->top, &page->overview.parts[HT_PART_FRAG]));
	return ht_map_lay_out(frag->used, frag->free, stacks, wrappers, &page->map);
}

static struct ht_error *run_report(struct ht_context *context)
{
	ht_scoped(page) page = { .top = ht_context_top(context, SHOWN_ROWS) };
	struct ht_console_options reading = { HT_DETAIL_BLOCKS | HT_DETAIL_REPAIRS |
						      HT_DETAIL_PROFILE | HT_DETAIL_TABLE_PIDS |
						      HT_DETAIL_GRAPH,
					      offer_to_all, &page, .crash_suffices = true,
					      .totals_suffice = true };

	if (context->format->write == ht_write_csv)
		return ht_error_usage(
			"a report has too many tables for CSV; use 'heap', 'leaks' or 'check'");
	HT_TRY(ht_gate_prepare(&context->args, NULL, &page.check));
	HT_TRY(ht_input_read(context, &reading, &page.input));
	HT_TRY(ht_firmware_check(page.input.firmware, context));
	HT_TRY(ht_run_explain_crashes(page.input.run, page.input.firmware, context));

	HT_TRY(add_check(context, &page));
	// A log with a crash may have no dump.
	if (page.input.run->dumps.count) {
		HT_TRY(add_heap(context, &page));
		if (page.check.leaks)
			HT_TRY(add_leaks(context, &page));
		HT_TRY(add_holders(context, &page));
		HT_TRY(add_frag(context, &page));
	} else if (ht_run_has_only_totals(page.input.run)) {
		if (page.check.leaks)
			HT_TRY(add_leaks(context, &page));
		if (ht_frag_is_possible(&page.frag, page.input.run))
			HT_TRY(add_frag(context, &page));
	}
	HT_TRY(ht_dumps_warn_of_damage(page.input.run, &context->warnings));
	HT_TRY(ht_dumps_report(page.input.run, page.top, &page.overview.parts[HT_PART_DUMPS]));
	HT_TRY(ht_overview_join(&page.overview));

	struct ht_report report = {
		.result = page.overview.whole,
		.profile = page.choice.snapshot.profile,
		.map = page.input.run->dumps.count ? &page.map : NULL,
		.usage = page.usage,
		.slices = &page.slices,
	};
	return ht_context_emit(context, report);
}

const struct ht_command ht_command_report = {
	.name = "report",
	.operands = "INPUT...",
	.summary = "all about the heap, as one HTML page",
	.description = "Writes one page that opens offline: the verdict of 'check', heap use over the "
		       "dumps, the leak suspects, a flame graph, a map of the heap, and the tables of "
		       "'heap', 'frag' and 'dumps'. Whatever the verdict, it exits with 0.",
	.examples = {
		{ "a page to attach to a ticket or a CI run", "report console.log -e nuttx -o heap.html" },
		{ "with a verdict on a budget too", "report console.log -e nuttx --budget heap.ini -o heap.html" },
	},
	.options = HT_OPTIONS(&ht_option_figure),
	.groups = HT_OPTION_GROUPS(&ht_gate_options, &ht_firmware_options, &ht_memory_options),
	.min_operands = 1,
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT,
	.default_format = "html",
	.run = run_report,
};
