/* Reads the text of perf report -D, and draws the heat map of its main program. */
#include "heaptally/perf/analyze/programs.h"
#include "heaptally/report/format.h"
#include "heaptally/view/perf/reports.h"
#include "perf/read/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct ht_error *draw(const struct ht_recording *recording, FILE *out)
{
	ht_cleanup_free struct ht_programs programs = { 0 };
	ht_owned(ht_result) *result = NULL;

	HT_TRY(ht_programs_find(recording, &programs));
	if (programs.count == 0)
		return NULL;
	const struct ht_heat_query query = {
		.recording = recording,
		.image = programs.items[0],
		.page_bytes = 4096,
		.huge_region_bytes = 8192,
	};
	ht_scoped(ht_heat) heat = { 0 };
	HT_TRY(ht_heat_init(&heat, &query));
	HT_TRY(ht_heat_report(&heat, (struct ht_heat_options){ .top = 2 }, &result));
	return ht_svg_heatmap(out, result);
}

static struct ht_error *read_and_draw(struct ht_span text, FILE *out)
{
	const struct ht_sample_filter filter = { 0 };
	ht_scoped(ht_warnings) warnings = { 0 };
	ht_owned(ht_source) *source = NULL;
	ht_owned(ht_recording) *recording = NULL;

	if (!ht_perf_dump_recognize(text))
		return NULL;
	HT_TRY(ht_source_open_memory("input", text, &source));
	HT_TRY(ht_recording_create("input", &filter, &warnings, &recording));
	recording->keeps_times = true;
	HT_TRY(ht_perf_dump_read(recording, source));
	HT_TRY(ht_recording_finish(recording));
	return draw(recording, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *out = fopen("/dev/null", "w");

	if (!out)
		abort();
	ht_error_destroy(read_and_draw((struct ht_span){ (const char *)data, size }, out));
	fclose(out);
	return 0;
}
