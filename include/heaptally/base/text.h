/**
 * @file
 * Showing and comparing text that came from a log or an ELF, and so may hold any bytes.
 */
#ifndef HT_BASE_TEXT_H
#define HT_BASE_TEXT_H

#include <stdio.h>

#include "heaptally/base/buffer.h"

enum { HT_REPLACEMENT_CHARACTER = 0xfffd };

/** Decodes the character at *@p text and steps past it; a stray byte gives the replacement. */
uint32_t ht_text_next(const char **text);
/** Writes @p character as UTF-8 and gives its length. */
size_t ht_text_encode(uint32_t character, char ret[4]);
/** Whether a terminal would act on @p character, or reorder the text around it. */
bool ht_text_is_control(uint32_t character);

/**
 * Removes each single NUL in place, so that ASCII saved as UTF-16 without a byte order mark can be
 * read, and gives the new length. A run of NULs, as in binary data, only becomes one shorter.
 */
size_t ht_text_drop_nuls(char *text, size_t length);
/** The same for every NUL. */
size_t ht_text_drop_all_nuls(char *text, size_t length);

/** Writes @p text with a '?' for each control character or stray byte. */
void ht_text_write(FILE *out, const char *text);
/** The same, into a buffer. */
void ht_text_add(struct ht_buffer *buffer, const char *text);
/** The same, with "..." for its middle if it has over @p most characters, which is at least 6. */
void ht_text_add_short(struct ht_buffer *buffer, const char *text, size_t most);
/** The number of characters that ht_text_write() writes. */
size_t ht_text_width(const char *text);

/**
 * Writes @p text, filled to @p width columns. The cursor is taken to be at column @p column, and
 * later lines are indented by @p indent. Newlines in the text are kept, and one is added.
 */
void ht_text_wrap(FILE *out, const char *text, size_t column, size_t indent, size_t width);

/** The last @p components parts of @p path. */
const char *ht_path_tail(const char *path, unsigned components);

/** strcmp() in which NULL, for unknown, sorts last. */
int ht_text_compare(const char *a, const char *b);

/** Whether @p typed is within two slips of the finger from @p known: for "did you mean". */
bool ht_text_resembles(const char *typed, const char *known);

/**
 * The length of @p name without its symbol version (`@GLIBC_2.2.5`, but not `@plt`) and clone
 * suffixes (`.isra.0`, `.part.1`, `.cold`, ` [clone .constprop.0]`).
 */
size_t ht_symbol_stem(const char *name);

#endif
