/**
 * @file
 * The pieces of JSON that other formats embed.
 */
#ifndef HT_REPORT_JSON_H
#define HT_REPORT_JSON_H

#include "heaptally/report/format.h"

/** A string, or null for NULL. Valid UTF-8 whatever the bytes, and safe inside a <script>. */
void ht_json_string(FILE *out, const char *text);
/** A number to nine digits, or null for NaN. */
void ht_json_real(FILE *out, double value);

#endif
