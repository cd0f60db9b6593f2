/**
 * @file
 * The pieces of JSON that other formats embed.
 */
#ifndef HT_REPORT_JSON_H
#define HT_REPORT_JSON_H

#include "heaptally/report/format.h"

/** The comma before the item with that index. */
__attribute__((unused)) static inline const char *ht_json_comma(size_t index)
{
	return index ? "," : "";
}

/** A string, or null for NULL. Valid UTF-8 whatever the bytes, and safe inside a <script>. */
void ht_json_string(FILE *out, const char *text);
/** A number to nine digits, or null for NaN. */
void ht_json_real(FILE *out, double value);
/** A cell, a row and a list of warnings, each as the JSON format has it. */
void ht_json_cell(FILE *out, const struct ht_column *column, const struct ht_cell *cell, int depth);
void ht_json_object(FILE *out, const struct ht_result *result, size_t row, size_t first_column,
		    int depth);
void ht_json_warnings(FILE *out, const struct ht_warnings *warnings);

#endif
