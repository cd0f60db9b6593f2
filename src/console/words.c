#include "heaptally/console/words.h"

#include <string.h>

bool ht_words_take(struct ht_span *text, const char *words)
{
	struct ht_span rest = *text;

	ht_span_skip_blanks(&rest);
	for (; *words; words++) {
		if (*words == ' ')
			ht_span_skip_blanks(&rest);
		else if (rest.length > 0 && rest.text[0] == *words)
			rest = ht_span_after(rest, 1);
		else
			return false;
	}
	*text = rest;
	return true;
}

const char *ht_words_find(struct ht_span text, const char *words, struct ht_span *rest)
{
	for (const char *at; (at = memchr(text.text, words[0], text.length));) {
		*rest = ht_span_after(text, (size_t)(at - text.text));
		text = ht_span_after(*rest, 1);
		if (ht_words_take(rest, words))
			return at;
	}
	return NULL;
}

struct ht_span ht_words_after(struct ht_span text, const char *mark)
{
	struct ht_span after = { 0 };

	return ht_span_split(text, mark, &text, &after) ? after : (struct ht_span){ 0 };
}
