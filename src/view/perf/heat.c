/* The result of `perf heatmap`. */
#include <inttypes.h>

#include "heaptally/base/number.h"
#include "heaptally/view/perf/reports.h"
#include "view/cut.h"

enum { NAMED_PER_PAGE = 8 };

static const unsigned covered_percents[] = { 50, 90, 99, 100 };

static const struct ht_column region_columns[] = {
	{ "address", NULL, HT_TYPE_ADDRESS },
	{ "bytes", NULL, HT_TYPE_BYTES },
	{ "samples", NULL, HT_TYPE_COUNT },
	{ 0 },
};

static const struct ht_column coverage_columns[] = {
	{ "percent", NULL, HT_TYPE_COUNT },
	{ NULL, "Samples", HT_TYPE_TEXT },
	{ "pages", "Pages", HT_TYPE_COUNT, HT_COLUMN_STRONG },
	{ "functions", "Functions", HT_TYPE_COUNT, HT_COLUMN_OPTIONAL },
	{ "function_bytes", "Their bytes", HT_TYPE_BYTES, HT_COLUMN_OPTIONAL },
	{ "pages_if_ordered", "Pages they fill", HT_TYPE_COUNT, HT_COLUMN_OPTIONAL },
	{ 0 },
};

static const struct ht_column symbol_columns[] = {
	{ "name", NULL, HT_TYPE_TEXT },
	{ "samples", NULL, HT_TYPE_COUNT },
	{ 0 },
};

static const struct ht_column page_columns[] = {
	{ "address", "Page", HT_TYPE_ADDRESS, HT_COLUMN_STRONG },
	{ "samples", "Samples", HT_TYPE_COUNT },
	{ "percent", "Share", HT_TYPE_PERCENT, HT_COLUMN_BAR },
	{ "percent_of_peak", "Of peak", HT_TYPE_PERCENT },
	{ "in_huge_region", NULL, HT_TYPE_BOOL },
	{ NULL, "Huge region", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ "symbols", NULL, HT_TYPE_TABLE, HT_COLUMN_CSV, symbol_columns },
	{ NULL, "Symbols", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_OPTIONAL },
	{ 0 },
};

static const struct ht_column function_columns[] = {
	{ "name", NULL, HT_TYPE_TEXT },	      { "symbol", NULL, HT_TYPE_TEXT },
	{ "address", NULL, HT_TYPE_ADDRESS }, { "bytes", NULL, HT_TYPE_BYTES },
	{ "samples", NULL, HT_TYPE_COUNT },   { 0 },
};

static const struct ht_column band_columns[] = {
	{ "index", NULL, HT_TYPE_ID },	    { "samples", NULL, HT_TYPE_COUNT },
	{ "name", NULL, HT_TYPE_TEXT },	    { "others", NULL, HT_TYPE_COUNT },
	{ "slices", NULL, HT_TYPE_SERIES }, { 0 },
};

static const struct ht_column picture_columns[] = {
	{ "start", NULL, HT_TYPE_ADDRESS },
	{ "band_bytes", NULL, HT_TYPE_BYTES },
	{ "band_count", NULL, HT_TYPE_COUNT },
	/* Unknown if the samples have no times. */
	{ "seconds", NULL, HT_TYPE_SECONDS },
	{ "bands", NULL, HT_TYPE_TABLE, 0, band_columns },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },
	{ "binary", "Binary", HT_TYPE_TEXT },
	{ "addresses", NULL, HT_TYPE_TEXT },
	{ "page_size", NULL, HT_TYPE_BYTES },
	{ "samples", NULL, HT_TYPE_COUNT },
	{ "samples_in_binary", NULL, HT_TYPE_COUNT },
	{ "lost", NULL, HT_TYPE_COUNT },
	{ NULL, "Samples", HT_TYPE_TEXT },
	{ "text_pages", NULL, HT_TYPE_COUNT },
	{ NULL, "Code", HT_TYPE_TEXT },
	{ "huge_region", NULL, HT_TYPE_RECORD, 0, region_columns },
	{ NULL, "Huge region", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ "coverage", "What holds the samples", HT_TYPE_TABLE, 0, coverage_columns },
	{ "pages", "Hottest pages", HT_TYPE_TABLE, HT_COLUMN_CSV, page_columns },
	{ "functions", NULL, HT_TYPE_TABLE, 0, function_columns },
	{ "picture", NULL, HT_TYPE_RECORD, HT_COLUMN_NO_JSON, picture_columns },
	{ 0 },
};

