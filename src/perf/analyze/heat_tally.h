/**
 * @file
 * One binary's samples, summed by page and by function: what the heat report and its picture read.
 */
#ifndef HT_PERF_ANALYZE_HEAT_TALLY_H
#define HT_PERF_ANALYZE_HEAT_TALLY_H

#include "heaptally/perf/analyze/heat.h"

/** Samples of one function, or of the code that has no name, in some stretch of addresses. */
struct ht_heat_spot {
	struct ht_code_place place;
	uint64_t samples;
};

struct ht_heat_spots {
	HT_VECTOR_OF(struct ht_heat_spot);
};

struct ht_heat_page {
	uint64_t address;
	uint64_t samples;
	/** Its functions, hottest first, among the tally's page_spots. */
	size_t first_spot;
	size_t spot_count;
};

struct ht_heat_tally {
	const struct ht_heat_query *query;
	uint64_t samples;
	/** The first byte of the first page of the text, and the last byte of the text. */
	uint64_t first_address;
	uint64_t last_address;
	/** For each sampled location of the image. */
	uint64_t *address_of_location;
	/** One for each sampled address, in their order. */
	struct ht_heat_spots instructions;
	/** Hottest first. */
	HT_VECTOR(struct ht_heat_page) pages;
	struct ht_heat_spots page_spots;
	/** Hottest first. */
	struct ht_heat_spots functions;
};

struct ht_error *ht_heat_tally_init(struct ht_heat_tally *tally, const struct ht_heat_query *query);
void ht_heat_tally_deinit(struct ht_heat_tally *tally);

/** The sampled location of @p stack, if it is in the tally's image. */
bool ht_heat_tally_leaf(const struct ht_heat_tally *tally, uint32_t stack, uint32_t *ret);

/**
 * Adds to @p spots the functions of the instructions from *@p next on that lie in the aligned block
 * of that one, hottest first. Moves *@p next past them, and gives their sum.
 */
struct ht_error *ht_heat_tally_block(const struct ht_heat_tally *tally, size_t *next,
				     uint64_t origin, uint64_t block_bytes,
				     struct ht_heat_spots *spots, uint64_t *ret);

extern const struct ht_column ht_heat_picture_columns[];
/** Fills a record of those columns. */
struct ht_error *ht_heat_put_picture(struct ht_result *picture, const struct ht_heat_tally *tally);

#endif
