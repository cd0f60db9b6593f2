/* The heat map's plot. Addresses run down the side, shared by the map and the histogram. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "heaptally/base/number.h"
#include "report/svg_drawing.h"

/** From few samples to many. They darken steadily, so they read in grey too. */
static const char *const shades[] = { FILL("#fbd98b"), FILL("#f9bb5c"), FILL("#f5993d"),
				      FILL("#ec742c"), FILL("#da4f27"), FILL("#bb2f2b"),
				      FILL("#901a33"), FILL("#5c0f33") };

static int band_top(const struct ht_drawing *drawing, size_t row)
{
	return PLOT_TOP + (int)ht_svg_integer(drawing->bands, row, "index") * drawing->band_height;
}

static void draw_address_axis(const struct ht_drawing *drawing)
{
	enum { CLOSEST_TICKS = 30 };
	const char *kind = ht_result_find(drawing->report, 0, "addresses")->text;
	FILE *out = drawing->out;
	int step = 1;

	while (step * drawing->band_height < CLOSEST_TICKS)
		step *= 2;
	ht_svg_text(out, MAP_LEFT - 10, PLOT_TOP - 14, "text-anchor=\"end\" font-weight=\"600\"",
		    "%s", strcmp(kind, "virtual") == 0 ? "Address" : "File offset");
	ht_svg_box(out, MAP_LEFT, PLOT_TOP, MAP_WIDTH, drawing->bottom - PLOT_TOP, PANEL);
	ht_svg_box(out, BARS_LEFT, PLOT_TOP, BARS_WIDTH, drawing->bottom - PLOT_TOP, PANEL);
	for (int band = 0; band <= drawing->band_count; band += step) {
		int y = PLOT_TOP + band * drawing->band_height;

		fprintf(out, "<path d=\"M%d %d.5h%dM%d %d.5h%d\" " STROKE("0.13") "/>\n",
			MAP_LEFT - 5, y, MAP_WIDTH + 5, BARS_LEFT, y, BARS_WIDTH);
		ht_svg_text(out, MAP_LEFT - 10, y + 4,
			    "text-anchor=\"end\" font-family=\"monospace\" font-size=\"11\" " FAINT,
			    "0x%" PRIx64, drawing->start + (uint64_t)band * drawing->band_bytes);
	}
}

