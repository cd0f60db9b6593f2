/**
 * @file
 * A borrowed stretch of text, with no NUL at its end, and the steps that parsers take through it.
 *
 * An ht_span_take_*() function consumes what it matched, and nothing if it fails.
 */
#ifndef HT_BASE_SPAN_H
#define HT_BASE_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ht_span {
	const char *text;
	size_t length;
};

/** The arguments for a "%.*s". */
#define HT_SPAN_ARGS(span) (int)(span).length, (span).text

struct ht_span ht_span_of(const char *text);
/** What is left after the first @p count bytes. */
struct ht_span ht_span_after(struct ht_span span, size_t count);
/** Without the blanks and tabs at either end. */
struct ht_span ht_span_trim(struct ht_span span);
/** Without the pair of quotes around it, if there is one. */
struct ht_span ht_span_unquote(struct ht_span span);
bool ht_span_equals(struct ht_span span, const char *text);
bool ht_span_equals_any_case(struct ht_span span, const char *text);
bool ht_span_starts_with(struct ht_span span, const char *prefix);
bool ht_span_ends_with(struct ht_span span, const char *suffix);
/** Where @p needle first stands, or NULL. */
const char *ht_span_find(struct ht_span span, const char *needle);
/** The length up to the first CR or LF, or else all of it. */
size_t ht_span_line_length(struct ht_span span);
/** What stands on either side of the first @p needle. If there is none, nothing is set. */
bool ht_span_split(struct ht_span span, const char *needle, struct ht_span *before,
		   struct ht_span *after);

void ht_span_skip_blanks(struct ht_span *span);
bool ht_span_take_prefix(struct ht_span *span, const char *prefix);
/** Skips blanks, then takes all up to the next blank. Empty at the end of the text. */
struct ht_span ht_span_take_word(struct ht_span *span);
/** Digits alone: no sign, blank or 0x. Fails if the value does not fit. */
bool ht_span_take_decimal(struct ht_span *span, uint64_t *ret);
bool ht_span_take_hex(struct ht_span *span, uint64_t *ret);
/** Digits with an optional fraction after a point, whatever the locale. */
bool ht_span_take_real(struct ht_span *span, double *ret);

/** Takes @p words, however many blanks stand before and between them. */
bool ht_span_take_words(struct ht_span *text, const char *words);
/** Where @p words first stand, or NULL; @p rest is what follows them. */
const char *ht_span_find_words(struct ht_span text, const char *words, struct ht_span *rest);
/** What follows the first @p mark, which must stand exactly; its text is NULL if there is none. */
struct ht_span ht_span_after_mark(struct ht_span text, const char *mark);

#endif
