#include "heaptally/analyze/check/suppressions.h"

#include <string.h>
#include <strings.h>

#include "heaptally/base/ini.h"

static const char *const kinds[] = {
	[HT_SUPPRESS_LEAK] = "leak", [HT_SUPPRESS_TASK] = "task", NULL
};

struct reader {
	struct ht_suppressions *suppressions;
	const char *file;
};

void ht_suppressions_deinit(struct ht_suppressions *suppressions)
{
	ht_vector_deinit(suppressions);
	ht_arena_deinit(&suppressions->arena);
}

static struct ht_error *take_line(void *context, struct ht_span line, uint64_t number)
{
	struct reader *reader = context;
	struct ht_arena *arena = &reader->suppressions->arena;
	struct ht_suppression suppression = { .place = { reader->file, number } };
	const char *colon = memchr(line.text, ':', line.length);

	if (!colon || (colon + 1 < line.text + line.length && colon[1] == ':'))
		return ht_error_usage("expected 'leak:PATTERN', not '%.*s'",
				      (int)HT_MIN(line.length, 60), line.text);
	size_t split = (size_t)(colon - line.text);
	struct ht_span word = ht_span_trim((struct ht_span){ line.text, split });
	struct ht_span pattern = ht_span_unquote(ht_span_trim(ht_span_after(line, split + 1)));
	const char *kind = ht_arena_copy(arena, word.text, word.length);
	if (!kind)
		return &ht_out_of_memory;
	if (strcasecmp(kind, kinds[HT_SUPPRESS_TASK]) == 0)
		suppression.kind = HT_SUPPRESS_TASK;
	else if (strcasecmp(kind, kinds[HT_SUPPRESS_LEAK]) != 0)
		return ht_ini_unknown("kind of suppression", kind, kinds);
	if (pattern.length == 0)
		return ht_error_usage("a pattern must follow '%s:'", kind);

	suppression.text =
		ht_arena_printf(arena, "%s:%.*s", kinds[suppression.kind], HT_SPAN_ARGS(pattern));
	if (!suppression.text)
		return &ht_out_of_memory;
	suppression.pattern = strchr(suppression.text, ':') + 1;
	reader->suppressions->has_kind[suppression.kind] = true;
	return ht_vector_push(reader->suppressions, suppression);
}

struct ht_error *ht_suppressions_read(struct ht_suppressions *suppressions,
				      struct ht_source *source)
{
	struct reader reader = { suppressions, ht_source_name(source) };

	return ht_ini_read_lines(source, take_line, &reader);
}

bool ht_suppression_pattern_matches(const char *pattern, const char *name)
{
	if (!name)
		return false;

	struct ht_span rest = ht_span_of(pattern);
	struct ht_span text = ht_span_of(name);
	bool at_start = ht_span_take_prefix(&rest, "^");
	bool at_end = ht_span_ends_with(rest, "$");
	rest.length -= at_end;
	for (;; at_start = false) {
		const char *star = memchr(rest.text, '*', rest.length);
		size_t length = star ? (size_t)(star - rest.text) : rest.length;
		if (length > text.length)
			return false;
		size_t skipped = !star && at_end ? text.length - length : 0;
		const char *found =
			memmem(text.text + skipped, text.length - skipped, rest.text, length);
		if (!found || (at_start && found != text.text))
			return false;
		if (!star)
			return true;
		text = ht_span_after(text, (size_t)(found - text.text) + length);
		rest = ht_span_after(rest, length + 1);
	}
}

static bool matches(const struct ht_suppression *suppression, const struct ht_stacks *stacks,
		    const struct ht_leak *leak)
{
	if (suppression->kind == HT_SUPPRESS_TASK)
		return ht_suppression_pattern_matches(suppression->pattern, leak->task.name);
	if (!stacks)
		return false;
	ht_frames_for_each(walk, stacks, leak->stack) {
		if (ht_suppression_pattern_matches(suppression->pattern, walk.frame->function) ||
		    ht_suppression_pattern_matches(suppression->pattern, walk.frame->file))
			return true;
	}
	return false;
}

const struct ht_suppression *ht_suppressions_match(struct ht_suppressions *suppressions,
						   const struct ht_stacks *stacks,
						   const struct ht_leak *leak)
{
	const struct ht_suppression *first = NULL;

	ht_vector_for_each(suppression, suppressions) {
		if (!matches(suppression, stacks, leak))
			continue;
		suppression->used = true;
		first = first ? first : suppression;
	}
	return first;
}
