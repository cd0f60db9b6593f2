/* Reads the text of perf script and perf report, and compares it with itself. */
#include "heaptally/view/perf/reports.h"
#include "perf/read/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct ht_error *compare(struct ht_span text)
{
	const struct ht_sample_filter filter = { 0 };
	const struct ht_name_merger merger = { .strips_suffixes = true };
	ht_scoped(ht_warnings) warnings = { 0 };
	ht_owned(ht_source) *source = NULL;
	ht_owned(ht_recording) *recording = NULL;
	ht_owned(ht_result) *result = NULL;

	HT_TRY(ht_source_open_memory("input", text, &source));
	HT_TRY(ht_recording_create("input", &filter, &warnings, &recording));
	if (ht_perf_report_recognize(text))
		HT_TRY(ht_perf_report_read(recording, source));
	else if (ht_perf_script_recognize(text))
		HT_TRY(ht_perf_script_read(recording, source));
	HT_TRY(ht_recording_finish(recording));

	ht_scoped(ht_perf_diff) diff = {
		{ { recording, NAN }, { recording, NAN } },
		&merger,
		recording->has_chains,
	};
	HT_TRY(ht_perf_diff_compare(&diff));
	return ht_perf_diff_report(&diff, SIZE_MAX, &result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	ht_error_destroy(compare((struct ht_span){ (const char *)data, size }));
	return 0;
}
