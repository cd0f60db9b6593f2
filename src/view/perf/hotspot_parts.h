/**
 * @file
 * The parts of a hot function's section, each of which fits itself to a size.
 */
#ifndef HT_VIEW_PERF_HOTSPOT_PARTS_H
#define HT_VIEW_PERF_HOTSPOT_PARTS_H

#include "heaptally/view/perf/reports.h"
#include "view/perf/parts.h"

/** Adds a function's name in @p most characters: without its type arguments, then its middle. */
void ht_hotspot_add_brief(struct ht_buffer *text, const char *name, size_t most);

/** Draws @p tree as deep as fits @p room_bytes, with a chain of single callers on one line. */
void ht_hotspot_draw_callers(struct ht_buffer *text, const struct ht_recording *recording,
			     const struct ht_call_tree *tree, size_t room_bytes);

/** Draws the hot regions that fit @p room_bytes; with @p whole, the barely sampled ones too. */
struct ht_error *ht_hotspot_draw_code(struct ht_buffer *text, struct ht_hot_code *code, bool whole,
				      size_t room_bytes);

extern const struct ht_column ht_hot_instruction_columns[];
/** Fills a table of those columns with the instructions that are shown. */
void ht_hotspot_put_instructions(struct ht_result *table, const struct ht_hot_code *code);

#endif
