/**
 * @file
 * How the samples of one binary spread over its pages, and over time.
 *
 * Ownership: the query is borrowed. The result copies what it shows.
 */
#ifndef HT_PERF_ANALYZE_HEAT_H
#define HT_PERF_ANALYZE_HEAT_H

#include "heaptally/model/code.h"
#include "heaptally/model/recording.h"
#include "heaptally/model/result.h"

struct ht_heat_query {
	/** Its locations are file offsets. Its timed samples, if kept, give the map over time. */
	const struct ht_recording *recording;
	uint32_t image;
	/** NULL if the binary is not at hand: pages are then those of the file. */
	struct ht_code_reader *code;
	/** With @c code: the addresses that the executable segments span. */
	uint64_t text_start;
	uint64_t text_end;

	/** A power of two. */
	uint64_t page_bytes;
	/** The region begins with the page that holds the start of the text. */
	uint64_t huge_region_bytes;
	/** How many pages to list inside the huge-page region, and how many outside. */
	size_t top;
	/** Pages under this share of the hottest one are not listed. */
	double min_percent_of_peak;
};

/** The image must hold a sample. */
struct ht_error *ht_heat_report(const struct ht_heat_query *query, struct ht_result **ret);

#endif
