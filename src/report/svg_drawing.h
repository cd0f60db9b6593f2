/**
 * @file
 * What the parts of the heat map's picture share: its measures, its paints and its shapes.
 */
#ifndef HT_REPORT_SVG_DRAWING_H
#define HT_REPORT_SVG_DRAWING_H

#include "heaptally/report/format.h"

enum layout {
	WIDTH = 1180,
	MARGIN = 28,
	TILES_TOP = 84,
	TILE_HEIGHT = 62,
	PLOT_TOP = 200,
	MOST_PLOT_HEIGHT = 480,
	TALLEST_BAND = 32,
	FOOTER_HEIGHT = 96,
	MAP_LEFT = 112,
	MAP_WIDTH = 520,
	BARS_LEFT = MAP_LEFT + MAP_WIDTH + 20,
	BARS_WIDTH = 150,
	LABELS_LEFT = BARS_LEFT + BARS_WIDTH + 28,
	LABEL_HEIGHT = 16,
	MOST_LABELS = 14,
	/** In characters. */
	LONGEST_LABEL = 28,
	LONGEST_TITLE = 70,
};

// Tints of the text's colour, so that the picture suits a light or a dark page.
#define FAINT "fill-opacity=\"0.7\""
#define FILL(colour) "fill=\"" colour "\""
#define PANEL "fill-opacity=\"0.045\""
#define STROKE(opacity) "fill=\"none\" stroke=\"currentColor\" stroke-opacity=\"" opacity "\""

struct ht_drawing {
	FILE *out;
	struct ht_buffer *name;
	const struct ht_result *report;
	const struct ht_result *bands;
	uint64_t start;
	uint64_t band_bytes;
	int band_count;
	int band_height;
	int bottom;
	double samples;
	/** NaN if the samples have no times. */
	double seconds;
};

int64_t ht_svg_integer(const struct ht_result *table, size_t row, const char *key);

const struct ht_result *ht_svg_child(const struct ht_result *table, const char *key);

/** Writes a name as character data, shortened to @p most characters. */
void ht_svg_name(const struct ht_drawing *drawing, const char *name, size_t most);

void ht_svg_start_text(FILE *out, double x, double y, const char *attributes);

/** For our own words alone: nothing is escaped. */
HT_PRINTF(5, 6)
void ht_svg_text(FILE *out, double x, double y, const char *attributes, const char *format, ...);

void ht_svg_box(FILE *out, double x, double y, double width, double height, const char *paint);

/** The map over time and the histogram, with their axes and legends. */
void ht_svg_plot(const struct ht_drawing *drawing);

#endif
