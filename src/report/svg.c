/* The heat map as SVG. Addresses run down the side, shared by the map and the histogram. */
#include "heaptally/report/svg.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "heaptally/report/xml.h"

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

/** From few samples to many. They darken steadily, so they read in grey too. */
static const char *const shades[] = { FILL("#fbd98b"), FILL("#f9bb5c"), FILL("#f5993d"),
				      FILL("#ec742c"), FILL("#da4f27"), FILL("#bb2f2b"),
				      FILL("#901a33"), FILL("#5c0f33") };

struct drawing {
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

static int64_t integer_of(const struct ht_result *table, size_t row, const char *key)
{
	return ht_result_find(table, row, key)->integer;
}

static const struct ht_result *child_of(const struct ht_result *table, const char *key)
{
	return ht_result_find(table, 0, key)->child;
}

/** Writes a name as character data, shortened to @p most characters. */
static void write_name(const struct drawing *drawing, const char *name, size_t most)
{
	ht_buffer_clear(drawing->name);
	ht_text_add_short(drawing->name, name, most);
	ht_xml_text(drawing->out, ht_buffer_text(drawing->name));
}

static void start_text(FILE *out, double x, double y, const char *attributes)
{
	fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
}

/** For our own words alone: nothing is escaped. */
HT_PRINTF(5, 6)
static void draw_text(FILE *out, double x, double y, const char *attributes, const char *format,
		      ...)
{
	va_list arguments;

	start_text(out, x, y, attributes);
	va_start(arguments, format);
	vfprintf(out, format, arguments);
	va_end(arguments);
	fputs("</text>\n", out);
}

static void draw_box(FILE *out, double x, double y, double width, double height, const char *paint)
{
	fprintf(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" %s/>\n", x, y,
		width, height, paint);
}

static void draw_heading(const struct drawing *drawing)
{
	const struct ht_result *report = drawing->report;
	const struct ht_cell *text_pages = ht_result_find(report, 0, "text_pages");
	struct ht_number_text page = ht_size_text((uint64_t)integer_of(report, 0, "page_size"));
	int64_t lost = integer_of(report, 0, "lost");
	FILE *out = drawing->out;

	start_text(out, MARGIN, 42, "font-size=\"20\" font-weight=\"600\"");
	fputs("Code heat map of ", out);
	write_name(drawing, ht_path_tail(ht_result_find(report, 0, "binary")->text, 1),
		   LONGEST_TITLE);
	fputs("</text>\n", out);

	start_text(out, MARGIN, 64, "font-size=\"13\" " FAINT);
	fprintf(out, "%s of the recording's %s samples, ",
		ht_grouped((int64_t)drawing->samples).text,
		ht_grouped(integer_of(report, 0, "samples")).text);
	if (text_pages->known)
		fprintf(out, "in code that spans %s page%s of %s.",
			ht_grouped(text_pages->integer).text,
			ht_plural((uint64_t)text_pages->integer), page.text);
	else
		fprintf(out, "in pages of %s. The binary was not at hand.", page.text);
	if (lost > 0)
		fprintf(out, " perf lost %s more.", ht_grouped(lost).text);
	fputs("</text>\n", out);
}

static void draw_tiles(const struct drawing *drawing)
{
	enum { GAP = 12, PADDING = 14 };
	const struct ht_result *coverage = child_of(drawing->report, "coverage");
	size_t count = ht_result_row_count(coverage);
	double step = (double)(WIDTH - 2 * MARGIN + GAP) / (double)count;
	FILE *out = drawing->out;

	for (size_t row = 0; row < count; row++) {
		const struct ht_cell *ordered = ht_result_find(coverage, row, "pages_if_ordered");
		int64_t pages = integer_of(coverage, row, "pages");
		double left = MARGIN + step * (double)row;

		draw_box(out, left, TILES_TOP, step - GAP, TILE_HEIGHT, PANEL);
		draw_text(out, left + PADDING, TILES_TOP + 28,
			  "font-size=\"20\" font-weight=\"600\"", "%s page%s",
			  ht_grouped(pages).text, ht_plural((uint64_t)pages));
		draw_text(out, left + PADDING, TILES_TOP + 48, FAINT,
			  "hold%s %" PRId64 "%% of the samples", pages == 1 ? "s" : "",
			  integer_of(coverage, row, "percent"));
		if (ordered->known && ordered->integer < pages)
			draw_text(out, left + step - GAP - PADDING, TILES_TOP + 28,
				  "text-anchor=\"end\" fill=\"#1a7f37\"", "%s if ordered",
				  ht_grouped(ordered->integer).text);
	}
}

static int band_top(const struct drawing *drawing, size_t row)
{
	return PLOT_TOP + (int)integer_of(drawing->bands, row, "index") * drawing->band_height;
}

static void draw_address_axis(const struct drawing *drawing)
{
	enum { CLOSEST_TICKS = 30 };
	const char *kind = ht_result_find(drawing->report, 0, "addresses")->text;
	FILE *out = drawing->out;
	int step = 1;

	while (step * drawing->band_height < CLOSEST_TICKS)
		step *= 2;
	draw_text(out, MAP_LEFT - 10, PLOT_TOP - 14, "text-anchor=\"end\" font-weight=\"600\"",
		  "%s", strcmp(kind, "virtual") == 0 ? "Address" : "File offset");
	draw_box(out, MAP_LEFT, PLOT_TOP, MAP_WIDTH, drawing->bottom - PLOT_TOP, PANEL);
	draw_box(out, BARS_LEFT, PLOT_TOP, BARS_WIDTH, drawing->bottom - PLOT_TOP, PANEL);
	for (int band = 0; band <= drawing->band_count; band += step) {
		int y = PLOT_TOP + band * drawing->band_height;

		fprintf(out, "<path d=\"M%d %d.5h%dM%d %d.5h%d\" " STROKE("0.13") "/>\n",
			MAP_LEFT - 5, y, MAP_WIDTH + 5, BARS_LEFT, y, BARS_WIDTH);
		draw_text(out, MAP_LEFT - 10, y + 4,
			  "text-anchor=\"end\" font-family=\"monospace\" font-size=\"11\" " FAINT,
			  "0x%" PRIx64, drawing->start + (uint64_t)band * drawing->band_bytes);
	}
}

/** Ticks at multiples of 1, 2 or 5, for values from 0 to @p highest over @p width. */
static void draw_scale(const struct drawing *drawing, int left, int width, double highest,
		       const char *unit)
{
	enum { CLOSEST_TICKS = 52 };
	double least = highest * CLOSEST_TICKS / width;
	double power = pow(10, floor(log10(least)));
	double step = power * (least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);

	for (int tick = 0; tick * step <= highest; tick++) {
		double x = left + round(tick * step / highest * width);

		fprintf(drawing->out, "<path d=\"M%.1f %dv5\" " STROKE("0.6") "/>\n", x + 0.5,
			drawing->bottom);
		draw_text(drawing->out, x, drawing->bottom + 18,
			  "text-anchor=\"middle\" font-size=\"11\" " FAINT, "%g%s", tick * step,
			  unit);
	}
}

/** On a logarithmic scale, so that a single sample still shows beside the peak. */
static size_t shade_of(double samples, double peak)
{
	size_t darkest = HT_COUNT_OF(shades) - 1;

	return peak > 1 ? (size_t)lround(log(samples) / log(peak) * (double)darkest) : 0;
}

static void draw_shade(const struct drawing *drawing, size_t shade, double peak)
{
	fprintf(drawing->out, "<path shape-rendering=\"crispEdges\" %s d=\"M0 0", shades[shade]);
	for (size_t row = 0; row < ht_result_row_count(drawing->bands); row++) {
		const struct ht_cell *slices = ht_result_find(drawing->bands, row, "slices");
		const double *values = slices->series.values;
		size_t count = slices->series.count;

		for (size_t first = 0, past = 0; first < count; first = HT_MAX(past, first + 1)) {
			past = first;
			while (past < count && values[past] > 0 &&
			       shade_of(values[past], peak) == shade)
				past++;
			size_t left = MAP_LEFT + first * MAP_WIDTH / count;
			if (past > first)
				fprintf(drawing->out, "M%zu %dH%zuv%dH%zuz", left,
					band_top(drawing, row), MAP_LEFT + past * MAP_WIDTH / count,
					drawing->band_height, left);
		}
	}
	fputs("\"/>\n", drawing->out);
}

static void draw_legend(const struct drawing *drawing, double peak, size_t slice_count)
{
	enum { SWATCH = 18, KEY_LEFT = MAP_LEFT + 14 };
	int y = drawing->bottom + 42;
	int right = KEY_LEFT + SWATCH * (int)HT_COUNT_OF(shades);

	draw_text(drawing->out, MAP_LEFT, y + 10, FAINT, "1");
	for (size_t shade = 0; shade < HT_COUNT_OF(shades); shade++)
		draw_box(drawing->out, KEY_LEFT + SWATCH * (double)shade, y, SWATCH, 12,
			 shades[peak > 1 ? shade : 0]);
	draw_text(drawing->out, right + 6, y + 10, FAINT,
		  "%s sample%s in a cell of %s by %.3g s (log scale)",
		  ht_grouped((int64_t)peak).text, ht_plural((uint64_t)peak),
		  ht_size_text(drawing->band_bytes).text, drawing->seconds / (double)slice_count);
}

static void draw_map(const struct drawing *drawing)
{
	size_t slice_count = 0;
	double peak = 1;

	draw_text(drawing->out, MAP_LEFT, PLOT_TOP - 14, "font-weight=\"600\"",
		  "Samples over time");
	if (isnan(drawing->seconds)) {
		draw_text(drawing->out, MAP_LEFT + 12, PLOT_TOP + 20, FAINT,
			  "The samples have no times to spread them over.");
		return;
	}
	for (size_t row = 0; row < ht_result_row_count(drawing->bands); row++) {
		const struct ht_cell *slices = ht_result_find(drawing->bands, row, "slices");

		slice_count = slices->series.count;
		for (size_t i = 0; i < slice_count; i++)
			peak = fmax(peak, slices->series.values[i]);
	}
	for (size_t shade = 0; shade < HT_COUNT_OF(shades); shade++)
		draw_shade(drawing, shade, peak);
	draw_scale(drawing, MAP_LEFT, MAP_WIDTH, drawing->seconds, " s");
	draw_legend(drawing, peak, slice_count);
}

static double band_percent(const struct drawing *drawing, size_t row)
{
	return ht_percent((double)integer_of(drawing->bands, row, "samples"), drawing->samples);
}

static double bar_width(const struct drawing *drawing, size_t row, double peak_percent)
{
	return fmax(1.5, band_percent(drawing, row) / peak_percent * BARS_WIDTH);
}

/** The band's hottest function, or else its address. */
static void write_band_name(const struct drawing *drawing, size_t row, size_t most)
{
	const struct ht_cell *name = ht_result_find(drawing->bands, row, "name");
	uint64_t index = (uint64_t)integer_of(drawing->bands, row, "index");

	if (name->known)
		write_name(drawing, name->text, most);
	else
		fprintf(drawing->out, "code from 0x%" PRIx64,
			drawing->start + index * drawing->band_bytes);
}

/** Whether @p row is among the hottest @p count. */
static bool is_labelled(const struct drawing *drawing, size_t row, size_t count)
{
	size_t hotter = 0;

	for (size_t other = 0; other < ht_result_row_count(drawing->bands); other++) {
		int order = HT_COMPARE(band_percent(drawing, other), band_percent(drawing, row));
		hotter += order > 0 || (order == 0 && other < row);
	}
	return hotter < count;
}

static double band_middle(const struct drawing *drawing, size_t row)
{
	return band_top(drawing, row) + drawing->band_height / 2.0;
}

static void draw_label(const struct drawing *drawing, size_t row, double y, double peak_percent)
{
	int64_t others = integer_of(drawing->bands, row, "others");
	double percent = band_percent(drawing, row);
	FILE *out = drawing->out;

	fprintf(out, "<path d=\"M%.1f %.1fH%dL%d %.1fh4\" " STROKE("0.3") "/>\n",
		BARS_LEFT + bar_width(drawing, row, peak_percent) + 2, band_middle(drawing, row),
		BARS_LEFT + BARS_WIDTH + 4, LABELS_LEFT - 4, y);
	draw_text(out, LABELS_LEFT + 40, y + 4, "text-anchor=\"end\" font-weight=\"600\"", "%.*f%%",
		  percent < 99.95, percent);
	start_text(out, LABELS_LEFT + 48, y + 4, "font-size=\"12\"");
	write_band_name(drawing, row, LONGEST_LABEL);
	if (others)
		fprintf(out,
			"<tspan dx=\"5\" font-size=\"10\" " FAINT ">and %" PRId64 " more</tspan>",
			others);
	fputs("</text>\n", out);
}

/** Crowded labels are pushed down, and pushed up; halfway between, they still do not touch. */
static void draw_labels(const struct drawing *drawing, double peak_percent)
{
	size_t room = HT_MIN((size_t)(drawing->bottom - PLOT_TOP) / LABEL_HEIGHT, MOST_LABELS);
	size_t rows[MOST_LABELS];
	double pushed_down[MOST_LABELS];
	size_t count = 0;
	double y = PLOT_TOP - LABEL_HEIGHT / 2.0;

	for (size_t row = 0; row < ht_result_row_count(drawing->bands) && count < room; row++) {
		if (!is_labelled(drawing, row, room))
			continue;
		y = fmax(band_middle(drawing, row), y + LABEL_HEIGHT);
		rows[count] = row;
		pushed_down[count++] = y;
	}
	y = drawing->bottom + LABEL_HEIGHT / 2.0;
	for (size_t i = count; i-- > 0;) {
		double highest = PLOT_TOP + ((double)i + 0.5) * LABEL_HEIGHT;
		double lowest = drawing->bottom - ((double)(count - i) - 0.5) * LABEL_HEIGHT;

		y = fmin(band_middle(drawing, rows[i]), y - LABEL_HEIGHT);
		draw_label(drawing, rows[i], fmin(fmax((y + pushed_down[i]) / 2, highest), lowest),
			   peak_percent);
	}
}

static void draw_histogram(const struct drawing *drawing)
{
	enum { LONGEST_TIP = 200, ROOM_FOR_A_GAP = 6 };
	size_t rows = ht_result_row_count(drawing->bands);
	int gap = drawing->band_height >= ROOM_FOR_A_GAP;
	double peak_percent = 0;
	FILE *out = drawing->out;

	for (size_t row = 0; row < rows; row++)
		peak_percent = fmax(peak_percent, band_percent(drawing, row));
	draw_text(out, BARS_LEFT, PLOT_TOP - 14, "font-weight=\"600\"", "Share per %s",
		  ht_size_text(drawing->band_bytes).text);
	draw_text(out, LABELS_LEFT + 48, PLOT_TOP - 14, "font-weight=\"600\"", "%s",
		  ht_result_row_count(child_of(drawing->report, "functions")) ?
			  "Hottest function there" :
			  "Hottest");
	for (size_t row = 0; row < rows; row++) {
		fprintf(out,
			"<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\" "
			"fill=\"#da4f27\"><title>",
			BARS_LEFT, band_top(drawing, row) + gap,
			bar_width(drawing, row, peak_percent), drawing->band_height - gap);
		write_band_name(drawing, row, LONGEST_TIP);
		fprintf(out, ": %s</title></rect>\n",
			ht_grouped(integer_of(drawing->bands, row, "samples")).text);
	}
	draw_scale(drawing, BARS_LEFT, BARS_WIDTH, peak_percent, "%");
	draw_labels(drawing, peak_percent);
}

static void draw_huge_region(const struct drawing *drawing)
{
	const struct ht_result *region = child_of(drawing->report, "huge_region");
	uint64_t bytes = (uint64_t)integer_of(region, 0, "bytes");
	double bands = (double)bytes / (double)drawing->band_bytes;
	int legend = drawing->bottom + 68;

	if (bytes == 0 || bands >= drawing->band_count)
		return;
	fprintf(drawing->out,
		"<path d=\"M%d %.1fH%dM%d %dh24\" stroke=\"#2f81f7\" stroke-width=\"1.5\" "
		"stroke-dasharray=\"6 3\"/>\n",
		MAP_LEFT, PLOT_TOP + bands * drawing->band_height, BARS_LEFT + BARS_WIDTH, MAP_LEFT,
		legend);
	draw_text(drawing->out, MAP_LEFT + 32, legend + 4, FAINT,
		  "End of the huge-page region: the %s above it hold %.1f%% of the samples",
		  ht_size_text(bytes).text,
		  ht_percent((double)integer_of(region, 0, "samples"), drawing->samples));
}

/** A picture that stands @p alone brings its own ink and paper. */
static struct ht_error *draw(FILE *out, const struct ht_result *result, bool alone)
{
	const struct ht_cell *cell = ht_result_find(result, 0, "picture");
	if (!cell || !cell->known)
		return NULL;

