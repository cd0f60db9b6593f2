/* The text of a baseline. docs/ci.md describes it; later versions must go on reading this one. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "heaptally/analyze/check/baseline.h"
#include "heaptally/base/ini.h"
#include "heaptally/base/number.h"
#include "heaptally/base/sorted.h"

enum { FORMAT_VERSION = 1, MAX_PERCENT = 1000000 };

static const double LEAST_PERCENT = 1e-6;

static bool parse_tolerance_part(struct ht_span part, bool seen[2], struct ht_tolerance *ret)
{
	bool is_percent = ht_span_ends_with(part, "%");
	char text[64];

	part.length -= is_percent;
	part = ht_span_trim(part);
	if (part.length >= sizeof(text) || seen[is_percent])
		return false;
	seen[is_percent] = true;
	snprintf(text, sizeof(text), "%.*s", HT_SPAN_ARGS(part));
	if (is_percent)
		return ht_parse_real(text, &ret->percent) && ret->percent <= MAX_PERCENT;
	return ht_parse_size(text, &ret->bytes) && ret->bytes <= INT64_MAX;
}

bool ht_tolerance_parse(const char *text, struct ht_tolerance *ret)
{
	bool seen[2] = { false, false };

	*ret = (struct ht_tolerance){ 0 };
	for (;; text++) {
		struct ht_span part = { text, strcspn(text, "+") };
		if (!parse_tolerance_part(ht_span_trim(part), seen, ret))
			return false;
		text += part.length;
		if (!*text)
			return true;
	}
}

void ht_tolerance_add(struct ht_buffer *buffer, struct ht_tolerance tolerance)
{
	if (tolerance.percent >= LEAST_PERCENT) {
		ht_buffer_printf(buffer, "%.6f", tolerance.percent);
		while (!buffer->failed && buffer->items[buffer->count - 1] == '0')
			buffer->count--;
		buffer->count -= !buffer->failed && buffer->items[buffer->count - 1] == '.';
		ht_buffer_add_text(buffer, tolerance.bytes ? "% + " : "%");
	}
	if (tolerance.bytes || tolerance.percent < LEAST_PERCENT)
		ht_buffer_printf(buffer, "%" PRIu64, tolerance.bytes);
}

/** Writes as %XX the bytes that would end the name, start a comment, be trimmed or not be seen. */
static void add_name(struct ht_buffer *text, const char *name, const char *delimiters)
{
	for (const char *at = name; *at; at++) {
		unsigned char byte = (unsigned char)*at;
		bool after_blank = at == name || at[-1] == ' ';
		if (byte < ' ' || byte >= 0x7f || byte == '%' || strchr(delimiters, byte) ||
		    (after_blank && strchr(" #;", byte)) || (byte == ' ' && !at[1]))
			ht_buffer_printf(text, "%%%02X", byte);
		else
			ht_buffer_add(text, at, 1);
	}
}

static void add_line(struct ht_buffer *line, const struct ht_baseline_entry *entry)
{
	ht_buffer_add_text(line, entry->site ? "site " : entry->task ? "task " : "heap");
	if (entry->task)
		add_name(line, entry->task, ":");
	if (entry->site) {
		ht_buffer_add_text(line, ": ");
		add_name(line, entry->site, "");
	}
	ht_buffer_printf(line, " = %" PRIu64 " bytes, %" PRIu64 " block%s", entry->amount.weight,
			 entry->amount.count, ht_plural(entry->amount.count));
}

struct ht_error *ht_baseline_write(const struct ht_baseline *baseline, struct ht_buffer *ret)
{
	ht_scoped(ht_intern) texts = { 0 };
	ht_scoped(ht_buffer) line = { 0 };
	ht_scoped_vector(const char *) lines = { 0 };

	ht_vector_for_each(entry, baseline) {
		ht_buffer_clear(&line);
		add_line(&line, entry);
		HT_TRY(ht_buffer_check(&line));
		const char *text = ht_intern_text(&texts, line.items, line.count);
		HT_TRY(text ? ht_vector_push(&lines, text) : &ht_out_of_memory);
	}
	ht_vector_sort(&lines, ht_compare_texts);

	ht_buffer_printf(
		ret,
		"# Accepted heap use. 'heaptally check --write-baseline' renews this file.\n"
		"format = heaptally baseline %d\n",
		FORMAT_VERSION);
	ht_vector_for_each(text, &lines)
		ht_buffer_printf(ret, "%s\n", *text);
	ht_buffer_add_text(ret, "tolerance = ");
	ht_tolerance_add(ret, baseline->tolerance);
	ht_buffer_add_text(ret, "\n");
	return ht_buffer_check(ret);
}

struct reader {
	struct ht_baseline *baseline;
	bool has_format;
	bool has_heap;
	bool has_tolerance;
	struct ht_arena *arena;
};

static struct ht_error *read_format(struct reader *reader, struct ht_span key, struct ht_span value)
{
	uint64_t version = 0;
	bool ours = ht_span_equals(key, "format") &&
		    ht_span_equals(ht_span_take_word(&value), "heaptally") &&
		    ht_span_equals(ht_span_take_word(&value), "baseline");

	ht_span_skip_blanks(&value);
	if (!ours || !ht_span_take_decimal(&value, &version) || value.length || version == 0)
		return ht_error_usage("this is no baseline: one starts with 'format = heaptally "
				      "baseline %d', and --write-baseline writes it",
				      FORMAT_VERSION);
	if (version > FORMAT_VERSION)
		return ht_error_usage("this baseline has format %" PRIu64
				      ", and this heaptally reads "
				      "up to %d; use a newer heaptally, or write the baseline anew",
				      version, FORMAT_VERSION);
	reader->has_format = true;
	return NULL;
}

