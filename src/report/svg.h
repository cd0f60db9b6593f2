/**
 * @file
 * The picture of a heat map: its pages against time, beside their histogram.
 *
 * It holds no script and no style sheet, and refers to nothing outside itself.
 */
#ifndef HT_REPORT_SVG_H
#define HT_REPORT_SVG_H

#include "heaptally/report/format.h"

/** Writes an <svg> element that a page can hold; nothing if @p result has no "picture". */
struct ht_error *ht_svg_heatmap(FILE *out, const struct ht_result *result);

ht_write_fn ht_write_svg;

#endif
