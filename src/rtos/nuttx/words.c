#include "rtos/nuttx/words.h"

#include "heaptally/base/cleanup.h"

void ht_words_split(struct ht_span line, struct ht_words *ret)
{
	ret->line = line.text;
	for (ret->count = 0; ret->count < HT_MOST_WORDS; ret->count++) {
		ret->at[ret->count] = ht_span_take_word(&line);
		if (ret->at[ret->count].length == 0)
			break;
	}
}

size_t ht_words_find(const struct ht_words *words, size_t start, const char *text)
{
	while (start < words->count && !ht_span_equals(words->at[start], text))
		start++;
	return HT_MIN(start, words->count);
}

bool ht_word_parse_count(struct ht_span word, int64_t *ret)
{
	uint64_t value = 0;

	if (!ht_span_take_decimal(&word, &value) || word.length > 0 || value > INT64_MAX)
		return false;
	*ret = (int64_t)value;
	return true;
}
