#include <inttypes.h>

#include "heaptally/base/number.h"
#include "perf/analyze/heat_tally.h"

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
	{ "picture", NULL, HT_TYPE_RECORD, HT_COLUMN_NO_JSON, ht_heat_picture_columns },
	{ 0 },
};

static bool covers(const struct ht_heat_tally *tally, uint64_t samples, unsigned percent)
{
	return (double)samples * 100 >= (double)tally->samples * percent;
}

static size_t pages_holding(const struct ht_heat_tally *tally, unsigned percent)
{
	uint64_t samples = 0;
	size_t count = 0;

	while (count < tally->pages.count && !covers(tally, samples, percent))
		samples += tally->pages.items[count++].samples;
	return count;
}

static uint64_t text_pages(const struct ht_heat_tally *tally)
{
	return (tally->last_address - tally->first_address) / tally->query->page_bytes + 1;
}

static bool is_in_huge_region(const struct ht_heat_tally *tally, uint64_t address)
{
	return address - tally->first_address < tally->query->huge_region_bytes;
}

static uint64_t huge_region_samples(const struct ht_heat_tally *tally)
{
	uint64_t samples = 0;

	ht_vector_for_each(spot, &tally->instructions)
		samples += is_in_huge_region(tally, spot->place.address) ? spot->samples : 0;
	return samples;
}

static void put_summary(struct ht_result *result, const struct ht_heat_tally *tally)
{
	const struct ht_heat_query *query = tally->query;
	const struct ht_recording *recording = query->recording;
	const struct ht_image *image = &recording->stacks->images.items[query->image];
	size_t holding = pages_holding(tally, 90);
	int64_t all = ht_recording_samples(recording);

	ht_put_textf(result, "%s page%s of %s hold%s 90%% of the samples in %s.",
		     ht_grouped((int64_t)holding).text, ht_plural(holding),
		     ht_size_text(query->page_bytes).text, holding == 1 ? "s" : "",
		     ht_image_name(image));
	ht_put_text(result, image->path);
	ht_put_text(result, query->code ? "virtual" : "file-offset");
	ht_put_unsigned(result, query->page_bytes);
	ht_put_integer(result, all);
	ht_put_unsigned(result, tally->samples);
	ht_put_integer_if(result, recording->lost_samples >= 0, recording->lost_samples);
	ht_put_textf(result, "%s of the recording's %s (%.1f%%)",
		     ht_grouped((int64_t)tally->samples).text, ht_grouped(all).text,
		     ht_percent((double)tally->samples, (double)all));
	ht_put_integer_if(result, query->code, (int64_t)text_pages(tally));
	if (query->code)
		ht_put_textf(result, "0x%" PRIx64 " to 0x%" PRIx64 ", %s on %s page%s",
			     query->text_start, query->text_end,
			     ht_size_text(query->text_end - query->text_start).text,
			     ht_grouped((int64_t)text_pages(tally)).text,
			     ht_plural(text_pages(tally)));
	else
		ht_put_text(result, "not at hand; pages are by file offset");
}

static void put_huge_region(struct ht_result *result, const struct ht_heat_tally *tally)
{
	uint64_t bytes = tally->query->huge_region_bytes;
	uint64_t samples = huge_region_samples(tally);
	struct ht_result *region = ht_put_child(result);

	ht_put_address(region, tally->first_address);
	ht_put_unsigned(region, bytes);
	ht_put_unsigned(region, samples);
	if (bytes == 0 || is_in_huge_region(tally, tally->last_address))
		ht_put_unknown(result);
	else
		ht_put_textf(result, "the first %s, with %.1f%% of the samples",
			     ht_size_text(bytes).text,
			     ht_percent((double)samples, (double)tally->samples));
}

