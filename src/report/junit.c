#include "heaptally/report/format.h"

#include <string.h>

#include "heaptally/base/intern.h"
#include "heaptally/report/cells.h"

static const char *text_at(const struct ht_result *checks, size_t row, const char *key)
{
	return ht_result_find(checks, row, key)->text;
}

/** The element that tells a case's status; NULL for a pass. */
static const char *element_of(const struct ht_result *checks, size_t row)
{
	const char *status = text_at(checks, row, "status");

	if (strcmp(status, "pass") == 0)
		return NULL;
	if (strcmp(status, "suppressed") == 0)
		return "skipped";
	return strcmp(status, "fail") == 0 ? "failure" : "error";
}

static size_t count_elements(const struct ht_result *checks, const char *wanted)
{
	size_t count = 0;

	for (size_t row = 0; row < ht_result_row_count(checks); row++) {
		const char *element = element_of(checks, row);
		count += element && strcmp(element, wanted) == 0;
	}
	return count;
}

/** Leaves the tag open. */
static void write_counts(FILE *out, const char *element, const struct ht_result *checks)
{
	fprintf(out, "<%s name=\"heaptally\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"",
		element, ht_result_row_count(checks), count_elements(checks, "failure"),
		count_elements(checks, "error"));
}

static struct ht_error *write_frames(FILE *out, const struct ht_cell *cell)
{
	ht_scoped(ht_buffer) text = { 0 };

	ht_frames_for_each(walk, cell->frames.stacks, cell->frames.stack) {
		if (walk.index < cell->frames.first_shown)
			continue;
		ht_buffer_clear(&text);
		ht_frame_add_name(&text, &walk);
		ht_buffer_add_text(&text, walk.frame->file ? " at " : "");
		ht_frame_add_place(&text, walk.frame, 2);
		fputs("\n  ", out);
		ht_xml_text(out, ht_buffer_text(&text));
	}
	return ht_buffer_check(&text);
}

/** The names of the cases so far, and for each the last number that was put after it. */
struct names {
	struct ht_intern ids;
	HT_VECTOR(size_t) last_numbers;
};

static void names_deinit(struct names *names)
{
	ht_intern_deinit(&names->ids);
	ht_vector_deinit(&names->last_numbers);
}

/** CI services show only one of the cases that share a name, so later ones get a number. */
static struct ht_error *write_name(FILE *out, const struct ht_result *checks, size_t row,
				   struct names *used)
{
	const char *rule = text_at(checks, row, "rule");
	ht_scoped(ht_buffer) name = { 0 };

	ht_buffer_printf(&name, "%s: %s", rule, text_at(checks, row, "title"));
	for (;;) {
		uint32_t id = 0;
		HT_TRY(ht_buffer_check(&name));
		HT_TRY(ht_intern_add(&used->ids, name.items, name.count, &id));
		if (id == used->last_numbers.count)
			break;
		ht_buffer_printf(&name, " (%zu)", ++used->last_numbers.items[id]);
	}
	HT_TRY(ht_vector_push(&used->last_numbers, 1));
	fprintf(out, "<testcase classname=\"heaptally.%s\" name=\"", rule);
	ht_xml_text(out, ht_buffer_text(&name));
	fputs("\">", out);
	return NULL;
}

static struct ht_error *write_case(FILE *out, const struct ht_result *checks, size_t row,
				   struct names *used)
{
	const char *element = element_of(checks, row);
	const char *message = text_at(checks, row, "message");

	HT_TRY(write_name(out, checks, row, used));
	if (element) {
		fprintf(out, "<%s message=\"", element);
		ht_xml_text(out, message);
		fputs("\">", out);
	} else {
		element = "system-out";
		fprintf(out, "<%s>", element);
	}
	ht_xml_text(out, message);
	HT_TRY(write_frames(out, ht_result_find(checks, row, "frames")));
	fprintf(out, "</%s></testcase>\n", element);
	return NULL;
}

struct ht_error *ht_write_junit(FILE *out, const struct ht_report *report)
{
	const struct ht_result *checks = ht_result_find(report->result, 0, "checks")->child;
	ht_scoped(names) used = { 0 };

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
	write_counts(out, "testsuites", checks);
	fputs(">\n", out);
	write_counts(out, "testsuite", checks);
	// Jenkins's schema allows this count only here.
	fprintf(out, " skipped=\"%zu\">\n", count_elements(checks, "skipped"));
	for (size_t row = 0; row < ht_result_row_count(checks); row++)
		HT_TRY(write_case(out, checks, row, &used));
	if (report->warnings && report->warnings->count) {
		fputs("<system-err>", out);
		ht_vector_for_each(warning, report->warnings) {
			ht_xml_text(out, warning->message);
			fputc('\n', out);
		}
		fputs("</system-err>\n", out);
	}
	fputs("</testsuite>\n</testsuites>\n", out);
	return NULL;
}