/** Ticks at multiples of 1, 2 or 5, for values from 0 to @p highest over @p width. */
static void draw_scale(const struct ht_drawing *drawing, int left, int width, double highest,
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
		ht_svg_text(drawing->out, x, drawing->bottom + 18,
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

static void draw_shade(const struct ht_drawing *drawing, size_t shade, double peak)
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

static void draw_legend(const struct ht_drawing *drawing, double peak, size_t slice_count)
{
	enum { SWATCH = 18, KEY_LEFT = MAP_LEFT + 14 };
	int y = drawing->bottom + 42;
	int right = KEY_LEFT + SWATCH * (int)HT_COUNT_OF(shades);

	ht_svg_text(drawing->out, MAP_LEFT, y + 10, FAINT, "1");
	for (size_t shade = 0; shade < HT_COUNT_OF(shades); shade++)
		ht_svg_box(drawing->out, KEY_LEFT + SWATCH * (double)shade, y, SWATCH, 12,
			   shades[peak > 1 ? shade : 0]);
	ht_svg_text(drawing->out, right + 6, y + 10, FAINT,
		    "%s sample%s in a cell of %s by %.3g s (log scale)",
		    ht_grouped((int64_t)peak).text, ht_plural((uint64_t)peak),
		    ht_size_text(drawing->band_bytes).text, drawing->seconds / (double)slice_count);
}

static void draw_map(const struct ht_drawing *drawing)
{
	size_t slice_count = 0;
	double peak = 1;

	ht_svg_text(drawing->out, MAP_LEFT, PLOT_TOP - 14, "font-weight=\"600\"",
		    "Samples over time");
	if (isnan(drawing->seconds)) {
		ht_svg_text(drawing->out, MAP_LEFT + 12, PLOT_TOP + 20, FAINT,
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

static double band_percent(const struct ht_drawing *drawing, size_t row)
{
	return ht_percent((double)ht_svg_integer(drawing->bands, row, "samples"), drawing->samples);
}

static double bar_width(const struct ht_drawing *drawing, size_t row, double peak_percent)
{
	return fmax(1.5, band_percent(drawing, row) / peak_percent * BARS_WIDTH);
}

/** The band's hottest function, or else its address. */
static void write_band_name(const struct ht_drawing *drawing, size_t row, size_t most)
{
	const struct ht_cell *name = ht_result_find(drawing->bands, row, "name");
	uint64_t index = (uint64_t)ht_svg_integer(drawing->bands, row, "index");

	if (name->known)
		ht_svg_name(drawing, name->text, most);
	else
		fprintf(drawing->out, "code from 0x%" PRIx64,
			drawing->start + index * drawing->band_bytes);
}

/** Whether @p row is among the hottest @p count. */
static bool is_labelled(const struct ht_drawing *drawing, size_t row, size_t count)
{
	size_t hotter = 0;

	for (size_t other = 0; other < ht_result_row_count(drawing->bands); other++) {
		int order = HT_COMPARE(band_percent(drawing, other), band_percent(drawing, row));
		hotter += order > 0 || (order == 0 && other < row);
	}
	return hotter < count;
}

static double band_middle(const struct ht_drawing *drawing, size_t row)
{
	return band_top(drawing, row) + drawing->band_height / 2.0;
}

static void draw_label(const struct ht_drawing *drawing, size_t row, double y, double peak_percent)
{
	int64_t others = ht_svg_integer(drawing->bands, row, "others");
	double percent = band_percent(drawing, row);
	FILE *out = drawing->out;

	fprintf(out, "<path d=\"M%.1f %.1fH%dL%d %.1fh4\" " STROKE("0.3") "/>\n",
		BARS_LEFT + bar_width(drawing, row, peak_percent) + 2, band_middle(drawing, row),
		BARS_LEFT + BARS_WIDTH + 4, LABELS_LEFT - 4, y);
	ht_svg_text(out, LABELS_LEFT + 40, y + 4, "text-anchor=\"end\" font-weight=\"600\"",
		    "%.*f%%", percent < 99.95, percent);
	ht_svg_start_text(out, LABELS_LEFT + 48, y + 4, "font-size=\"12\"");
	write_band_name(drawing, row, LONGEST_LABEL);
	if (others)
		fprintf(out,
			"<tspan dx=\"5\" font-size=\"10\" " FAINT ">and %" PRId64 " more</tspan>",
			others);
	fputs("</text>\n", out);
}

/** Crowded labels are pushed down, and pushed up; halfway between, they still do not touch. */
static void draw_labels(const struct ht_drawing *drawing, double peak_percent)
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

static void draw_histogram(const struct ht_drawing *drawing)
{
	enum { LONGEST_TIP = 200, ROOM_FOR_A_GAP = 6 };
	size_t rows = ht_result_row_count(drawing->bands);
	int gap = drawing->band_height >= ROOM_FOR_A_GAP;
	double peak_percent = 0;
	FILE *out = drawing->out;

	for (size_t row = 0; row < rows; row++)
		peak_percent = fmax(peak_percent, band_percent(drawing, row));
	ht_svg_text(out, BARS_LEFT, PLOT_TOP - 14, "font-weight=\"600\"", "Share per %s",
		    ht_size_text(drawing->band_bytes).text);
	ht_svg_text(out, LABELS_LEFT + 48, PLOT_TOP - 14, "font-weight=\"600\"", "%s",
		    ht_result_row_count(ht_svg_child(drawing->report, "functions")) ?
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
			ht_grouped(ht_svg_integer(drawing->bands, row, "samples")).text);
	}
	draw_scale(drawing, BARS_LEFT, BARS_WIDTH, peak_percent, "%");
	draw_labels(drawing, peak_percent);
}

static void draw_huge_region(const struct ht_drawing *drawing)
{
	const struct ht_result *region = ht_svg_child(drawing->report, "huge_region");
	uint64_t bytes = (uint64_t)ht_svg_integer(region, 0, "bytes");
	double bands = (double)bytes / (double)drawing->band_bytes;
	int legend = drawing->bottom + 68;

	if (bytes == 0 || bands >= drawing->band_count)
		return;
	fprintf(drawing->out,
		"<path d=\"M%d %.1fH%dM%d %dh24\" stroke=\"#2f81f7\" stroke-width=\"1.5\" "
		"stroke-dasharray=\"6 3\"/>\n",
		MAP_LEFT, PLOT_TOP + bands * drawing->band_height, BARS_LEFT + BARS_WIDTH, MAP_LEFT,
		legend);
	ht_svg_text(drawing->out, MAP_LEFT + 32, legend + 4, FAINT,
		    "End of the huge-page region: the %s above it hold %.1f%% of the samples",
		    ht_size_text(bytes).text,
		    ht_percent((double)ht_svg_integer(region, 0, "samples"), drawing->samples));
}

void ht_svg_plot(const struct ht_drawing *drawing)
{
	draw_address_axis(drawing);
	draw_map(drawing);
	draw_histogram(drawing);
	draw_huge_region(drawing);
}
