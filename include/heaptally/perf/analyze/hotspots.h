/**
 * @file
 * One page on a recording's hot functions: who calls each, and where in its code the time goes.
 *
 * Ownership: the query is borrowed, and the result copies what it shows. Warnings go to the
 * recording's, and the instructions that are shown are added to its stack table to be named.
 */
#ifndef HT_PERF_ANALYZE_HOTSPOTS_H
#define HT_PERF_ANALYZE_HOTSPOTS_H

#include "heaptally/model/code.h"
#include "heaptally/model/recording.h"
#include "heaptally/model/result.h"

struct ht_hotspots_query {
	const struct ht_recording *recording;
	/** NULL if the recording's locations are no file offsets, as in perf's text. */
	struct ht_code_reader *code;
	/** What we ran, and how it ended; NULL for a recording that was given. */
	const char *command;
	const char *ending;

	/** Of self time, for a function to be shown. */
	double min_percent;
	size_t top;
	/** Of the whole, for a branch of callers to be shown. */
	double min_caller_percent;
	/** Trees and listings are cut so that the page has about this size at most; 0 for no cut.
	 */
	size_t max_bytes;
};

struct ht_error *ht_hotspots_report(const struct ht_hotspots_query *query, struct ht_result **ret);

#endif
