#include "heaptally/perf/read/run_file.h"

#include <jansson.h>
#include <string.h>

#include "heaptally/base/lines.h"
#include "heaptally/base/number.h"

enum { MOST_BYTES = 64 << 20, MOST_ARMS = 20000 };

struct ht_error *ht_run_file_load(const char *path, struct ht_buffer *ret)
{
	ht_owned(ht_source) *source = NULL;
	HT_TRY(ht_source_open_text(path, &source));
	ht_scoped(ht_lines) lines = { .source = source };

	while (ret->count < MOST_BYTES) {
		struct ht_span line;
		HT_TRY(ht_lines_next(&lines, &line));
		if (!line.text)
			return NULL;
		ht_buffer_add(ret, line.text, line.length);
		ht_buffer_add_text(ret, "\n");
		HT_TRY(ht_buffer_check(ret));
	}
	return ht_error_input("%s: is too large to be a run file", ht_source_name(source));
}

/** A cell that is named by a size may have been written as a number. */
static struct ht_error *get_text(const json_t *run, const char *key, struct ht_arena *arena,
				 const char **ret)
{
	const json_t *value = json_object_get(run, key);

	if (!value || json_is_null(value))
		return NULL;
	if (json_is_integer(value))
		*ret = ht_arena_printf(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	else if (json_is_string(value))
		*ret = ht_arena_printf(arena, "%s", json_string_value(value));
	else
		return ht_error_input("\"%s\" must be text", key);
	return *ret ? NULL : &ht_out_of_memory;
}

/** Shell scripts tend to quote their numbers. */
static struct ht_error *get_number(const json_t *run, const char *key, double *ret)
{
	const json_t *value = json_object_get(run, key);

	*ret = json_is_number(value) ? json_number_value(value) : NAN;
	if (!value || json_is_null(value))
		return NULL;
	if (json_is_string(value) && !ht_parse_real(json_string_value(value), ret))
		*ret = NAN;
	if (*ret >= 0 && *ret < 0x1p52)
		return NULL;
	return ht_error_input("\"%s\" must be a number, 0 or more", key);
}

static struct ht_error *get_usage(const json_t *run, struct ht_usage *ret)
{
	double faults = 0;
	double resident_kib = 0;

	HT_TRY(get_number(run, "cpu", &ret->cpu_seconds));
	HT_TRY(get_number(run, "utime", &ret->user_seconds));
	HT_TRY(get_number(run, "stime", &ret->system_seconds));
	HT_TRY(get_number(run, "wall", &ret->wall_seconds));
	HT_TRY(get_number(run, "minflt", &faults));
	HT_TRY(get_number(run, "maxrss_kib", &resident_kib));
	if (isnan(ret->cpu_seconds))
		ret->cpu_seconds = ret->user_seconds + ret->system_seconds;
	ret->minor_faults = isnan(faults) ? -1 : (int64_t)faults;
	ret->peak_resident_bytes = isnan(resident_kib) ? -1 : (int64_t)resident_kib * 1024;
	return NULL;
}

static struct ht_error *add_run(const json_t *run, struct ht_arms *arms)
{
	struct ht_arm arm = { 0 };

	HT_TRY(get_text(run, "cell", &arms->arena, &arm.cell));
	HT_TRY(get_text(run, "arm", &arms->arena, &arm.name));
	if (!arm.cell || !arm.name)
		return ht_error_input("a run must be an object with \"cell\" and \"arm\"");
	HT_TRY(get_text(run, "profile", &arms->arena, &arm.path));
	HT_TRY(get_usage(run, &arm.usage));

	struct ht_arm *earlier = ht_arms_find(arms, arm.cell, arm.name);
	if (earlier) {
		*earlier = arm;
		return NULL;
	}
	if (arms->count == MOST_ARMS)
		return ht_error_input("over the limit of %d arms", MOST_ARMS);
	return ht_vector_push(arms, arm);
}

/** Passes what may stand between runs: blanks, comments and the punctuation of an array. */
static void skip_between(struct ht_span *text, size_t *line)
{
	bool in_comment = false;

	for (; text->length; *text = ht_span_after(*text, 1)) {
		char c = text->text[0];
		if (c == '\n')
			++*line;
		in_comment =
			c != '\n' && (in_comment || c == '#' || ht_span_starts_with(*text, "//"));
		if (!in_comment && (!c || !strchr(" \t\r\n,[]\x1a", c)))
			return;
	}
}

struct ht_error *ht_run_file_parse(const char *name, struct ht_span text, struct ht_arms *ret)
{
	size_t line = 1;

	for (skip_between(&text, &line); text.length; skip_between(&text, &line)) {
		json_error_t problem;
		json_t *run = json_loadb(text.text, text.length,
					 JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &problem);
		if (!run)
			return ht_error_input("%s:%zu: is not the JSON of a run: %s", name, line,
					      problem.text);
		struct ht_error *error = add_run(run, ret);
		json_decref(run);
		if (error)
			return ht_error_wrap(error, "%s:%zu", name, line);
		for (int i = 0; i < problem.position; i++)
			line += text.text[i] == '\n';
		text = ht_span_after(text, (size_t)problem.position);
	}
	return NULL;
}
