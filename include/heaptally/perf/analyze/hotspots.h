/**
 * @file
 * A recording's hot functions: who calls each, and where in its code the time goes.
 *
 * Ownership: the query is borrowed. Warnings go to the recording's, and the instructions that are
 * shown are added to its stack table to be named.
 */
#ifndef HT_PERF_ANALYZE_HOTSPOTS_H
#define HT_PERF_ANALYZE_HOTSPOTS_H

#include "heaptally/analyze/calltree.h"
#include "heaptally/model/code.h"

struct ht_hotspots_query {
	const struct ht_recording *recording;
	/** NULL if the recording's locations are no file offsets, as in perf's text. */
	struct ht_perf_code *code;

	/** Of self time, for a function to be shown. */
	double min_percent;
	size_t top;
	/** Of the whole, for a branch of callers to be shown. */
	double min_caller_percent;
};

/** The samples at one location, or on its source line. */
struct ht_hot_site {
	uint32_t location;
	/** The innermost. */
	const struct ht_frame *frame;
	struct ht_amount amount;
};

struct ht_hot_sites {
	HT_VECTOR_OF(struct ht_hot_site);
};

struct ht_hotspot {
	const struct ht_function *function;
	double self_percent;
	/** NaN if unknown. */
	double total_percent;
	struct ht_hot_sites sites;
	/** One for each source line, hottest first. */
	struct ht_hot_sites lines;
	/** Of its own samples. Empty without call chains. */
	struct ht_call_tree callers;
};

struct ht_hotspots {
	/** The first of the functions, hottest first. */
	HT_VECTOR_OF(struct ht_hotspot);
	const struct ht_hotspots_query *query;
	struct ht_functions functions;
};

/** Fills zeroed @p hotspots. */
struct ht_error *ht_hotspots_init(struct ht_hotspots *hotspots,
				  const struct ht_hotspots_query *query);
void ht_hotspots_deinit(struct ht_hotspots *hotspots);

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

/** A function's code, up to a little past its last sample. */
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

#endif
