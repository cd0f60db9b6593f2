/**
 * @file
 * A table of `perf report`. report_layout.c learns its columns from the heading and cuts rows by
 * them; report_table.c turns the rows' rounded figures into samples and weights.
 */
#ifndef HT_PERF_READ_TEXT_REPORT_H
#define HT_PERF_READ_TEXT_REPORT_H

#include "heaptally/base/span.h"
#include "heaptally/model/recording.h"

enum ht_report_field {
	HT_FIELD_SELF,
	HT_FIELD_CHILDREN,
	HT_FIELD_SAMPLES,
	HT_FIELD_PERIOD,
	/** The fields before this one are numbers: one for each event of a group. */
	HT_FIELD_COMMAND,
	HT_FIELD_THREAD,
	HT_FIELD_DSO,
	HT_FIELD_SYMBOL,
	HT_FIELD_SOURCE_FILE,
	HT_FIELD_SOURCE_LINE,
	HT_FIELD_OTHER,
	HT_FIELD_COUNT,
};

enum { HT_REPORT_MOST_COLUMNS = 32 };

/** Zeroed before a heading. */
struct ht_report_layout {
	struct ht_report_column {
		enum ht_report_field field;
		/** In bytes, from the dotted line; 0 if there was none. */
		size_t start;
		size_t width;
	} columns[HT_REPORT_MOST_COLUMNS];
	size_t count;
	/** As given to `perf report -t`, or empty. */
	char separator[8];
	/** For --hierarchy: how many of the last columns are levels, of which a row holds one. */
	size_t levels;
};

struct ht_report_cells {
	/** Trimmed, and pointing into the line. Empty where there is no such column. */
	struct ht_span of[HT_FIELD_COUNT];
	/** For --hierarchy: the column at which the first number ends, and the level's text. */
	size_t indent;
	struct ht_span level_text;
};

/** Whether @p line is a heading. If so, the layout is the new table's. */
bool ht_report_layout_from_heading(struct ht_span line, struct ht_report_layout *ret);
/** Whether @p line is the dotted one under the heading. If so, takes the widths from it. */
bool ht_report_layout_add_widths(struct ht_report_layout *layout, struct ht_span line);
/** For text without comments, as from `perf report -q`: the likeliest columns for a row. */
bool ht_report_layout_guess(struct ht_span line, struct ht_report_layout *ret);
bool ht_report_layout_has(const struct ht_report_layout *layout, enum ht_report_field field);

/** Whether @p line is a row, with @p events numbers in each numeric cell. Graph lines are not. */
bool ht_report_cut_row(const struct ht_report_layout *layout, size_t events, struct ht_span line,
		       struct ht_report_cells *ret);
/** Splits a Symbol cell such as "[k] schedule" into its mode letter and its name. */
bool ht_report_split_symbol(struct ht_span cell, char *mode, struct ht_span *ret);

struct ht_report_row {
	uint32_t location;
	uint32_t label;
	double self_percent;
	double children_percent;
	/** The Samples and Period cells, where the table has them. */
	struct ht_amount self;
};

struct ht_report_table {
	HT_VECTOR_OF(struct ht_report_row);
	bool has_percents;
	bool has_children;
	bool has_samples;
	bool has_periods;
	/** The sum of the event's periods, from the heading; 0 if unknown. */
	uint64_t event_count;
	/** The bounds of the heading's rounded number of samples; 0 if unknown. */
	uint64_t least_samples;
	uint64_t most_samples;
};

/** Adds the rows to @p recording, whose chosen event they are of. */
struct ht_error *ht_report_table_add(struct ht_report_table *table, struct ht_recording *recording);

#endif
