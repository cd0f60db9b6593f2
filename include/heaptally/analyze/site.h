/**
 * @file
 * The site of a stack: its first function, inlined or not, that is neither the allocator nor a
 * wrapper around it. That may be the system's, and the application's call then lies further out.
 */
#ifndef HT_ANALYZE_SITE_H
#define HT_ANALYZE_SITE_H

#include "heaptally/base/buffer.h"
#include "heaptally/base/patterns.h"
#include "heaptally/model/rtos.h"
#include "heaptally/model/stacks.h"

/** All zero if the stack has only wrappers; a site without a name has only its index. */
struct ht_site {
	/** NULL if unknown. */
	const char *function;
	const char *file;
	uint32_t line;
	/** The function that an inlined site's code lies in; else NULL. */
	const char *holder;
	/** Its place among the stack's frames, and that of its location in the stack. */
	size_t frame_index;
	size_t location_index;
};

/** The functions that a site looks past; struct ht_rtos explains the lists. Zeroed when empty. */
struct ht_wrappers {
	struct ht_patterns all;
	struct ht_patterns unwinders;
	struct ht_patterns internals;
	struct ht_patterns helpers;
	struct ht_patterns system;
	struct ht_patterns landmarks;
	struct ht_patterns folders;
	struct ht_patterns public_calls;
	struct ht_patterns entries;
	HT_VECTOR(const struct ht_resource_type *) resources;
};

/** Adds those of every RTOS in @p table, since firmware often borrows another's allocator. */
struct ht_error *ht_wrappers_add_builtin(struct ht_wrappers *wrappers,
					 const struct ht_rtos *const *table);
void ht_wrappers_deinit(struct ht_wrappers *wrappers);

/** The stack must have been named. */
struct ht_site ht_site_find(const struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
			    uint32_t stack);
/**
 * The same, but it may be one of the helpers. Baselines and the leak rules go by this, so that a
 * longer list of helpers changes no verdict.
 */
struct ht_site ht_site_find_direct(const struct ht_stacks *stacks,
				   const struct ht_wrappers *wrappers, uint32_t stack);
/** The frame that a walk through @p stack has reached. */
struct ht_site ht_site_at(const struct ht_frame_walk *walk, uint32_t stack);

/** Where a stack enters the application. */
struct ht_call {
	/** Its first frame outside the system and the libraries; all zero if it has none. */
	struct ht_site caller;
	/** The function that it called; NULL if that is the allocator or one of its wrappers. */
	const char *callee;
	/** Its last function, if that is the system's and not where a thread starts; else NULL. */
	const char *ends_inside;
};

struct ht_call ht_call_find(const struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
			    uint32_t stack);

/** Whether a pattern matches the frame's file, or its function without a C++ return type. */
bool ht_frame_is_among(const struct ht_patterns *patterns, const struct ht_frame *frame);
/** Whether @p list, of names between blanks, has the function or its original. NULL has none. */
bool ht_function_is_listed(const char *list, const char *function);

/**
 * Adds what identifies a stack across builds: its functions from the site outwards, a line each,
 * without compilers' clone suffixes. An address without a name is "?". Gives the number of names.
 */
size_t ht_site_add_path(struct ht_buffer *buffer, const struct ht_stacks *stacks,
			const struct ht_wrappers *wrappers, uint32_t stack);

#endif
