/**
 * @file
 * Target, budget and rule files, parsed by inih however they were saved.
 *
 * Indentation means nothing, and a comment starts at a '#' or ';' that begins the line or follows
 * a blank. Every fault in the text is a usage error that starts with "FILE:LINE: ".
 */
#ifndef HT_BASE_INI_H
#define HT_BASE_INI_H

#include "heaptally/base/source.h"

struct ht_ini_entry {
	/** "" before the first section. */
	const char *section;
	/** NULL for the section's own line, so that an empty section is seen too. */
	const char *key;
	const char *value;
	uint64_t line;
};

/** The entry's strings last only for the call. An error gets the file and line put before it. */
typedef struct ht_error *ht_ini_fn(void *context, const struct ht_ini_entry *entry);

struct ht_error *ht_ini_read(struct ht_source *source, ht_ini_fn *handle, void *context);
/** Reads a user's file. */
struct ht_error *ht_ini_read_file(const char *path, ht_ini_fn *handle, void *context);
/** Reads a file that is built into the program. */
struct ht_error *ht_ini_read_resource(const char *path, ht_ini_fn *handle, void *context);

/** A line that is not empty, without its comment and the blanks around it. */
typedef struct ht_error *ht_ini_line_fn(void *context, struct ht_span line, uint64_t number);
/** For a file with a syntax of its own: the same comments, and the same form of errors. */
struct ht_error *ht_ini_read_lines(struct ht_source *source, ht_ini_line_fn *handle, void *context);

/** The error for a misspelt @p what ("key", "section"). @p known ends with NULL. */
struct ht_error *ht_ini_unknown(const char *what, const char *typed, const char *const known[]);

#endif
