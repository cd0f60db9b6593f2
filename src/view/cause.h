/**
 * @file
 * The cells and sentences that name a leak by the application's call and the resources it holds.
 * A cause may be NULL throughout: there are then no names to go by.
 */
#ifndef HT_VIEW_CAUSE_H
#define HT_VIEW_CAUSE_H

#include "heaptally/analyze/cause.h"
#include "heaptally/model/result.h"
#include "heaptally/model/run.h"

extern const struct ht_column ht_resource_columns[];
extern const struct ht_column ht_leak_part_columns[];

/** The columns that ht_put_cause() fills. */
#define HT_CAUSE_COLUMNS                                                      \
	{ "caller", NULL, HT_TYPE_TEXT, HT_COLUMN_NO_CSV },                   \
		{ "cause", NULL, HT_TYPE_TEXT, HT_COLUMN_NO_CSV },            \
		{ "call", NULL, HT_TYPE_TEXT, HT_COLUMN_NO_CSV },             \
		{ "resources", NULL, HT_TYPE_TABLE, 0, ht_resource_columns }, \
	{                                                                     \
		"parts", NULL, HT_TYPE_TABLE, 0, ht_leak_part_columns         \
	}

void ht_put_cause(struct ht_result *table, const struct ht_run *run, const struct ht_cause *cause,
		  bool proven);
/** Puts one cell, with the sentences below. */
void ht_put_cause_sentences(struct ht_result *table, const struct ht_run *run,
			    const struct ht_cause *cause, bool proven);

/**
 * Adds sentences such as "24 file descriptors, opened in sensor_read and never closed. ", each with
 * a blank after it. Unless the leak is @p proven, they say "not yet" for "never".
 */
void ht_cause_add_sentences(struct ht_buffer *text, const struct ht_run *run,
			    const struct ht_cause *cause, bool proven);
/** Adds the clause "; raise OPTION", if the system has one for longer backtraces. */
void ht_add_depth_advice(struct ht_buffer *text, const struct ht_run *run);
/** Whether its blocks are allocated outside any call of the application, by exiting threads. */
bool ht_cause_has_no_caller(const struct ht_cause *cause);
/** Adds the first resource alone, as "24 file descriptors"; nothing if there is none. */
void ht_cause_add_resource(struct ht_buffer *text, const struct ht_cause *cause);

#endif