static struct ht_error *read_tolerance(struct reader *reader, struct ht_span value)
{
	const char *text = ht_arena_copy(reader->arena, value.text, value.length);

	if (!text)
		return &ht_out_of_memory;
	if (reader->has_tolerance)
		return ht_error_usage("the tolerance is set twice");
	reader->has_tolerance = true;
	if (!ht_tolerance_parse(text, &reader->baseline->tolerance))
		return ht_error_usage("'%.40s' is no tolerance; write one like 5%%, 1K or 5%% + 64",
				      text);
	return NULL;
}

static struct ht_error *read_name(struct reader *reader, struct ht_span text, const char **ret)
{
	text = ht_span_trim(text);
	char *name = ht_arena_alloc(reader->arena, text.length + 1, 1);

	*ret = name;
	if (!name)
		return &ht_out_of_memory;
	if (text.length == 0)
		return ht_error_usage(
			"a name is missing: write 'task NAME' or 'site TASK: FUNCTION'");
	for (size_t i = 0; i < text.length; i++) {
		uint64_t byte = (unsigned char)text.text[i];
		if (byte == '%') {
			struct ht_span digits = { text.text + i + 1, i + 2 < text.length ? 2 : 0 };
			if (!ht_span_take_hex(&digits, &byte) || digits.length || byte == 0)
				return ht_error_usage("a '%%' in a name must be written %%25");
			i += 2;
		}
		*name++ = (char)byte;
	}
	return NULL;
}

static bool take_figure(struct ht_span *text, const char *unit, uint64_t *ret)
{
	ht_span_skip_blanks(text);
	if (!ht_span_take_decimal(text, ret) || *ret > INT64_MAX)
		return false;
	ht_span_skip_blanks(text);
	if (!ht_span_take_prefix(text, unit))
		return false;
	ht_span_take_prefix(text, "s");
	ht_span_skip_blanks(text);
	return true;
}

static struct ht_error *read_amount(struct reader *reader, const char *task, const char *site,
				    struct ht_span value)
{
	size_t count = reader->baseline->count;
	struct ht_baseline_entry *entry = NULL;
	struct ht_span rest = value;

	HT_TRY(ht_baseline_entry(reader->baseline, task, site, &entry));
	if (reader->baseline->count == count)
		return ht_error_usage("an earlier line is about the same thing");
	if (!take_figure(&rest, "byte", &entry->amount.weight) ||
	    !ht_span_take_prefix(&rest, ",") ||
	    !take_figure(&rest, "block", &entry->amount.count) || rest.length)
		return ht_error_usage("expected an amount like '2352 bytes, 16 blocks', not '%.*s'",
				      (int)HT_MIN(value.length, 60), value.text);
	reader->has_heap |= !task;
	return NULL;
}

static struct ht_error *read_entry(struct reader *reader, struct ht_span key, struct ht_span value)
{
	static const char *const kinds[] = { "heap", "task", "site", "tolerance", NULL };
	struct ht_span names = key;
	struct ht_span kind = ht_span_take_word(&names);
	const char *task = NULL;
	const char *site = NULL;

	if (ht_span_equals(kind, "site")) {
		const char *colon = memchr(names.text, ':', names.length);
		size_t split = colon ? (size_t)(colon - names.text) : names.length;
		HT_TRY(read_name(reader, (struct ht_span){ names.text, split }, &task));
		HT_TRY(read_name(reader, ht_span_after(names, split + (colon != NULL)), &site));
	} else if (ht_span_equals(kind, "task")) {
		HT_TRY(read_name(reader, names, &task));
	} else if (!ht_span_equals(key, "heap")) {
		const char *typed = ht_arena_copy(reader->arena, kind.text, kind.length);
		return typed ? ht_ini_unknown("key", typed, kinds) : &ht_out_of_memory;
	}
	return read_amount(reader, task, site, value);
}

static struct ht_error *take_line(void *context, struct ht_span line, uint64_t number)
{
	struct reader *reader = context;
	// A C++ name may hold an '=', and no value does.
	const char *equals = memrchr(line.text, '=', line.length);
	size_t split = equals ? (size_t)(equals - line.text) : line.length;
	struct ht_span key = ht_span_trim((struct ht_span){ line.text, split });
	struct ht_span value = ht_span_trim(ht_span_after(line, split + (equals != NULL)));

	(void)number;
	if (!reader->has_format)
		return read_format(reader, key, value);
	if (ht_span_starts_with(line, "<<<<<<<"))
		return ht_error_usage("a merge conflict starts here; write the baseline anew");
	if (!equals)
		return ht_error_usage("expected 'WHAT = AMOUNT', not '%.*s'",
				      (int)HT_MIN(line.length, 60), line.text);
	if (ht_span_equals(key, "tolerance"))
		return read_tolerance(reader, value);
	return read_entry(reader, key, value);
}

struct ht_error *ht_baseline_read(struct ht_baseline *baseline, struct ht_source *source)
{
	ht_scoped(ht_arena) arena = { 0 };
	struct reader reader = { baseline, .arena = &arena };

	baseline->tolerance = HT_DEFAULT_TOLERANCE;
	HT_TRY(ht_ini_read_lines(source, take_line, &reader));
	if (!reader.has_heap)
		return ht_error_usage("%s has no 'heap' line; write it with --write-baseline",
				      ht_source_name(source));
	return NULL;
}
