/**
 * @file
 * The lines that `decode` puts under a backtrace.
 */
#ifndef HT_REPORT_ANNOTATION_H
#define HT_REPORT_ANNOTATION_H

#include "heaptally/report/text.h"

/** Writes a line for each frame of @p location, which is number @p index of its backtrace. */
void ht_annotation_write(const struct ht_pen *pen, const struct ht_location *location, size_t index,
			 const char *line_end);

#endif
