#include "perf/read/text/common.h"

#include <inttypes.h>

#include "heaptally/base/number.h"
#include "heaptally/program/naming/symbol_names.h"

void ht_text_damage_note(struct ht_text_damage *damage, uint64_t line)
{
	if (damage->count++ == 0)
		damage->first_line = line;
}

struct ht_error *ht_text_damage_warn(const struct ht_text_damage *damage,
				     struct ht_recording *recording)
{
	if (damage->count == 0)
		return NULL;
	if (damage->count == 1)
		return ht_warn(recording->warnings, "damaged-lines",
			       "%s:%" PRIu64 ": this line cannot be read, and is left out",
			       recording->name, damage->first_line);
	return ht_warn(recording->warnings, "damaged-lines",
		       "%s:%" PRIu64 ": this line and %s more cannot be read, and are left out",
		       recording->name, damage->first_line,
		       ht_grouped((int64_t)damage->count - 1).text);
}

bool ht_perf_text_take_line(struct ht_span *text, struct ht_span *ret)
{
	size_t length = ht_span_line_length(*text);

	if (text->length == 0)
		return false;
	*ret = (struct ht_span){ text->text, length };
	*text = ht_span_after(*text, length + 1);
	return true;
}

bool ht_perf_text_comment(struct ht_span line, struct ht_span *ret)
{
	line = ht_span_trim(line);
	// A thread's name may start with '#' too.
	if (!ht_span_equals(line, "#") && !ht_span_starts_with(line, "# "))
		return false;
	*ret = ht_span_trim(ht_span_after(line, 1));
	return true;
}

bool ht_perf_text_fact(struct ht_span comment, const char *key, struct ht_span *ret)
{
	if (!ht_span_take_prefix(&comment, key))
		return false;
	ht_span_skip_blanks(&comment);
	if (!ht_span_take_prefix(&comment, ":"))
		return false;
	*ret = ht_span_trim(comment);
	return true;
}

struct ht_error *ht_perf_text_read_header(struct ht_recording *recording, struct ht_span comment)
{
	struct ht_span value;
	double milliseconds = 0;
	uint64_t lost = 0;

	if (ht_perf_text_fact(comment, "cmdline", &value))
		return ht_perf_text_intern(recording, value, &recording->command_line);
	if (ht_perf_text_fact(comment, "sample duration", &value) &&
	    ht_span_take_real(&value, &milliseconds))
		recording->duration_seconds = milliseconds / 1000;
	if (ht_perf_text_fact(comment, "Total Lost Samples", &value) &&
	    ht_span_take_decimal(&value, &lost) && lost <= INT64_MAX && recording->lost_samples < 0)
		recording->lost_samples = (int64_t)lost;
	return NULL;
}

static bool is_unknown(struct ht_span name)
{
	return name.length == 0 || ht_span_equals(name, "[unknown]");
}

struct ht_error *ht_perf_text_add_image(struct ht_recording *recording, struct ht_span dso,
					bool kernel, uint32_t *ret)
{
	static const char deleted[] = " (deleted)";

	if (ht_span_ends_with(dso, deleted))
		dso.length -= sizeof(deleted) - 1;
	if (is_unknown(dso))
		dso = ht_span_of(kernel ? HT_KERNEL_IMAGE : "");
	return ht_recording_add_image(recording, dso, kernel, ret);
}

struct ht_error *ht_perf_text_intern(struct ht_recording *recording, struct ht_span name,
				     const char **ret)
{
	*ret = NULL;
	if (is_unknown(name))
		return NULL;
	*ret = ht_intern_text(&recording->stacks->strings, name.text, name.length);
	return *ret ? NULL : &ht_out_of_memory;
}

struct ht_error *ht_perf_text_intern_function(struct ht_recording *recording, struct ht_span name,
					      const char **ret)
{
	HT_TRY(ht_perf_text_intern(recording, name, ret));
	if (!ht_span_starts_with(name, "_Z") && !ht_span_starts_with(name, "_R"))
		return NULL;

	ht_scoped(ht_arena) arena = { 0 };
	const char *plain = ht_demangle(&arena, *ret, HT_NAMES_SHORT);
	return plain ? ht_perf_text_intern(recording, ht_span_of(plain), ret) : &ht_out_of_memory;
}
