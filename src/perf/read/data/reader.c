/* Sets the reader up, and says at the end what the recording falls short of. */
#include "perf/read/data/reader.h"
#include "heaptally/base/number.h"

static void ht_perf_reader_deinit(struct ht_perf_reader *reader)
{
	ht_attrs_deinit(&reader->attrs);
	ht_record_stream_deinit(&reader->stream);
	ht_record_order_deinit(&reader->order);
	ht_processes_destroy(reader->processes);
	ht_intern_deinit(&reader->counter_ids);
	ht_vector_deinit(&reader->counter_values);
}

static struct ht_error *warn_of_callers(const struct ht_perf_reader *reader)
{
	const double worth_saying_percent = 1;
	const struct ht_recording *recording = reader->recording;
	double cut_percent = ht_percent((double)reader->stacks_cut_short, (double)reader->samples);

	if (reader->unread_callers)
		HT_TRY(ht_warn(recording->warnings, "unread-feature",
			       "%s: %s are not read, so totals lack the callers in user space",
			       recording->name, reader->unread_callers));
	if (cut_percent >= worth_saying_percent)
		HT_TRY(ht_warn(recording->warnings, "short-stacks",
			       "%s: %.0f%% of the stacks are deeper than perf's copy of them, so "
			       "their outer callers are missing; record with '--call-graph "
			       "dwarf,65528'",
			       recording->name, cut_percent));
	return NULL;
}

static struct ht_error *warn_of_trace(const struct ht_perf_reader *reader)
{
	static const char trace[] = "its hardware trace (AUXTRACE: Intel PT, CoreSight or Arm SPE) "
				    "is not read; 'perf inject --itrace' turns it into samples";
	const struct ht_recording *recording = reader->recording;

	if (!reader->has_hardware_trace)
		return NULL;
	if (reader->samples == 0)
		return ht_error_input("%s: %s", recording->name, trace);
	return ht_warn(recording->warnings, "unread-feature", "%s: %s", recording->name, trace);
}

static struct ht_error *warn_of_gaps(const struct ht_perf_reader *reader, const char *shortfall)
{
	const struct ht_recording *recording = reader->recording;

	if (reader->samples == 0 && recording->event != HT_EVENT_NONE &&
	    (shortfall || reader->stream.damage_count))
		return ht_error_input("%s: %s; no sample is left", recording->name,
				      shortfall ?: "is damaged");
	if (shortfall)
		HT_TRY(ht_warn(recording->warnings, "truncated-recording", "%s: %s",
			       recording->name, shortfall));
	HT_TRY(ht_record_stream_warn(&reader->stream, recording->warnings));
	if (reader->throttles)
		HT_TRY(ht_warn(recording->warnings, "throttled",
			       "%s: the kernel paused the sampling %s time%s, so seconds are too "
			       "low; record with a lower -F",
			       recording->name, ht_grouped((int64_t)reader->throttles).text,
			       ht_plural(reader->throttles)));
	return NULL;
}

struct ht_error *ht_perf_data_read(struct ht_recording *recording, struct ht_source *source,
				   const struct ht_perf_data_options *options)
{
	ht_scoped(ht_perf_reader) reader = {
		.recording = recording,
		.options = options,
		.stream = { .name = recording->name,
			    .handle = ht_perf_reader_accept,
			    .context = &reader },
		.order = { .handle = ht_perf_reader_replay, .context = &reader },
	};
	const char *shortfall = NULL;

	recording->form = HT_FORM_PERF_DATA;
	HT_TRY(ht_processes_create(recording, &reader.processes));
	HT_TRY(ht_layout_read(&reader, source, &shortfall));
	HT_TRY(ht_record_order_flush(&reader.order));
	HT_TRY(ht_attrs_announce(&reader.attrs, recording));

	recording->lost_samples = (int64_t)HT_MAX(reader.lost_records, reader.lost_samples);
	// perf writes some of its counts of losses last.
	if (shortfall && recording->lost_samples == 0)
		recording->lost_samples = -1;
	HT_TRY(warn_of_trace(&reader));
	HT_TRY(warn_of_gaps(&reader, shortfall));
	return warn_of_callers(&reader);
}