	ht_scoped(ht_buffer) name = { 0 };
	const struct ht_result *picture = cell->child;
	struct drawing drawing = {
		.out = out,
		.name = &name,
		.report = result,
		.bands = child_of(picture, "bands"),
		.start = ht_result_find(picture, 0, "start")->address,
		.band_bytes = (uint64_t)integer_of(picture, 0, "band_bytes"),
		.band_count = (int)integer_of(picture, 0, "band_count"),
		.samples = (double)integer_of(result, 0, "samples_in_binary"),
		.seconds = ht_result_find(picture, 0, "seconds")->real,
	};
	drawing.band_height = HT_MIN(MOST_PLOT_HEIGHT / drawing.band_count, TALLEST_BAND);
	drawing.bottom = PLOT_TOP + drawing.band_count * drawing.band_height;

	int height = drawing.bottom + FOOTER_HEIGHT;
	fprintf(out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" width=\"%d\" "
		"height=\"%d\" role=\"img\" aria-label=\"Code heat map\" font-size=\"12\" "
		"font-family=\"Helvetica, Arial, sans-serif\" fill=\"currentColor\"%s>\n",
		WIDTH, height, WIDTH, height, alone ? " color=\"#1f2328\"" : "");
	if (alone)
		draw_box(out, 0, 0, WIDTH, height, FILL("#ffffff"));
	draw_heading(&drawing);
	draw_tiles(&drawing);
	draw_address_axis(&drawing);
	draw_map(&drawing);
	draw_histogram(&drawing);
	draw_huge_region(&drawing);
	fputs("</svg>\n", out);
	return ht_buffer_check(&name);
}

struct ht_error *ht_svg_heatmap(FILE *out, const struct ht_result *result)
{
	return draw(out, result, false);
}

struct ht_error *ht_write_svg(FILE *out, const struct ht_report *report,
			      const struct ht_style *style)
{
	(void)style;
	return draw(out, report->result, true);
}
