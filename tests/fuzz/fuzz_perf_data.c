/* Reads perf.data, unwinding by frame pointers alone so that no file it names is opened. */
#include "heaptally/perf/read/data.h"
#include "heaptally/unwind/unwind.h"
#include "heaptally/view/perf/reports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct ht_error *unwind(void *context, uint32_t location, struct ht_thread_state *state,
			       enum ht_unwind_outcome *ret)
{
	(void)context;
	(void)location;
	*ret = ht_unwind_step(NULL, state);
	return NULL;
}

static struct ht_error *report(struct ht_span bytes)
{
	const struct ht_sample_filter filter = { 0 };
	const struct ht_perf_data_options options = { .unwind = unwind };
	const struct ht_top_options top = { .rows = SIZE_MAX, .callers = true, .callees = true };
	ht_scoped(ht_warnings) warnings = { 0 };
	ht_owned(ht_source) *source = NULL;
	ht_owned(ht_recording) *recording = NULL;
	ht_owned(ht_result) *result = NULL;

	HT_TRY(ht_source_open_memory("input", bytes, &source));
	HT_TRY(ht_recording_create("input", &filter, &warnings, &recording));
	HT_TRY(ht_perf_data_read(recording, source, &options));
	HT_TRY(ht_recording_finish(recording));
	return ht_top_report(recording, &top, &result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	ht_error_destroy(report((struct ht_span){ (const char *)data, size }));
	return 0;
}
