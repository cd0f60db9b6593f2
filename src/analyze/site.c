#include "heaptally/analyze/site.h"

#include "heaptally/base/text.h"

struct ht_error *ht_wrappers_add_builtin(struct ht_wrappers *wrappers,
					 const struct ht_rtos *const *table)
{
	for (; *table; table++) {
		HT_TRY(ht_patterns_add_list(&wrappers->all, (*table)->wrappers ?: ""));
		HT_TRY(ht_patterns_add_list(&wrappers->unwinders, (*table)->unwinders ?: ""));
		HT_TRY(ht_patterns_add_list(&wrappers->internals, (*table)->internals ?: ""));
	}
	return NULL;
}

void ht_wrappers_deinit(struct ht_wrappers *wrappers)
{
	ht_patterns_deinit(&wrappers->all);
	ht_patterns_deinit(&wrappers->unwinders);
	ht_patterns_deinit(&wrappers->internals);
}

static const char *function_at(const struct ht_stacks *stacks, struct ht_stack stack, size_t index)
{
	return ht_location_container(&stacks->locations.items[stack.locations[index]])->function;
}

/*
 * An unwinder that scans the stack also finds what the allocator's own earlier calls left there.
 * Up to its public function, a few frames with more of the allocator outside them are of that kind.
 */
static size_t skip_stale(const struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
			 struct ht_stack stack, size_t first)
{
	enum { MOST_STALE = 4 };

	for (size_t i = first, end = first + 2; i < stack.depth && i < end; i++) {
		const char *function = function_at(stacks, stack, i);
		if (!ht_patterns_match(&wrappers->all, function))
			continue;
		first = i;
		end = i + 2 + MOST_STALE;
		if (!ht_patterns_match(&wrappers->internals, function))
			break;
	}
	return first;
}

struct ht_site ht_site_find(const struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
			    uint32_t stack)
{
	struct ht_stack whole = ht_stacks_get(stacks, stack);
	// An unwinder that skips no frames records its own pc first. Moved back like a return
	// address, that lands in whatever function precedes the unwinder.
	size_t first_location =
		whole.depth >= 2 &&
		ht_patterns_match(&wrappers->unwinders, function_at(stacks, whole, 1));

	if (stacks->has_stale_frames)
		first_location = skip_stale(stacks, wrappers, whole, first_location);
	ht_frames_for_each(walk, stacks, stack) {
		const struct ht_frame *frame = walk.frame;
		const char *container = ht_location_container(walk.location)->function;
		size_t location_index = whole.depth - walk.rest.depth - 1;

		// A helper that was inlined into the allocator is part of the allocator.
		bool inside_wrapper = false;
		for (const struct ht_frame *outer = frame;
		     outer <= ht_location_container(walk.location) && !inside_wrapper; outer++)
			inside_wrapper = ht_patterns_match(&wrappers->all, outer->function);
		if (location_index < first_location || inside_wrapper)
			continue;
		return (struct ht_site){
			.function = frame->function,
			.file = frame->file,
			.line = frame->line,
			.holder = frame->inlined ? container : NULL,
			.frame_index = walk.index,
			.location_index = location_index,
		};
	}
	return (struct ht_site){ 0 };
}

size_t ht_site_add_path(struct ht_buffer *buffer, const struct ht_stacks *stacks,
			const struct ht_wrappers *wrappers, uint32_t stack)
{
	size_t first = ht_site_find(stacks, wrappers, stack).frame_index;
	size_t names = 0;

	ht_frames_for_each(walk, stacks, stack) {
		const char *function = walk.frame->function;
		if (walk.index < first)
			continue;
		ht_buffer_printf(buffer, "%.*s\n", function ? (int)ht_symbol_stem(function) : 1,
				 function ? function : "?");
		names += function != NULL;
	}
	return names;
}
