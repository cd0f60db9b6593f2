/**
 * @file
 * The parts of a hot function's section, each of which fits itself to a size.
 */
#ifndef HT_VIEW_PERF_HOTSPOT_PARTS_H
#define HT_VIEW_PERF_HOTSPOT_PARTS_H

#include "heaptally/analyze/calltree.h"
#include "heaptally/perf/analyze/hotspots.h"

/** Adds a function's name in @p most characters: without its type arguments, then its middle. */
void ht_hotspot_add_brief(struct ht_buffer *text, const char *name, size_t most);

/** Draws @p tree as deep as fits @p room_bytes, with a chain of single callers on one line. */
void ht_hotspot_draw_callers(struct ht_buffer *text, const struct ht_recording *recording,
			     const struct ht_call_tree *tree, size_t room_bytes);

/** The samples at one location. */
struct ht_hot_site {
	uint32_t location;
	struct ht_amount amount;
};

struct ht_hot_sites {
	HT_VECTOR_OF(struct ht_hot_site);
};

/** A function whose section is to be written. */
struct ht_hotspot {
	const struct ht_hotspots_query *query;
	const struct ht_call_trees *trees;
	const struct ht_function *function;
	uint32_t index;
	/** NaN if unknown. */
	double total_percent;
	const struct ht_hot_sites *sites;
	/** Of ht_hotspot_columns. */
	struct ht_result *table;
	/** What its text may take, and what it took. */
	size_t room_bytes;
	size_t used_bytes;
};

extern const struct ht_column ht_hotspot_columns[];
struct ht_error *ht_hotspot_put_section(struct ht_hotspot *hotspot);
void ht_hotspot_add_name(struct ht_buffer *text, const struct ht_function *function);

struct ht_hot_instruction {
	struct ht_instruction code;
	/** Into the file. */
	uint64_t offset;
	struct ht_amount amount;
	/** Whether it does not follow on from the one before. */
	bool starts_piece;
	bool shown;
	/** Set once it was shown. */
	uint32_t location;
};

/** A function's code, as far as its samples reach. */
struct ht_hot_code {
	const struct ht_hotspots_query *query;
	const struct ht_function *function;
	/** By address. Empty if the code cannot be had; @c absence then says why. */
	HT_VECTOR(struct ht_hot_instruction) instructions;
	const char *absence;
	/** The indices of the sampled instructions, hottest first. */
	HT_VECTOR(size_t) ranking;
	struct ht_listing listing;
};

/** Disassembles the function of @p code, whose other members must be zero. */
struct ht_error *ht_hot_code_load(struct ht_hot_code *code, const struct ht_hot_sites *sites);
void ht_hot_code_deinit(struct ht_hot_code *code);
/** Shows only the @p count hottest instructions with what surrounds them, and names those. */
struct ht_error *ht_hot_code_choose(struct ht_hot_code *code, size_t count);

/** Chooses the hot regions that fit @p room_bytes, and draws them. */
struct ht_error *ht_hotspot_draw_code(struct ht_buffer *text, struct ht_hot_code *code,
				      size_t room_bytes);

extern const struct ht_column ht_hot_instruction_columns[];
/** Fills a table of those columns with the instructions that are shown. */
void ht_hotspot_put_instructions(struct ht_result *table, const struct ht_hot_code *code);

#endif
