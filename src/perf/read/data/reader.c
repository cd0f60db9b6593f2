/* Finds the parts of a perf.data file or pipe, reads them, and warns of what is missing. */
#include "perf/read/data/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "heaptally/base/cursor.h"
#include "heaptally/base/number.h"

enum {
	PIPE_HEADER_BYTES = 16,
	FEATURE_BITS = 256,
	READ_STEP_BYTES = 256 * 1024,
	/** No sound list of events, ids or features comes near it. */
	MOST_SECTION_BYTES = 64 << 20,
};

struct section {
	uint64_t offset;
	uint64_t size;
};

struct file_header {
	char magic[HT_PERF_DATA_MAGIC_BYTES];
	uint64_t size;
	uint64_t attr_bytes;
	struct section attrs;
	struct section data;
	struct section unused;
	uint64_t features[FEATURE_BITS / 64];
};

struct file {
	const char *name;
	int descriptor;
	uint64_t size;
	/** Stands in for a source that cannot seek. */
	FILE *copy;
};

static void file_deinit(struct file *file)
{
	if (file->copy)
		fclose(file->copy);
}

static struct ht_error *open_nameless(const char *name, FILE **ret)
{
	const char *folder = getenv("TMPDIR");
	ht_scoped(ht_buffer) path = { 0 };

	folder = folder && *folder ? folder : P_tmpdir;
	ht_buffer_printf(&path, "%s/heaptally-XXXXXX", folder);
	HT_TRY(ht_buffer_check(&path));
	int descriptor = mkostemp(path.items, O_CLOEXEC);
	if (descriptor < 0)
		return ht_error_from_errno(errno, "cannot copy %s to %s", name, folder);
	unlink(path.items);
	*ret = fdopen(descriptor, "w+");
	if (!*ret)
		close(descriptor);
	return *ret ? NULL : &ht_out_of_memory;
}

/** The names and build ids come after the samples that need them, so the file form must seek. */
static struct ht_error *copy_source(struct file *file, struct ht_source *source)
{
	ht_cleanup_free char *room = malloc(READ_STEP_BYTES);
	size_t size = 0;

	if (!room)
		return &ht_out_of_memory;
	HT_TRY(open_nameless(file->name, &file->copy));
	do {
		HT_TRY(ht_source_read(source, room, READ_STEP_BYTES, &size));
		if (fwrite(room, 1, size, file->copy) != size || fflush(file->copy) != 0)
			return ht_error_from_errno(errno, "cannot copy %s to a temporary file",
						   file->name);
	} while (size);
	file->descriptor = fileno(file->copy);
	return NULL;
}

static struct ht_error *file_open(struct file *file, struct ht_source *source)
{
	struct stat status;

	file->descriptor = ht_source_plain_file(source);
	if (file->descriptor < 0)
		HT_TRY(copy_source(file, source));
	if (fstat(file->descriptor, &status) != 0)
		return ht_error_from_errno(errno, "cannot read %s", file->name);
	file->size = (uint64_t)status.st_size;
	return NULL;
}

static bool holds(const struct file *file, struct section section)
{
	return section.offset <= file->size && section.size <= file->size - section.offset;
}

static struct ht_error *read_at(const struct file *file, uint64_t offset, char *room, size_t size)
{
	ssize_t got = pread(file->descriptor, room, size, (off_t)offset);

	if (got < 0)
		return ht_error_from_errno(errno, "cannot read %s", file->name);
	return (size_t)got < size ? ht_error_input("%s: shrank while it was read", file->name) :
				    NULL;
}

/** Leaves @p ret's text NULL if the file does not hold the section. */
static struct ht_error *fetch(const struct file *file, struct section section,
			      struct ht_buffer *room, struct ht_span *ret)
{
	*ret = (struct ht_span){ 0 };
	if (!holds(file, section) || section.size > MOST_SECTION_BYTES)
		return NULL;
	HT_TRY(ht_vector_reserve(room, (size_t)section.size + 1));
	*ret = (struct ht_span){ room->items, (size_t)section.size };
	return read_at(file, section.offset, room->items, ret->length);
}

static struct section take_section(struct ht_cursor *fields)
{
	struct section section = { .offset = ht_cursor_u64(fields) };

	section.size = ht_cursor_u64(fields);
	return section;
}

static struct ht_error *read_attrs(struct ht_perf_reader *reader, const struct file *file,
				   const struct file_header *header)
{
	ht_scoped(ht_buffer) room = { 0 };
	ht_scoped(ht_buffer) id_room = { 0 };
	struct ht_span all = { 0 };
	uint64_t id_bytes = 0;

	HT_TRY(fetch(file, header->attrs, &room, &all));
	struct ht_cursor fields = ht_cursor_over(all);
	if (header->attr_bytes < PERF_ATTR_SIZE_VER0 + sizeof(struct section) ||
	    header->attr_bytes > fields.left)
		return ht_error_input(
			"%s: its list of events is damaged or cut short, so no sample "
			"can be read",
			file->name);
	while (fields.left >= header->attr_bytes) {
		struct ht_span setup =
			ht_cursor_array(&fields, header->attr_bytes - sizeof(struct section), 1);
		struct section place = take_section(&fields);
		struct ht_span ids = { 0 };
		if (id_bytes <= file->size)
			HT_TRY(fetch(file, place, &id_room, &ids));
		id_bytes += ids.length;
		HT_TRY(ht_attrs_add(&reader->attrs, setup, ids));
	}
	return NULL;
}

