/* The heat map as SVG: a heading and its main figures, above the plot. */
#include <inttypes.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "report/svg_drawing.h"

static void draw_heading(const struct ht_drawing *drawing)
{
	const struct ht_result *report = drawing->report;
	const struct ht_cell *text_pages = ht_result_find(report, 0, "text_pages");
	struct ht_number_text page = ht_size_text((uint64_t)ht_svg_integer(report, 0, "page_size"));
	int64_t lost = ht_svg_integer(report, 0, "lost");
	FILE *out = drawing->out;

	ht_svg_start_text(out, MARGIN, 42, "font-size=\"20\" font-weight=\"600\"");
	fputs("Code heat map of ", out);
	ht_svg_name(drawing, ht_path_tail(ht_result_find(report, 0, "binary")->text, 1),
		    LONGEST_TITLE);
	fputs("</text>\n", out);

	ht_svg_start_text(out, MARGIN, 64, "font-size=\"13\" " FAINT);
	fprintf(out, "%s of the recording's %s samples, ",
		ht_grouped((int64_t)drawing->samples).text,
		ht_grouped(ht_svg_integer(report, 0, "samples")).text);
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

static void draw_tiles(const struct ht_drawing *drawing)
{
	enum { GAP = 12, PADDING = 14 };
	const struct ht_result *coverage = ht_svg_child(drawing->report, "coverage");
	size_t count = ht_result_row_count(coverage);
	double step = (double)(WIDTH - 2 * MARGIN + GAP) / (double)count;
	FILE *out = drawing->out;

	for (size_t row = 0; row < count; row++) {
		const struct ht_cell *ordered = ht_result_find(coverage, row, "pages_if_ordered");
		int64_t pages = ht_svg_integer(coverage, row, "pages");
		double left = MARGIN + step * (double)row;

		ht_svg_box(out, left, TILES_TOP, step - GAP, TILE_HEIGHT, PANEL);
		ht_svg_text(out, left + PADDING, TILES_TOP + 28,
			    "font-size=\"20\" font-weight=\"600\"", "%s page%s",
			    ht_grouped(pages).text, ht_plural((uint64_t)pages));
		ht_svg_text(out, left + PADDING, TILES_TOP + 48, FAINT,
			    "hold%s %" PRId64 "%% of the samples", pages == 1 ? "s" : "",
			    ht_svg_integer(coverage, row, "percent"));
		if (ordered->known && ordered->integer < pages)
			ht_svg_text(out, left + step - GAP - PADDING, TILES_TOP + 28,
				    "text-anchor=\"end\" fill=\"#1a7f37\"", "%s if ordered",
				    ht_grouped(ordered->integer).text);
	}
}

/** A picture that stands @p alone brings its own ink and paper. */
static struct ht_error *draw(FILE *out, const struct ht_result *result, bool alone)
{
	const struct ht_cell *cell = ht_result_find(result, 0, "picture");
	if (!cell || !cell->known)
		return NULL;

	ht_scoped(ht_buffer) name = { 0 };
	const struct ht_result *picture = cell->child;
	struct ht_drawing drawing = {
		.out = out,
		.name = &name,
		.report = result,
		.bands = ht_svg_child(picture, "bands"),
		.start = ht_result_find(picture, 0, "start")->address,
		.band_bytes = (uint64_t)ht_svg_integer(picture, 0, "band_bytes"),
		.band_count = (int)ht_svg_integer(picture, 0, "band_count"),
		.samples = (double)ht_svg_integer(result, 0, "samples_in_binary"),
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
		ht_svg_box(out, 0, 0, WIDTH, height, FILL("#ffffff"));
	draw_heading(&drawing);
	draw_tiles(&drawing);
	ht_svg_plot(&drawing);
	fputs("</svg>\n", out);
	return ht_buffer_check(&name);
}

struct ht_error *ht_svg_heatmap(FILE *out, const struct ht_result *result)
{
	return draw(out, result, false);
}

struct ht_error *ht_write_svg(FILE *out, const struct ht_report *report)
{
	return draw(out, report->result, true);
}
