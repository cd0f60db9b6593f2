/**
 * @file
 * Numbers as people type and read them.
 */
#ifndef HT_BASE_NUMBER_H
#define HT_BASE_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/** All of @p text as a decimal or 0x number. */
bool ht_parse_integer(const char *text, uint64_t *ret);
/** All of @p text as a number that is not negative and may have a fraction. */
bool ht_parse_real(const char *text, double *ret);
/**
 * All of @p text as bytes: 4096, 0x1000, 96K, 1.5 MiB. K, M and G are powers of 1024. A fraction
 * needs such a unit, and three decimals are refused: 1.024K may hold a thousands separator.
 */
bool ht_parse_size(const char *text, uint64_t *ret);

struct ht_number_text {
	char text[32];
};

/** With a comma between thousands. Use as `ht_grouped(n).text` within one expression. */
struct ht_number_text ht_grouped(int64_t value);

/** In the largest binary unit that it fills: "512 B", "4 KiB", "1.5 MiB". */
struct ht_number_text ht_size_text(uint64_t bytes);

/** "" for one, else "s". */
const char *ht_plural(uint64_t count);

/** The share in percent; NaN, which results take as unknown, when @p whole is 0. */
double ht_percent(double part, double whole);

#endif
