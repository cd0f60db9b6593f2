/**
 * @file
 * How the samples of one binary spread over its pages, and over time.
 *
 * Ownership: the query is borrowed.
 */
#ifndef HT_PERF_ANALYZE_HEAT_H
#define HT_PERF_ANALYZE_HEAT_H

#include "heaptally/model/code.h"
#include "heaptally/model/recording.h"

struct ht_heat_query {
	/** Its locations are file offsets. Its timed samples, if kept, give the map over time. */
	const struct ht_recording *recording;
	uint32_t image;
	/** With its @c only ELF; NULL if that is not at hand, and pages are those of the file. */
	struct ht_perf_code *code;

	/** A power of two. */
	uint64_t page_bytes;
	/** The region begins with the page that holds the start of the text. */
	uint64_t huge_region_bytes;
};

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
	/** Its functions, hottest first, among page_spots. */
	size_t first_spot;
	size_t spot_count;
};

/** A row of the picture: a stretch of addresses, of the grid's band_bytes. */
struct ht_heat_band {
	size_t index;
	uint64_t samples;
	/** The hottest function, and how many others were sampled. */
	const char *name;
	size_t others;
};

/** Bands of addresses against slices of time. */
struct ht_heat_grid {
	uint64_t band_bytes;
	size_t band_count;
	/** 0 without times. */
	size_t slice_count;
	uint64_t first_ns;
	uint64_t span_ns;
	/** Samples, band after band. */
	double *cells;
	/** Those that hold samples, by address. */
	HT_VECTOR(struct ht_heat_band) bands;
};

struct ht_heat {
	const struct ht_heat_query *query;
	uint64_t samples;
	/** With the query's code: the addresses that the executable sections span. */
	uint64_t text_start;
	uint64_t text_end;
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
	uint64_t huge_region_samples;
	struct ht_heat_grid grid;
};

/** Fills a zeroed @p heat. The image must hold a sample. */
struct ht_error *ht_heat_init(struct ht_heat *heat, const struct ht_heat_query *query);
void ht_heat_deinit(struct ht_heat *heat);
bool ht_heat_in_huge_region(const struct ht_heat *heat, uint64_t address);

/** The fewest pages, and the fewest functions, that hold some part of the samples. */
struct ht_heat_coverage {
	size_t pages;
	/** False if that takes code without a name, which has no size and cannot be ordered. */
	bool has_functions;
	int64_t functions;
	uint64_t function_bytes;
};

struct ht_heat_coverage ht_heat_coverage_of(const struct ht_heat *heat, unsigned percent);

#endif
