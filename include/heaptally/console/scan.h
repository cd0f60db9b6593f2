/**
 * @file
 * Takes the numbers out of a line, by a pattern that reads like the printf format that wrote it.
 */
#ifndef HT_CONSOLE_SCAN_H
#define HT_CONSOLE_SCAN_H

#include "heaptally/base/span.h"

/**
 * Looks for @p pattern behind any prefix, and stores its numbers in @p ret. In the pattern, `%d` is
 * a decimal number and `%x` a hex one, a blank stands for any number of blanks, and `$` for the end
 * of the line. It must start with plain text. Numbers over 2^48, more than any heap, do not match.
 */
bool ht_scan(struct ht_span line, const char *pattern, int64_t *ret);
/** The same at the very start of @p text, where the pattern may start with a number. */
bool ht_scan_start(struct ht_span text, const char *pattern, int64_t *ret);

#endif
