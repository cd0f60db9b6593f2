/* The crash readers, and what is made of a crash without an ELF: its cause, words and signature. */
#include "heaptally/console/console.h"
#include "heaptally/crash/explain.h"
#include "heaptally/rtos/table.h"
#include "heaptally/view/crashes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct ht_error *report(struct ht_run *run, struct ht_warnings *warnings)
{
	struct ht_explainer_options options = { ht_rtos_table, run->stacks, warnings };
	ht_owned(ht_explainer) *explainer = NULL;
	ht_scoped(ht_crash_groups) groups = { 0 };
	ht_owned(ht_result) *result = NULL;

	if (run->crashes.count != ht_run_count_events(run, HT_EVENT_CRASH))
		abort();
	HT_TRY(ht_explainer_create(&options, &explainer));
	ht_vector_for_each(crash, &run->crashes)
		HT_TRY(ht_crash_explain(explainer, crash, NULL));
	HT_TRY(ht_crashes_group(&run->crashes, run->stacks, &(struct ht_intern){ 0 }, &groups));
	struct ht_crashes_query query = { &run->crashes, &groups, run->stacks, .top = SIZE_MAX };
	return ht_crashes_report(&query, &result);
}

static struct ht_error *read_log(struct ht_span log)
{
	ht_owned(ht_stacks) *stacks = NULL;
	ht_owned(ht_run) *run = NULL;
	ht_scoped(ht_warnings) warnings = { 0 };
	ht_owned(ht_console) *console = NULL;

	HT_TRY(ht_stacks_create(&stacks));
	HT_TRY(ht_run_create(stacks, ht_rtos_table, &run));
	HT_TRY(ht_console_create(run, &warnings, &(struct ht_console_options){ 0 }, &console));
	HT_TRY(ht_console_feed(console, log));
	HT_TRY(ht_console_finish(console));
	return report(run, &warnings);
}

static struct ht_error *read_known(struct ht_span text)
{
	ht_owned(ht_source) *source = NULL;
	ht_scoped(ht_intern) known = { 0 };

	HT_TRY(ht_source_open_memory("known", text, &source));
	return ht_known_crashes_read(source, &known);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ht_span bytes = { (const char *)data, size };

	ht_error_destroy(read_log(bytes));
	ht_error_destroy(read_known(bytes));
	return 0;
}
