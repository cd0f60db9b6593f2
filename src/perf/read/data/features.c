/* The facts about a recording that follow its data in a file, and lead it in a pipe. */
#include "heaptally/base/cursor.h"
#include "perf/read/data/reader.h"

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_AUXTRACE = 18,
	FEATURE_STAT = 19,
	FEATURE_DIR_FORMAT = 24,
};

enum { BUILD_ID_BYTES = 20, BUILD_ID_FIELD_BYTES = 24, MISC_BUILD_ID_SIZE = 1 << 15 };

struct ht_error *ht_perf_reader_identify(struct ht_perf_reader *reader, uint32_t image,
					 struct ht_span build_id)
{
	struct ht_image *known = &reader->recording->stacks->images.items[image];

	if (image == HT_IMAGE_NONE || build_id.length == 0)
		return NULL;
	if (known->build_id_bytes == 0) {
		known->build_id_bytes = (uint8_t)build_id.length;
		memcpy(known->build_id, build_id.text, build_id.length);
	}
	if (memcmp(known->build_id, build_id.text, build_id.length) == 0)
		return NULL;
	return ht_warn(reader->recording->warnings, "elf-mismatch",
		       "%s: holds two builds of %s; the names of the second are not to be trusted",
		       reader->recording->name, known->path);
}

struct ht_error *ht_feature_read_build_id(struct ht_perf_reader *reader,
					  const struct ht_record *record)
{
	struct ht_cursor fields = ht_cursor_over(record->body);
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool kernel = mode == PERF_RECORD_MISC_KERNEL;
	uint32_t image = 0;

	ht_cursor_u32(&fields);
	struct ht_span id = ht_cursor_array(&fields, BUILD_ID_FIELD_BYTES, 1);
	struct ht_span path = ht_cursor_text(&fields, fields.left);
	if (fields.failed || !id.text || (!kernel && mode != PERF_RECORD_MISC_USER))
		return NULL;
	id.length = record->misc & MISC_BUILD_ID_SIZE ?
			    HT_MIN((uint8_t)id.text[BUILD_ID_BYTES], BUILD_ID_BYTES) :
			    BUILD_ID_BYTES;
	// Where perf found a vmlinux, it lists the kernel under that path.
	if (kernel && ht_span_find(path, "vmlinux"))
		path = ht_span_of(HT_KERNEL_IMAGE);
	HT_TRY(ht_recording_add_image(reader->recording, path, kernel, &image));
	return ht_perf_reader_identify(reader, image, id);
}

static struct ht_error *read_build_ids(struct ht_perf_reader *reader, struct ht_cursor *fields)
{
	while (fields->left && !fields->failed) {
		struct ht_record record = { .type = ht_cursor_u32(fields) };
		record.misc = (uint16_t)ht_cursor_number(fields, sizeof(uint16_t));
		uint64_t size = (uint16_t)ht_cursor_number(fields, sizeof(uint16_t));
		record.body = ht_cursor_array(fields, size - sizeof(struct perf_event_header), 1);
		HT_TRY(ht_feature_read_build_id(reader, &record));
	}
	return NULL;
}

static struct ht_span take_string(struct ht_cursor *fields)
{
	uint32_t size = ht_cursor_u32(fields);

	return ht_cursor_text(fields, size);
}

static struct ht_error *keep(struct ht_perf_reader *reader, struct ht_span text, const char **ret)
{
	if (text.length == 0)
		return NULL;
	*ret = ht_intern_text(&reader->recording->stacks->strings, text.text, text.length);
	return *ret ? NULL : &ht_out_of_memory;
}

static struct ht_error *read_command_line(struct ht_perf_reader *reader, struct ht_cursor *fields)
{
	ht_scoped(ht_buffer) line = { 0 };

	for (uint32_t left = ht_cursor_u32(fields); left && !fields->failed; left--) {
		struct ht_span word = take_string(fields);
		ht_buffer_printf(&line, "%s%.*s", line.count ? " " : "", HT_SPAN_ARGS(word));
	}
	HT_TRY(ht_buffer_check(&line));
	return keep(reader, (struct ht_span){ line.items, line.count },
		    &reader->recording->command_line);
}

static struct ht_error *read_event_names(struct ht_perf_reader *reader, struct ht_cursor *fields)
{
	uint32_t count = ht_cursor_u32(fields);
	uint32_t setup_bytes = ht_cursor_u32(fields);

	for (uint32_t i = 0; i < count && !fields->failed; i++) {
		ht_cursor_array(fields, setup_bytes, 1);
		uint32_t id_count = ht_cursor_u32(fields);
		struct ht_span name = take_string(fields);
		struct ht_cursor ids =
			ht_cursor_over(ht_cursor_array(fields, id_count, sizeof(uint64_t)));
		struct ht_attr *attr = ht_attrs_by_id(&reader->attrs, ht_cursor_u64(&ids));
		if (!attr && i < reader->attrs.count)
			attr = &reader->attrs.items[i];
		if (attr && !fields->failed)
			HT_TRY(keep(reader, name, &attr->name));
	}
	return NULL;
}

bool ht_feature_is_read(uint64_t feature)
{
	return feature == FEATURE_BUILD_ID || feature == FEATURE_OSRELEASE ||
	       feature == FEATURE_ARCH || feature == FEATURE_CMDLINE ||
	       feature == FEATURE_EVENT_DESC;
}

struct ht_error *ht_feature_read(struct ht_perf_reader *reader, uint64_t feature,
				 struct ht_cursor *fields)
{
	struct ht_recording *recording = reader->recording;

	switch (feature) {
	case FEATURE_BUILD_ID:
		return read_build_ids(reader, fields);
	case FEATURE_OSRELEASE:
		return keep(reader, take_string(fields), &recording->kernel_release);
	case FEATURE_ARCH:
		return keep(reader, take_string(fields), &reader->machine);
	case FEATURE_CMDLINE:
		return read_command_line(reader, fields);
	case FEATURE_EVENT_DESC:
		return read_event_names(reader, fields);
	case FEATURE_AUXTRACE:
		reader->has_hardware_trace = true;
		return NULL;
	case FEATURE_STAT:
		return ht_error_input("%s: holds the counts of 'perf stat record', not samples",
				      recording->name);
	case FEATURE_DIR_FORMAT:
		return ht_error_input(
			"%s: is part of a 'perf record --threads' directory, which is "
			"not read; give the text of 'perf script' instead",
			recording->name);
	default:
		return NULL;
	}
}
