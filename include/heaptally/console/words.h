/**
 * @file
 * Finds fixed phrases in text whose blanks may have been changed on the way.
 */
#ifndef HT_CONSOLE_WORDS_H
#define HT_CONSOLE_WORDS_H

#include "heaptally/base/span.h"

/** Takes @p words, however many blanks stand before and between them. */
bool ht_words_take(struct ht_span *text, const char *words);
/** Where @p words first stand, or NULL; @p rest is what follows them. */
const char *ht_words_find(struct ht_span text, const char *words, struct ht_span *rest);
/** What follows the first @p mark, which must stand exactly; its text is NULL if there is none. */
struct ht_span ht_words_after(struct ht_span text, const char *mark);

#endif