static uint64_t text_pages(const struct ht_heat *heat)
{
	return (heat->last_address - heat->first_address) / heat->query->page_bytes + 1;
}

static void put_summary(struct ht_result *result, const struct ht_heat *heat)
{
	const struct ht_heat_query *query = heat->query;
	const struct ht_recording *recording = query->recording;
	const struct ht_image *image = &recording->stacks->images.items[query->image];
	size_t holding = ht_heat_coverage_of(heat, 90).pages;
	int64_t all = ht_recording_samples(recording);

	ht_put_textf(result, "%s page%s of %s hold%s 90%% of the samples in %s.",
		     ht_grouped((int64_t)holding).text, ht_plural(holding),
		     ht_size_text(query->page_bytes).text, holding == 1 ? "s" : "",
		     ht_image_name(image));
	ht_put_text(result, image->path);
	ht_put_text(result, query->code ? "virtual" : "file-offset");
	ht_put_unsigned(result, query->page_bytes);
	ht_put_integer(result, all);
	ht_put_unsigned(result, heat->samples);
	ht_put_integer_if(result, recording->lost_samples >= 0, recording->lost_samples);
	ht_put_textf(result, "%s of the recording's %s (%.1f%%)",
		     ht_grouped((int64_t)heat->samples).text, ht_grouped(all).text,
		     ht_percent((double)heat->samples, (double)all));
	ht_put_integer_if(result, query->code, (int64_t)text_pages(heat));
	if (query->code)
		ht_put_textf(
			result, "0x%" PRIx64 " to 0x%" PRIx64 ", %s on %s page%s", heat->text_start,
			heat->text_end, ht_size_text(heat->text_end - heat->text_start).text,
			ht_grouped((int64_t)text_pages(heat)).text, ht_plural(text_pages(heat)));
	else
		ht_put_text(result, "not at hand; pages are by file offset");
}

static void put_huge_region(struct ht_result *result, const struct ht_heat *heat)
{
	uint64_t bytes = heat->query->huge_region_bytes;
	uint64_t samples = heat->huge_region_samples;
	struct ht_result *region = ht_put_child(result);

	ht_put_address(region, heat->first_address);
	ht_put_unsigned(region, bytes);
	ht_put_unsigned(region, samples);
	if (bytes == 0 || ht_heat_in_huge_region(heat, heat->last_address))
		ht_put_unknown(result);
	else
		ht_put_textf(result, "the first %s, with %.1f%% of the samples",
			     ht_size_text(bytes).text,
			     ht_percent((double)samples, (double)heat->samples));
}

static void put_coverage(struct ht_result *table, const struct ht_heat *heat, unsigned percent)
{
	uint64_t page_bytes = heat->query->page_bytes;
	struct ht_heat_coverage coverage = ht_heat_coverage_of(heat, percent);
	uint64_t bytes = coverage.function_bytes;
	bool known = coverage.has_functions;

	ht_put_integer(table, percent);
	ht_put_textf(table, "%u%%", percent);
	ht_put_unsigned(table, coverage.pages);
	ht_put_integer_if(table, known, coverage.functions);
	ht_put_integer_if(table, known, (int64_t)bytes);
	ht_put_integer_if(table, known, (int64_t)(bytes / page_bytes + (bytes % page_bytes != 0)));
}

