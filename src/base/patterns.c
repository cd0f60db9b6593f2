#include "heaptally/base/patterns.h"

#include <fnmatch.h>
#include <string.h>

void ht_patterns_deinit(struct ht_patterns *patterns)
{
	ht_vector_deinit(patterns);
	ht_arena_deinit(&patterns->arena);
}

struct ht_error *ht_patterns_add(struct ht_patterns *patterns, struct ht_span pattern)
{
	const char *copy = ht_arena_copy(&patterns->arena, pattern.text, pattern.length);
	return copy ? ht_vector_push(patterns, copy) : &ht_out_of_memory;
}

struct ht_error *ht_patterns_add_list(struct ht_patterns *patterns, const char *list)
{
	while (*list) {
		size_t length = strcspn(list, ",");
		struct ht_span item = ht_span_trim((struct ht_span){ list, length });
		if (item.length)
			HT_TRY(ht_patterns_add(patterns, item));
		list += length + (list[length] == ',');
	}
	return NULL;
}

bool ht_patterns_match(const struct ht_patterns *patterns, const char *name)
{
	for (size_t i = 0; name && i < patterns->count; i++) {
		const char *pattern = patterns->items[i];
		// Most patterns start with a plain letter, which spares the slow call.
		if (pattern[0] != name[0] && !strchr("*?[\\", pattern[0]))
			continue;
		if (fnmatch(pattern, name, 0) == 0 || strcmp(pattern, name) == 0)
			return true;
	}
	return false;
}
