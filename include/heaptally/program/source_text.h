/**
 * @file
 * Lines of the source files that debug information names, each file read once. Zeroed is ready.
 *
 * Ownership: lines last as long as the cache. Threading: one thread at a time.
 */
#ifndef HT_PROGRAM_SOURCE_TEXT_H
#define HT_PROGRAM_SOURCE_TEXT_H

#include <time.h>

#include "heaptally/base/intern.h"

struct ht_source_text {
	struct ht_intern paths;
	HT_VECTOR(struct ht_source_file) files;
	HT_VECTOR(const char *) lines;
	struct ht_arena arena;
};

struct ht_source_line {
	/** Without the blanks around it. NULL if the file cannot be read or has no such line. */
	const char *text;
	/** When the file was last changed. */
	time_t modified;
};

void ht_source_text_deinit(struct ht_source_text *cache);
/** Opens only regular files of a plausible size, since an ELF may name anything. */
struct ht_error *ht_source_text_line(struct ht_source_text *cache, const char *path, uint32_t line,
				     struct ht_source_line *ret);

#endif
