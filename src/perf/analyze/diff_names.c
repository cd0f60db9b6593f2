#include "heaptally/perf/analyze/diff.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>

#include "heaptally/base/text.h"

enum { MOST_GROUPS = 10 };

struct ht_rename {
	regex_t pattern;
	const char *replacement;
};

void ht_name_merger_deinit(struct ht_name_merger *merger)
{
	ht_vector_for_each(rename, &merger->renames) {
		regfree(&(*rename)->pattern);
		free(*rename);
	}
	ht_vector_deinit(&merger->renames);
}

/** Copies up to the first bare '=' and gives its place. POSIX lacks \d, so that is spelt out. */
static const char *copy_pattern(const char *rule, struct ht_buffer *pattern)
{
	bool in_set = false;

	for (; *rule && (*rule != '=' || in_set); rule++) {
		if (*rule != '\\' || !rule[1]) {
			in_set = *rule == '[' || (in_set && *rule != ']');
			ht_buffer_add(pattern, rule, 1);
		} else if (*++rule == 'd') {
			ht_buffer_add_text(pattern, in_set ? "0-9" : "[0-9]");
		} else {
			ht_buffer_printf(pattern, "%s%c", *rule == '=' ? "" : "\\", *rule);
		}
	}
	return rule;
}

static size_t highest_reference(const char *text)
{
	size_t highest = 0;

	for (; *text; text++) {
		if (*text == '\\' && text[1] && isdigit((unsigned char)*++text))
			highest = HT_MAX(highest, (size_t)(*text - '0'));
	}
	return highest;
}

struct ht_error *ht_name_merger_add_rename(struct ht_name_merger *merger, const char *rule)
{
	ht_scoped(ht_buffer) pattern = { 0 };
	const char *equals = copy_pattern(rule, &pattern);
	char problem[128];

	HT_TRY(ht_buffer_check(&pattern));
	if (!*equals || equals == rule)
		return ht_error_usage("--rename takes REGEX=TEXT, not '%s'", rule);
	HT_TRY(ht_vector_reserve(&merger->renames, merger->renames.count + 1));
	ht_cleanup_free struct ht_rename *rename = calloc(1, sizeof(*rename));
	if (!rename)
		return &ht_out_of_memory;

	int code = regcomp(&rename->pattern, ht_buffer_text(&pattern), REG_EXTENDED);
	if (code) {
		regerror(code, &rename->pattern, problem, sizeof(problem));
		return ht_error_usage("--rename '%s': %s", rule, problem);
	}
	bool lacks_group = highest_reference(equals + 1) > rename->pattern.re_nsub;
	rename->replacement = equals + 1;
	merger->renames.items[merger->renames.count++] = ht_take(rename);
	return lacks_group ? ht_error_usage("--rename '%s': the regex has no such group", rule) :
			     NULL;
}

static void add_replacement(struct ht_buffer *out, const char *replacement, const char *subject,
			    const regmatch_t groups[MOST_GROUPS])
{
	for (const char *at = replacement; *at; at++) {
		bool escaped = *at == '\\' && at[1];
		at += escaped;
		if (!escaped || !isdigit((unsigned char)*at)) {
			ht_buffer_add(out, at, 1);
			continue;
		}
		regmatch_t group = groups[*at - '0'];
		if (group.rm_so >= 0)
			ht_buffer_add(out, subject + group.rm_so,
				      (size_t)(group.rm_eo - group.rm_so));
	}
}

static void replace_all(const struct ht_rename *rename, const char *name, struct ht_buffer *out)
{
	regmatch_t groups[MOST_GROUPS];

	for (int flags = 0; regexec(&rename->pattern, name, MOST_GROUPS, groups, flags) == 0;
	     flags = REG_NOTBOL) {
		ht_buffer_add(out, name, (size_t)groups[0].rm_so);
		add_replacement(out, rename->replacement, name, groups);
		name += groups[0].rm_eo;
		if (!*name)
			break;
		if (groups[0].rm_eo == groups[0].rm_so)
			ht_buffer_add(out, name++, 1);
	}
	ht_buffer_add_text(out, name);
}

/** The length of @p name without a last @p mark and the digits after it. */
static size_t without_number(const char *name, size_t length, char mark)
{
	size_t start = length;

	while (start && isdigit((unsigned char)name[start - 1]))
		start--;
	return start < length && start > 1 && name[start - 1] == mark ? start - 1 : length;
}

struct ht_error *ht_name_merger_apply(const struct ht_name_merger *merger, const char *name,
				      struct ht_buffer *ret)
{
	size_t length = merger->keeps_clones ? strlen(name) : ht_symbol_stem(name);

	if (merger->strips_suffixes) {
		length = without_number(name, length, '$');
		length = without_number(name, length, '_');
		length = without_number(name, length, '$');
	}
	ht_buffer_clear(ret);
	ht_buffer_add(ret, name, length);
	ht_vector_for_each(rename, &merger->renames) {
		ht_scoped(ht_buffer) renamed = { 0 };
		replace_all(*rename, ht_buffer_text(ret), &renamed);
		HT_TRY(ht_buffer_check(&renamed));
		if (renamed.count) {
			ht_buffer_clear(ret);
			ht_buffer_add(ret, renamed.items, renamed.count);
		}
	}
	return ht_buffer_check(ret);
}
