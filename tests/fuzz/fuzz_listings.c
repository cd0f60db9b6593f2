/* The smaller listings, the totals and --figure, up to the reports that are made of them. */
#include "heaptally/console/console.h"
#include "heaptally/rtos/table.h"
#include "heaptally/view/reports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct ht_error *report(const struct ht_run *run, struct ht_warnings *warnings)
{
	ht_scoped(ht_leak_findings) findings = { .run = run };
	ht_scoped(ht_frag) frag = { 0 };
	ht_owned(ht_result) *leaks = NULL;
	ht_owned(ht_result) *free_space = NULL;

	if (ht_run_has_only_totals(run)) {
		HT_TRY(ht_totals_judge(run, &findings.totals));
		HT_TRY(ht_leak_findings_result(&findings, SIZE_MAX, &leaks));
	}
	HT_TRY(ht_frag_finish(&frag, run, warnings));
	return ht_frag_report(&frag, NULL, SIZE_MAX, &free_space);
}

static struct ht_error *read_log(struct ht_span log, const regex_t *figure)
{
	struct ht_console_options options = { HT_DETAIL_BLOCKS, .figure = figure };
	ht_scoped(ht_warnings) warnings = { 0 };
	ht_owned(ht_stacks) *stacks = NULL;
	ht_owned(ht_run) *run = NULL;
	ht_owned(ht_console) *console = NULL;

	HT_TRY(ht_stacks_create(&stacks));
	HT_TRY(ht_run_create(stacks, ht_rtos_table, &run));
	HT_TRY(ht_console_create(run, &warnings, &options, &console));
	HT_TRY(ht_console_feed(console, log));
	HT_TRY(ht_console_finish(console));
	return report(run, &warnings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static regex_t figure;
	static bool compiled;

	if (!compiled && regcomp(&figure, "left:|ram ([^/]*)/([^ ]*)", REG_EXTENDED) != 0)
		abort();
	compiled = true;
	ht_error_destroy(read_log((struct ht_span){ (const char *)data, size }, &figure));
	return 0;
}
