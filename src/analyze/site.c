#include "heaptally/analyze/site.h"

#include <string.h>

#include "heaptally/base/symbol_name.h"

/*
 * Names are listed one by one, since a pattern such as "mm_*" or "*alloc" would also take an
 * application's mm_wave_poll() or a driver's packet_alloc(), which are sites.
 */
static const char builtin_wrappers[] =
	// The C library, with the decorations of newlib, glibc, linker wrapping and the simulator
	"malloc, calloc, realloc, reallocarray, reallocf, zalloc, valloc, pvalloc, memalign,"
	"aligned_alloc, posix_memalign, _malloc_r, _calloc_r, _realloc_r, _memalign_r,"
	"__libc_malloc, __libc_calloc, __libc_realloc, __libc_memalign,"
	"__wrap_*alloc, __wrap_*alloc_r, __wrap_*memalign*, __real_*alloc, __real_*alloc_r,"
	"NX*alloc, NX*memalign, NXstrdup, NXstrndup, NXasprintf, NXvasprintf,"
	"strdup, strndup, wcsdup, memdup, __strdup, __strndup, _strdup_r, _strndup_r,"
	"asprintf, vasprintf, nx_strdup, nx_strndup, nx_asprintf, nx_vasprintf,"
	// NuttX's heaps and pools
	"mm_*alloc, mm_memalign, kmm_*alloc, kmm_memalign, kumm_*alloc, kumm_memalign,"
	"umm_*alloc, umm_memalign, lib_*alloc, lib_memalign, group_*alloc, fs_heap_*alloc,"
	"fs_heap_memalign, fs_heap_strdup, fs_heap_strndup, fs_heap_asprintf,"
	"mempool_alloc, mempool_allocate, mempool_multiple_alloc*, mempool_multiple_realloc,"
	"mempool_multiple_memalign, mempool_memalign, mempool_add_backtrace, mm_add_backtrace,"
	"memdump_backtrace, tlsf_malloc, tlsf_realloc, tlsf_memalign,"
	"sched_backtrace, up_backtrace, backtrace, backtrace_unwind, backtrace_fp,"
	// Wrappers that give up or retry for their caller
	"xmalloc, xcalloc, xrealloc, xreallocarray, xzalloc, xmemalign, xmemdup, xstrdup, xstrndup,"
	"xasprintf, xvasprintf, xnmalloc, xnrealloc, x2realloc, x2nrealloc, xmallocz, xmalloc0,"
	"*_xmalloc, *_xcalloc, *_xrealloc, *_xzalloc, *_xstrdup, *_xstrndup, xmalloc_*,"
	// C++ and Rust
	"operator new*, __rust_alloc*, __rust_realloc, __rdl_alloc*, __rdl_realloc, __rg_alloc*,"
	"__rg_realloc, alloc::alloc::*";

struct ht_error *ht_site_add_builtin_wrappers(struct ht_patterns *wrappers)
{
	return ht_patterns_add_list(wrappers, builtin_wrappers);
}

static const char *function_at(const struct ht_stacks *stacks, struct ht_stack stack, size_t index)
{
	return ht_location_container(&stacks->locations.items[stack.locations[index]])->function;
}

/*
 * When NuttX skips no frames, the first one is the unwinder's own pc moved back as if it were a
 * return address, which lands in whatever function precedes the unwinder.
 */
static bool starts_beside_unwinder(const struct ht_stacks *stacks, struct ht_stack stack)
{
	if (stack.depth < 2)
		return false;
	const char *second = function_at(stacks, stack, 1);
	return second && (!strcmp(second, "sched_backtrace") || !strcmp(second, "up_backtrace"));
}

/*
 * An unwinder that scans the stack also finds what the allocator's own earlier calls left there.
 * Up to its public function, a few frames with more of the allocator outside them are of that kind.
 */
static size_t skip_stale(const struct ht_stacks *stacks, const struct ht_patterns *wrappers,
			 struct ht_stack stack, size_t first)
{
	enum { MOST_STALE = 4 };

	for (size_t i = first, end = first + 2; i < stack.depth && i < end; i++) {
		const char *function = function_at(stacks, stack, i);
		if (!ht_patterns_match(wrappers, function))
			continue;
		first = i;
		end = i + 2 + MOST_STALE;
		if (strncmp(function, "mm_", strlen("mm_")) != 0 && !strstr(function, "backtrace"))
			break;
	}
	return first;
}

struct ht_site ht_site_find(const struct ht_stacks *stacks, const struct ht_patterns *wrappers,
			    uint32_t stack)
{
	struct ht_stack whole = ht_stacks_get(stacks, stack);
	size_t first_location = starts_beside_unwinder(stacks, whole);

	if (stacks->has_stale_frames)
		first_location = skip_stale(stacks, wrappers, whole, first_location);
	for (struct ht_frame_walk walk = ht_frame_walk_start(stacks, stack);
	     ht_frame_walk_next(&walk);) {
		const struct ht_frame *frame = walk.frame;
		const char *container = ht_location_container(walk.location)->function;
		size_t location_index = whole.depth - walk.rest.depth - 1;

		// A helper that was inlined into the allocator is part of the allocator.
		bool inside_wrapper = false;
		for (const struct ht_frame *outer = frame;
		     outer <= ht_location_container(walk.location) && !inside_wrapper; outer++)
			inside_wrapper = ht_patterns_match(wrappers, outer->function);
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
			const struct ht_patterns *wrappers, uint32_t stack)
{
	size_t first = ht_site_find(stacks, wrappers, stack).frame_index;
	size_t names = 0;

	for (struct ht_frame_walk walk = ht_frame_walk_start(stacks, stack);
	     ht_frame_walk_next(&walk);) {
		const char *function = walk.frame->function;
		if (walk.index < first)
			continue;
		ht_buffer_printf(buffer, "%.*s\n", function ? (int)ht_symbol_stem(function) : 1,
				 function ? function : "?");
		names += function != NULL;
	}
	return names;
}

void ht_put_site_label(struct ht_result *result, const struct ht_site *site)
{
	if (site->function && site->holder)
		ht_put_textf(result, "%s in %s", site->function, site->holder);
	else
		ht_put_text(result, site->function);
}
