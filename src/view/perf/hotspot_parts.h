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

/** The page that is being written, and how much of its size is used. */
struct ht_hotspot_page {
	const struct ht_hotspots *hotspots;
	struct ht_hotspots_options options;
	/** The text of the next cell. */
	struct ht_buffer text;
	size_t used_bytes;
};

/** Puts the page's text as a cell, counts its size, and clears it. */
void ht_hotspot_put_text(struct ht_hotspot_page *page, struct ht_result *result);
void ht_hotspot_add_name(struct ht_buffer *text, const struct ht_function *function);

extern const struct ht_column ht_hotspot_columns[];
/** Puts the hot function @p index as a row of those columns, in about @p room_bytes of text. */
struct ht_error *ht_hotspot_put_section(struct ht_hotspot_page *page, struct ht_result *table,
					size_t index, size_t room_bytes);

/** Draws the hot regions that fit @p room_bytes; with @p whole, the barely sampled ones too. */
struct ht_error *ht_hotspot_draw_code(struct ht_buffer *text, struct ht_hot_code *code, bool whole,
				      size_t room_bytes);

extern const struct ht_column ht_hot_instruction_columns[];
/** Fills a table of those columns with the instructions that are shown. */
void ht_hotspot_put_instructions(struct ht_result *table, const struct ht_hot_code *code);

#endif
