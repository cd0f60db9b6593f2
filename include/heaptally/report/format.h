/**
 * @file
 * The output formats. Each is one function in a file of its own, and a row in format.c.
 */
#ifndef HT_REPORT_FORMAT_H
#define HT_REPORT_FORMAT_H

#include <stdio.h>

#include "heaptally/model/perf_arm.h"
#include "heaptally/model/result.h"

/** Need not check its writes: the stream is checked when it is closed. */
typedef struct ht_error *ht_write_fn(FILE *out, const struct ht_report *report);

/** Which commands offer a format. */
enum ht_format_class {
	/** Any result: text, JSON, CSV, Markdown, HTML. */
	HT_FORMATS_RESULT = 1 << 0,
	/** Needs the report's profile: folded stacks, pprof. */
	HT_FORMATS_PROFILE = 1 << 1,
	HT_FORMATS_PICTURE = 1 << 2,
};

struct ht_format {
	const char *name;
	/** The endings of file names that choose it; unused ones are NULL. */
	const char *extensions[3];
	enum ht_format_class class;
	/** Whether it shows every row unless --top says otherwise. */
	bool shows_all;
	/** Whether it reads the report's profile, whose stacks are then all named first. */
	bool reads_profile;
	/** Whether it draws the report's map and usage, which are worked out only then. */
	bool draws;
	/** Whether it must not go to a terminal. */
	bool binary;
	/** Where showing all rows stops, to keep the file small; 0 for no limit. */
	size_t most_rows;
	ht_write_fn *write;
};

/** Ended by an entry without a name. */
extern const struct ht_format ht_formats[];

/** NULL if there is none. */
const struct ht_format *ht_format_by_name(const char *name);
const struct ht_format *ht_format_by_extension(const char *path);

ht_write_fn ht_write_text;
ht_write_fn ht_write_json;
ht_write_fn ht_write_csv;
ht_write_fn ht_write_markdown;
ht_write_fn ht_write_html;
ht_write_fn ht_write_folded;
ht_write_fn ht_write_pprof;
/** A heat map's picture, which holds no script and refers to nothing outside itself. */
ht_write_fn ht_write_svg;
/** The same as an <svg> element that a page can hold; nothing if @p result has no "picture". */
struct ht_error *ht_svg_heatmap(FILE *out, const struct ht_result *result);

/* The writers below are not in ht_formats, since each serves one command. */

/** The classic mode's layout, from the report's @c alike. */
ht_write_fn ht_write_classic;
/**
 * JUnit XML: a test case for each row of the table "checks", from its cells "rule", "title",
 * "status", "message" and "frames". What is inconclusive is an error, so that it never shows green.
 */
ht_write_fn ht_write_junit;
/** A heat map's functions, hottest first, as symbols for lld's --symbol-ordering-file. */
ht_write_fn ht_write_lld_order;
/** The same as sections, for gold's --section-ordering-file. */
ht_write_fn ht_write_gold_order;
/** The same as a script for GNU ld's -T, which adds to the default one. */
ht_write_fn ht_write_ld_order;
/** How many functions those files would name. PLT stubs and odd names are left out. */
size_t ht_order_count(const struct ht_result *result);

/** Writes the line of RUNS.jsonl for one run, of which all is known. */
void ht_run_file_write(FILE *out, const struct ht_arm *arm);

#endif
