/* The file of known crashes: a format line, then a signature on each line. */
#include <inttypes.h>
#include <string.h>

#include "heaptally/analyze/crashes/groups.h"
#include "heaptally/base/ini.h"
#include "heaptally/base/sorted.h"

#define FORMAT "format = heaptally known-crashes"
enum { FORMAT_VERSION = 1 };

struct reader {
	struct ht_intern *known;
	bool has_format;
};

static struct ht_error *not_ours(const char *name)
{
	return ht_error_usage("%s is no file of known crashes: one starts with '" FORMAT
			      " %d', and --write-known writes it",
			      name, FORMAT_VERSION);
}

/** `format = heaptally known-crashes 1` */
static struct ht_error *read_format(struct ht_span line)
{
	uint64_t version = 0;

	if (!ht_span_take_words(&line, FORMAT " ") || !ht_span_take_decimal(&line, &version) ||
	    line.length > 0 || version == 0)
		return not_ours("this");
	if (version > FORMAT_VERSION)
		return ht_error_usage("this file has format %" PRIu64 ", and this heaptally reads "
				      "up to %d; use a newer heaptally, or write the file anew",
				      version, FORMAT_VERSION);
	return NULL;
}

/** `assert in ring_put < adc_store < adc_sample` */
static struct ht_error *take_line(void *context, struct ht_span line, uint64_t number)
{
	struct reader *reader = context;
	ht_scoped(ht_buffer) signature = { 0 };
	uint32_t id = 0;

	(void)number;
	if (!reader->has_format) {
		reader->has_format = true;
		return read_format(line);
	}
	if (ht_span_starts_with(line, "<<<<<<<"))
		return ht_error_usage("a merge conflict starts here; keep the lines of both sides");
	for (struct ht_span word; (word = ht_span_take_word(&line)).length > 0;)
		ht_buffer_printf(&signature, "%s%.*s", signature.count ? " " : "",
				 HT_SPAN_ARGS(word));
	HT_TRY(ht_buffer_check(&signature));
	return ht_intern_add(reader->known, ht_buffer_text(&signature), signature.count, &id);
}

struct ht_error *ht_known_crashes_read(struct ht_source *source, struct ht_intern *known)
{
	struct reader reader = { known };

	HT_TRY(ht_ini_read_lines(source, take_line, &reader));
	return reader.has_format ? NULL : not_ours(ht_source_name(source));
}

struct ht_error *ht_known_crashes_write(const struct ht_crash_groups *groups, FILE *out)
{
	ht_scoped_vector(const char *) lines = { 0 };

	ht_vector_for_each(group, groups)
		HT_TRY(ht_vector_push(&lines, group->signature));
	ht_vector_sort(&lines, ht_compare_texts);
	fprintf(out,
		"# Crashes that `heaptally crashes --known` accepts. Delete a line when its bug is "
		"fixed.\n" FORMAT " %d\n\n",
		FORMAT_VERSION);
	ht_vector_for_each(line, &lines)
		fprintf(out, "%s\n", *line);
	return NULL;
}
