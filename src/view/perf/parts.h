/**
 * @file
 * The cells, sentences and drawings that the perf reports are made of.
 */
#ifndef HT_VIEW_PERF_PARTS_H
#define HT_VIEW_PERF_PARTS_H

#include "heaptally/model/result.h"
#include "heaptally/perf/analyze/cpu_time.h"
#include "heaptally/perf/analyze/hotspots.h"
#include "heaptally/perf/analyze/programs.h"

/** "~", "?" or NULL. */
const char *ht_change_mark(enum ht_change_kind kind);
void ht_put_significance(struct ht_result *result, enum ht_change_kind kind);
/** Adds a line for each mark that was @p shown. */
void ht_change_add_legend(struct ht_buffer *text, const bool shown[HT_CHANGE_KIND_COUNT]);

/** Puts a function as people see it: its name, or else the image that holds it. */
void ht_put_function_label(struct ht_result *result, const char *name, const char *dso);

extern const struct ht_column ht_call_tree_columns[];
/** Puts @p tree as one cell, a table of those columns; unknown if it is NULL. */
void ht_put_call_tree(struct ht_result *result, const struct ht_recording *recording,
		      const struct ht_call_tree *tree);

/** Adds sentences on which threads ran, and on what to bear in mind when reading the shares. */
void ht_perf_add_remarks(struct ht_buffer *text, const struct ht_recording *recording,
			 const struct ht_threads *threads);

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