static void put_page(struct ht_result *table, const struct ht_heat *heat,
		     const struct ht_heat_page *page)
{
	ht_scoped(ht_buffer) names = { 0 };
	bool inside = ht_heat_in_huge_region(heat, page->address);
	bool has_outside =
		heat->query->huge_region_bytes && !ht_heat_in_huge_region(heat, heat->last_address);

	ht_put_address(table, page->address);
	ht_put_unsigned(table, page->samples);
	ht_put_real(table, ht_percent((double)page->samples, (double)heat->samples));
	ht_put_real(table, ht_percent((double)page->samples, (double)heat->pages.items[0].samples));
	ht_put_bool(table, inside);
	ht_put_text(table, !has_outside ? NULL : inside ? "inside" : "outside");

	struct ht_result *symbols = ht_put_child(table);
	for (size_t i = 0; i < page->spot_count && heat->query->code; i++) {
		const struct ht_heat_spot *spot = &heat->page_spots.items[page->first_spot + i];

		ht_put_text(symbols, spot->place.name);
		ht_put_unsigned(symbols, spot->samples);
		if (i < NAMED_PER_PAGE)
			ht_buffer_printf(&names, "%s%s (%s)", i ? ", " : "",
					 spot->place.name ? spot->place.name : "unnamed code",
					 ht_grouped((int64_t)spot->samples).text);
		else if (i == NAMED_PER_PAGE)
			ht_buffer_printf(&names, " and %zu more", page->spot_count - i);
	}
	ht_put_buffer(table, &names);
}

static void put_pages(struct ht_result *table, const struct ht_heat *heat,
		      struct ht_heat_options options)
{
	double least = options.min_percent_of_peak * (double)heat->pages.items[0].samples;
	// The pages outside the huge-page region and those inside are cut apart, with one note.
	struct ht_cut regions[2] = { { .top = options.top }, { .top = options.top } };
	struct ht_cut left = { 0 };

	ht_vector_for_each(page, &heat->pages) {
		if ((double)page->samples * 100 >= least &&
		    ht_cut_shows(&regions[ht_heat_in_huge_region(heat, page->address)], 0))
			put_page(table, heat, page);
		else
			ht_amount_add(&left.hidden, (struct ht_amount){ 1, page->samples });
	}
	ht_cut_note(&left, table, "lists all.", "%s more page%s with %.1f%% of the samples",
		    ht_grouped((int64_t)left.hidden.count).text, ht_plural(left.hidden.count),
		    ht_percent((double)left.hidden.weight, (double)heat->samples));
}

static void put_functions(struct ht_result *table, const struct ht_heat *heat)
{
	ht_vector_for_each(function, &heat->functions) {
		if (!function->place.symbol)
			continue;
		ht_put_text(table, function->place.name);
		ht_put_text(table, function->place.symbol);
		ht_put_address(table, function->place.symbol_address);
		ht_put_unsigned(table, function->place.symbol_bytes);
		ht_put_unsigned(table, function->samples);
	}
}

static void put_picture(struct ht_result *picture, const struct ht_heat *heat)
{
	const struct ht_heat_grid *grid = &heat->grid;

	ht_put_address(picture, heat->first_address);
	ht_put_unsigned(picture, grid->band_bytes);
	ht_put_unsigned(picture, grid->band_count);
	ht_put_real(picture, grid->slice_count ? (double)grid->span_ns / 1e9 : NAN);
	struct ht_result *bands = ht_put_child(picture);
	ht_vector_for_each(band, &grid->bands) {
		ht_put_unsigned(bands, band->index);
		ht_put_unsigned(bands, band->samples);
		ht_put_text(bands, band->name);
		ht_put_unsigned(bands, band->others);
		ht_put_series(bands, &grid->cells[band->index * grid->slice_count],
			      grid->slice_count);
	}
}

struct ht_error *ht_heat_report(const struct ht_heat *heat, struct ht_heat_options options,
				struct ht_result **ret)
{
	HT_TRY(ht_result_create(report_columns, ret));
	put_summary(*ret, heat);
	put_huge_region(*ret, heat);
	struct ht_result *coverage = ht_put_child(*ret);
	for (size_t i = 0; i < HT_COUNT_OF(covered_percents); i++)
		put_coverage(coverage, heat, covered_percents[i]);
	put_pages(ht_put_child(*ret), heat, options);
	put_functions(ht_put_child(*ret), heat);
	put_picture(ht_put_child(*ret), heat);
	return ht_result_check(*ret);
}
