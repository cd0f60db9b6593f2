#include "heaptally/perf/read/run_file.h"

#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "heaptally/base/lines.h"
#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "perf/read/text.h"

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

/** Checks the cell that was asked for, or takes the only one. */
static struct ht_error *choose_cell(const char *file, const struct ht_arms *runs, const char **cell)
{
	ht_scoped(ht_intern) cells = { 0 };
	ht_scoped(ht_buffer) list = { 0 };
	uint32_t id = 0;

	if (runs->count == 0)
		return ht_error_input("%s: holds no runs", file);
	ht_vector_for_each(arm, runs) {
		size_t known = ht_intern_count(&cells);
		HT_TRY(ht_intern_add(&cells, arm->cell, strlen(arm->cell), &id));
		if (id == known)
			ht_buffer_printf(&list, "%s%s", id ? ", " : "", arm->cell);
	}
	if (!*cell && ht_intern_count(&cells) > 1)
		return ht_error_usage("name one of the cells of %s: %s", file,
				      ht_buffer_text(&list));
	if (!*cell)
		*cell = runs->items[0].cell;
	if (!ht_intern_find(&cells, *cell, strlen(*cell), &id))
		return ht_error_input("%s: has no cell '%s', only %s", file, *cell,
				      ht_buffer_text(&list));
	return NULL;
}

/** Text comes before perf.data, which needs the recorded programs, unless the run names a file. */
static struct ht_error *find_profile(struct ht_warnings *warnings, const char *file,
				     struct ht_arena *arena, struct ht_arm *arm)
{
	static const char *const endings[] = { ".txt", ".txt.gz", ".txt.zst", "" };
	int folder = (int)(ht_path_tail(file, 1) - file);
	const char *first_tried = NULL;

	for (size_t i = arm->path ? 0 : 1; i <= HT_COUNT_OF(endings); i++) {
		const char *path =
			i ? ht_arena_printf(arena, "%.*s" HT_PROFILE_PLACE "%s", folder, file,
					    arm->cell, arm->name, endings[i - 1]) :
			    ht_arena_printf(arena, "%.*s%s", *arm->path == '/' ? 0 : folder, file,
					    arm->path);
		if (!path)
			return &ht_out_of_memory;
		if (access(path, F_OK) == 0) {
			arm->path = path;
			return NULL;
		}
		first_tried = first_tried ? first_tried : path;
	}
	arm->path = NULL;
	return ht_warn(warnings, "missing-profile", "the arm %s is left out: there is no %s",
		       arm->name, first_tried);
}

static struct ht_error *warn_if_misspelt(struct ht_warnings *warnings, const char *file,
					 const struct ht_arm *arm, const char *cell)
{
	if (!ht_span_equals_any_case(ht_span_trim(ht_span_of(arm->cell)), cell))
		return NULL;
	return ht_warn(warnings, "similar-cell",
		       "%s: the arm %s is left out: its cell is '%s', not '%s'", file, arm->name,
		       arm->cell, cell);
}

struct ht_error *ht_run_file_read_cell(const char *file, const char *cell,
				       struct ht_warnings *warnings, struct ht_arms *arms)
{
	ht_scoped(ht_buffer) text = { 0 };
	size_t kept = 0;

	HT_TRY(ht_run_file_load(file, &text));
	struct ht_span all = { text.items, text.count };
	if (ht_span_starts_with(all, "PERFILE2") || ht_perf_report_recognize(all) ||
	    ht_perf_script_recognize(all))
		return ht_error_usage("%s is a profile; give it a name, as in base=%s", file, file);
	HT_TRY(ht_run_file_parse(file, all, arms));
	HT_TRY(choose_cell(file, arms, &cell));
	ht_vector_for_each(arm, arms) {
		if (strcmp(arm->cell, cell) != 0) {
			HT_TRY(warn_if_misspelt(warnings, file, arm, cell));
			continue;
		}
		HT_TRY(find_profile(warnings, file, &arms->arena, arm));
		if (arm->path)
			arms->items[kept++] = *arm;
	}
	arms->count = kept;
	if (kept == 0)
		return ht_error_input("%s: no arm has a profile beside it, as " HT_PROFILE_PLACE
				      ".txt",
				      file, cell, "ARM");
	return NULL;
}
