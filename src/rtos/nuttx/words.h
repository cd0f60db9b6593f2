/**
 * @file
 * A line of the shell's output as words, for the readers of `ps` and `free`.
 */
#ifndef HT_RTOS_NUTTX_WORDS_H
#define HT_RTOS_NUTTX_WORDS_H

#include "heaptally/base/span.h"

enum { HT_MOST_WORDS = 48 };

struct ht_words {
	const char *line;
	struct ht_span at[HT_MOST_WORDS];
	size_t count;
};

void ht_words_split(struct ht_span line, struct ht_words *ret);
/** The index of the first such word from @p start on, or the count of words. */
size_t ht_words_find(const struct ht_words *words, size_t start, const char *text);
bool ht_word_parse_count(struct ht_span word, int64_t *ret);

#endif