static void put_coverage(struct ht_result *table, const struct ht_heat_tally *tally,
			 unsigned percent)
{
	uint64_t page_bytes = tally->query->page_bytes;
	uint64_t samples = 0;
	uint64_t bytes = 0;
	int64_t count = 0;

	ht_vector_for_each(function, &tally->functions) {
		if (!function->place.symbol || covers(tally, samples, percent))
			continue;
		samples += function->samples;
		bytes += function->place.symbol_bytes;
		count++;
	}
	// Code without a name cannot be ordered, and its size is not known.
	bool known = covers(tally, samples, percent);

	ht_put_integer(table, percent);
	ht_put_textf(table, "%u%%", percent);
	ht_put_unsigned(table, pages_holding(tally, percent));
	ht_put_integer_if(table, known, count);
	ht_put_integer_if(table, known, (int64_t)bytes);
	ht_put_integer_if(table, known, (int64_t)(bytes / page_bytes + (bytes % page_bytes != 0)));
}

static void put_page(struct ht_result *table, const struct ht_heat_tally *tally,
		     const struct ht_heat_page *page)
{
	ht_scoped(ht_buffer) names = { 0 };
	bool inside = is_in_huge_region(tally, page->address);
	bool has_outside =
		tally->query->huge_region_bytes && !is_in_huge_region(tally, tally->last_address);

	ht_put_address(table, page->address);
	ht_put_unsigned(table, page->samples);
	ht_put_real(table, ht_percent((double)page->samples, (double)tally->samples));
	ht_put_real(table,
		    ht_percent((double)page->samples, (double)tally->pages.items[0].samples));
	ht_put_bool(table, inside);
	ht_put_text(table, !has_outside ? NULL : inside ? "inside" : "outside");

	struct ht_result *symbols = ht_put_child(table);
	for (size_t i = 0; i < page->spot_count && tally->query->code; i++) {
		const struct ht_heat_spot *spot = &tally->page_spots.items[page->first_spot + i];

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

static void put_pages(struct ht_result *table, const struct ht_heat_tally *tally)
{
	const struct ht_heat_query *query = tally->query;
	double least = query->min_percent_of_peak * (double)tally->pages.items[0].samples;
	size_t listed[2] = { 0 };
	size_t left_pages = 0;
	uint64_t left_samples = 0;

	ht_vector_for_each(page, &tally->pages) {
		if ((double)page->samples * 100 >= least &&
		    listed[is_in_huge_region(tally, page->address)]++ < query->top) {
			put_page(table, tally, page);
		} else {
			left_pages++;
			left_samples += page->samples;
		}
	}
	if (left_pages)
		ht_result_set_note(table,
				   "%s more page%s with %.1f%% of the samples; --top 0 lists all.",
				   ht_grouped((int64_t)left_pages).text, ht_plural(left_pages),
				   ht_percent((double)left_samples, (double)tally->samples));
}

static void put_functions(struct ht_result *table, const struct ht_heat_tally *tally)
{
	ht_vector_for_each(function, &tally->functions) {
		if (!function->place.symbol)
			continue;
		ht_put_text(table, function->place.name);
		ht_put_text(table, function->place.symbol);
		ht_put_address(table, function->place.symbol_address);
		ht_put_unsigned(table, function->place.symbol_bytes);
		ht_put_unsigned(table, function->samples);
	}
}

struct ht_error *ht_heat_report(const struct ht_heat_query *query, struct ht_result **ret)
{
	ht_scoped(ht_heat_tally) tally = { 0 };
	ht_owned(ht_result) *result = NULL;

	HT_TRY(ht_heat_tally_init(&tally, query));
	HT_TRY(ht_result_create(report_columns, &result));
	put_summary(result, &tally);
	put_huge_region(result, &tally);
	struct ht_result *coverage = ht_put_child(result);
	for (size_t i = 0; i < HT_COUNT_OF(covered_percents); i++)
		put_coverage(coverage, &tally, covered_percents[i]);
	put_pages(ht_put_child(result), &tally);
	put_functions(ht_put_child(result), &tally);
	HT_TRY(ht_heat_put_picture(ht_put_child(result), &tally));
	HT_TRY(ht_result_check(result));
	*ret = ht_take(result);
	return NULL;
}
