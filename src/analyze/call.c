/* Finds where a backtrace leaves the system and its libraries for the application. */
#include <string.h>

#include "heaptally/analyze/site.h"
#include "heaptally/base/text.h"

bool ht_function_is_listed(const char *list, const char *function)
{
	size_t length = list && function ? ht_symbol_stem(function) : 0;

	for (const char *at = list; length && (at = memmem(at, strlen(at), function, length));
	     at += length) {
		if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
			return true;
	}
	return false;
}

/** The system's source tree may have any name, but its well-known folders give it away. */
static struct ht_span find_tree(const struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
				uint32_t stack)
{
	ht_frames_for_each(walk, stacks, stack) {
		const char *file = walk.frame->file;
		for (const char *at = file; at; at = strpbrk(at, "/\\")) {
			at += strspn(at, "/\\");
			if (ht_patterns_match(&wrappers->landmarks, at))
				return (struct ht_span){ file, (size_t)(at - file) };
		}
	}
	return (struct ht_span){ 0 };
}

static bool is_system(const struct ht_wrappers *wrappers, struct ht_span tree,
		      const struct ht_frame *frame)
{
	if (tree.text && frame->file && strncmp(frame->file, tree.text, tree.length) == 0) {
		const char *path = frame->file + tree.length;
		struct ht_span top = { path, strcspn(path, "/\\") };
		ht_vector_for_each(folder, &wrappers->folders) {
			if (ht_span_equals(top, *folder))
				return true;
		}
	}
	return ht_frame_is_among(&wrappers->system, frame) ||
	       ht_frame_is_among(&wrappers->helpers, frame) ||
	       ht_patterns_match(&wrappers->all, frame->function);
}

/**
 * Without source files, all up to a public function of the system counts as the system's. That is
 * the outermost, since one may call another, as fopen() calls open().
 */
static size_t count_frames_in_public_call(const struct ht_stacks *stacks,
					  const struct ht_wrappers *wrappers, uint32_t stack)
{
	size_t count = 0;

	ht_frames_for_each(walk, stacks, stack) {
		if (ht_patterns_match(&wrappers->public_calls, walk.frame->function))
			count = walk.index + 1;
	}
	return count;
}

struct ht_call ht_call_find(const struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
			    uint32_t stack)
{
	struct ht_site site = ht_site_find_direct(stacks, wrappers, stack);
	struct ht_span tree = find_tree(stacks, wrappers, stack);
	size_t public_end = count_frames_in_public_call(stacks, wrappers, stack);
	const char *last = NULL;

	ht_frames_for_each(walk, stacks, stack) {
		const struct ht_frame *frame = walk.frame;
		if (walk.index < site.frame_index)
			continue;
		if (!frame->function)
			return (struct ht_call){ 0 };
		bool inside = walk.index < public_end && !frame->file;
		if (!inside && !is_system(wrappers, tree, frame) && site.function)
			return (struct ht_call){ ht_site_at(&walk, stack), last };
		last = frame->function;
	}
	return (struct ht_call){ .ends_inside = ht_patterns_match(&wrappers->entries, last) ?
							NULL :
							last };
}