/** After the data comes the place of each feature that the header has a bit for. */
static struct ht_error *read_features(struct ht_perf_reader *reader, const struct file *file,
				      const struct file_header *header, bool *ret_intact)
{
	ht_scoped(ht_buffer) room = { 0 };
	struct section entry = { header->data.offset + header->data.size, sizeof(entry) };
	bool written = header->data.size && holds(file, header->data);

	*ret_intact = true;
	for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
		struct ht_span listed = { 0 };
		struct ht_span section = { 0 };
		if (!(header->features[feature / 64] >> feature % 64 & 1))
			continue;
		if (written)
			HT_TRY(fetch(file, entry, &room, &listed));
		struct ht_cursor place = ht_cursor_over(listed);
		entry.offset += entry.size;
		if (listed.text && ht_feature_is_read(feature))
			HT_TRY(fetch(file, take_section(&place), &room, &section));
		struct ht_cursor fields = ht_cursor_over(section);
		HT_TRY(ht_feature_read(reader, feature, &fields));
		*ret_intact &= !fields.failed && (section.text || !ht_feature_is_read(feature));
	}
	return NULL;
}

static void show_progress(const struct ht_perf_reader *reader, double fraction)
{
	const struct ht_perf_data_options *options = reader->options;

	if (options->progress)
		options->progress(options->progress_context, reader->recording->name, fraction);
}

static struct ht_error *read_data(struct ht_perf_reader *reader, const struct file *file,
				  uint64_t start, uint64_t end)
{
	reader->stream.offset = start;
	for (uint64_t offset = start; offset < end; offset += READ_STEP_BYTES) {
		size_t size = (size_t)HT_MIN(end - offset, READ_STEP_BYTES);
		char *room = ht_framer_room(&reader->stream.outer, size);
		if (!room)
			return &ht_out_of_memory;
		HT_TRY(read_at(file, offset, room, size));
		HT_TRY(ht_record_stream_feed(&reader->stream, size));
		show_progress(reader, (double)offset / (double)end);
	}
	return ht_record_stream_end(&reader->stream);
}

static struct ht_error *read_file(struct ht_perf_reader *reader, struct ht_source *source,
				  const struct file_header *header, const char **ret)
{
	ht_scoped(file) file = { .name = reader->recording->name };
	bool features_intact = false;

	HT_TRY(file_open(&file, source));
	HT_TRY(read_attrs(reader, &file, header));
	HT_TRY(read_features(reader, &file, header, &features_intact));

	bool whole = header->data.size && holds(&file, header->data);
	HT_TRY(read_data(reader, &file, header->data.offset,
			 whole ? header->data.offset + header->data.size : file.size));
	if (header->data.size == 0)
		*ret = "was not finished, as when perf is killed, and so has no build ids";
	else if (!whole)
		*ret = "is cut short, and has lost its last samples and its build ids";
	else if (!features_intact)
		*ret = "has lost its end, with the build ids and the events' names";
	else if (reader->stream.torn)
		*ret = "ends within a record";
	return NULL;
}

static struct ht_error *read_pipe(struct ht_perf_reader *reader, struct ht_source *source,
				  const char **ret)
{
	size_t size = 0;

	reader->stream.outer.skip_bytes = PIPE_HEADER_BYTES;
	do {
		char *room = ht_framer_room(&reader->stream.outer, READ_STEP_BYTES);
		if (!room)
			return &ht_out_of_memory;
		HT_TRY(ht_source_read(source, room, READ_STEP_BYTES, &size));
		HT_TRY(ht_record_stream_feed(&reader->stream, size));
		show_progress(reader, ht_source_progress(source));
	} while (size);
	HT_TRY(ht_record_stream_end(&reader->stream));
	if (reader->stream.torn)
		*ret = "is cut short, and has lost its last samples";
	return NULL;
}

bool ht_perf_data_recognize(struct ht_span start)
{
	return ht_span_starts_with(start, "PERFILE2") || ht_span_starts_with(start, "2ELIFREP") ||
	       ht_span_starts_with(start, "PERFFILE");
}

/** Feeds all of the source to the reader. @p ret is what is missing, as a clause, or NULL. */
static struct ht_error *read_source(struct ht_perf_reader *reader, struct ht_source *source,
				    const char **ret)
{
	const uint64_t native_magic = 0x32454c4946524550;
	const char *name = reader->recording->name;
	struct file_header header = { 0 };
	struct ht_span start = { 0 };

	*ret = NULL;
	HT_TRY(ht_source_peek(source, sizeof(header), &start));
	if (!ht_perf_data_recognize(start))
		return ht_error_input("%s: is not perf.data", name);
	memcpy(&header, start.text, HT_MIN(start.length, sizeof(header)));
	if (memcmp(header.magic, &native_magic, sizeof(native_magic)) != 0)
		return ht_error_input("%s: is perf.data of %s, which is not read; give the text of "
				      "'perf script' instead",
				      name,
				      ht_span_starts_with(start, "PERFFILE") ?
					      "version 1" :
					      "the other byte order");
	if (header.size == PIPE_HEADER_BYTES)
		return read_pipe(reader, source, ret);
	if (start.length < sizeof(header))
		return ht_error_input("%s: is cut short within its header", name);
	return read_file(reader, source, &header, ret);
}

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
	HT_TRY(read_source(&reader, source, &shortfall));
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
