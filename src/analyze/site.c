#include "heaptally/analyze/site.h"

#include <fnmatch.h>
#include <string.h>

#include "heaptally/base/text.h"

struct ht_error *ht_wrappers_add_builtin(struct ht_wrappers *wrappers,
					 const struct ht_rtos *const *table)
{
	for (; *table; table++) {
		const struct ht_rtos *rtos = *table;
		const struct {
			struct ht_patterns *patterns;
			const char *list;
		} lists[] = {
			{ &wrappers->all, rtos->wrappers },
			{ &wrappers->unwinders, rtos->unwinders },
			{ &wrappers->internals, rtos->internals },
			{ &wrappers->helpers, rtos->helpers },
			{ &wrappers->system, rtos->system.code },
			{ &wrappers->landmarks, rtos->system.landmarks },
			{ &wrappers->folders, rtos->system.folders },
			{ &wrappers->public_calls, rtos->system.public_calls },
			{ &wrappers->entries, rtos->system.entries },
		};
		for (size_t i = 0; i < HT_COUNT_OF(lists); i++)
			HT_TRY(ht_patterns_add_list(lists[i].patterns, lists[i].list ?: ""));
		for (const struct ht_resource_type *type = rtos->resources; type && type->kind;
		     type++)
			HT_TRY(ht_vector_push(&wrappers->resources, type));
	}
	return NULL;
}

void ht_wrappers_deinit(struct ht_wrappers *wrappers)
{
	ht_patterns_deinit(&wrappers->all);
	ht_patterns_deinit(&wrappers->unwinders);
	ht_patterns_deinit(&wrappers->internals);
	ht_patterns_deinit(&wrappers->helpers);
	ht_patterns_deinit(&wrappers->system);
	ht_patterns_deinit(&wrappers->landmarks);
	ht_patterns_deinit(&wrappers->folders);
	ht_patterns_deinit(&wrappers->public_calls);
	ht_patterns_deinit(&wrappers->entries);
	ht_vector_deinit(&wrappers->resources);
}

/** A template's name starts with its return type: "int& std::vector<int>::emplace_back<int>()". */
static const char *skip_return_type(const char *name)
{
	const char *start = name;
	int depth = 0;

	for (const char *at = name; *at && (depth || *at != '('); at++) {
		if (!depth &&
		    ht_span_starts_with((struct ht_span){ at, strnlen(at, 8) }, "operator"))
			break;
		depth += (*at == '<') - (*at == '>');
		if (*at == ' ' && !depth)
			start = at + 1;
	}
	return start;
}

bool ht_frame_is_among(const struct ht_patterns *patterns, const struct ht_frame *frame)
{
	// Only a pattern with a slash is meant for files.
	ht_vector_for_each(pattern, patterns) {
		if (frame->file && strchr(*pattern, '/') && fnmatch(*pattern, frame->file, 0) == 0)
			return true;
	}
	return frame->function && ht_patterns_match(patterns, skip_return_type(frame->function));
}

struct ht_site ht_site_at(const struct ht_frame_walk *walk, uint32_t stack)
{
	const struct ht_frame *frame = walk->frame;

	return (struct ht_site){
		.function = frame->function,
		.file = frame->file,
		.line = frame->line,
		.holder = frame->inlined ? ht_location_container(walk->location)->function : NULL,
		.frame_index = walk->index,
		.location_index = ht_stacks_get(walk->stacks, stack).depth - walk->rest.depth - 1,
	};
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

struct ht_site ht_site_find_direct(const struct ht_stacks *stacks,
				   const struct ht_wrappers *wrappers, uint32_t stack)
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
		size_t location_index = whole.depth - walk.rest.depth - 1;

		// A helper that was inlined into the allocator is part of the allocator.
		bool inside_wrapper = false;
		for (const struct ht_frame *outer = frame;
		     outer <= ht_location_container(walk.location) && !inside_wrapper; outer++)
			inside_wrapper = ht_patterns_match(&wrappers->all, outer->function);
		if (location_index >= first_location && !inside_wrapper)
			return ht_site_at(&walk, stack);
	}
	return (struct ht_site){ 0 };
}

struct ht_site ht_site_find(const struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
			    uint32_t stack)
{
	struct ht_site direct = ht_site_find_direct(stacks, wrappers, stack);

	// Each frame counts alone: a template of the library may have the user's code inlined.
	ht_frames_for_each(walk, stacks, direct.function ? stack : HT_STACK_EMPTY) {
		if (walk.index < direct.frame_index ||
		    ht_frame_is_among(&wrappers->helpers, walk.frame) ||
		    ht_patterns_match(&wrappers->all, walk.frame->function))
			continue;
		return walk.frame->function ? ht_site_at(&walk, stack) : direct;
	}
	return direct;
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
