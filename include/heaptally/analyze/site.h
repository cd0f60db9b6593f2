/**
 * @file
 * The site of a stack: its first function, inlined or not, that is neither the allocator nor a
 * wrapper around it.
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
};

/** Adds those of every RTOS in @p table, since firmware often borrows another's allocator. */
struct ht_error *ht_wrappers_add_builtin(struct ht_wrappers *wrappers,
					 const struct ht_rtos *const *table);
void ht_wrappers_deinit(struct ht_wrappers *wrappers);

/** The stack must have been named. */
struct ht_site ht_site_find(const struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
			    uint32_t stack);

/**
 * Adds what identifies a stack across builds: its functions from the site outwards, a line each,
 * without compilers' clone suffixes. An address without a name is "?". Gives the number of names.
 */
size_t ht_site_add_path(struct ht_buffer *buffer, const struct ht_stacks *stacks,
			const struct ht_wrappers *wrappers, uint32_t stack);

#endif
