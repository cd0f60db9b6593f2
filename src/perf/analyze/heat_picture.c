/* The grid behind the heat map's picture: bands of addresses against slices of time. */
#include <math.h>

#include "perf/analyze/heat_tally.h"

enum { MOST_BANDS = 160, MOST_SLICES = 130, FEWEST_SLICES = 10, SAMPLES_PER_SLICE = 24 };

static const struct ht_column band_columns[] = {
	{ "index", NULL, HT_TYPE_ID },
	{ "samples", NULL, HT_TYPE_COUNT },
	/* The hottest function, and how many others were sampled. */
	{ "name", NULL, HT_TYPE_TEXT },
	{ "others", NULL, HT_TYPE_COUNT },
	{ "slices", NULL, HT_TYPE_SERIES },
	{ 0 },
};

const struct ht_column ht_heat_picture_columns[] = {
	{ "start", NULL, HT_TYPE_ADDRESS },
	{ "band_bytes", NULL, HT_TYPE_BYTES },
	{ "band_count", NULL, HT_TYPE_COUNT },
	/* Unknown if the samples have no times. */
	{ "seconds", NULL, HT_TYPE_SECONDS },
	/* Those that hold samples, by address. */
	{ "bands", NULL, HT_TYPE_TABLE, 0, band_columns },
	{ 0 },
};

struct grid {
	uint64_t band_bytes;
	size_t band_count;
	/** 0 without times. */
	size_t slice_count;
	uint64_t first_ns;
	uint64_t span_ns;
	double *cells;
};

static void grid_deinit(struct grid *grid)
{
	free(grid->cells);
}

static void measure(struct grid *grid, const struct ht_heat_tally *tally)
{
	uint64_t reach = tally->last_address - tally->first_address;
	uint64_t last_ns = 0;

	grid->band_bytes = tally->query->page_bytes;
	while (reach / grid->band_bytes >= MOST_BANDS)
		grid->band_bytes *= 2;
	grid->band_count = (size_t)(reach / grid->band_bytes) + 1;

	grid->first_ns = UINT64_MAX;
	ht_vector_for_each(sample, &tally->query->recording->timed) {
		if (sample->time_ns)
			grid->first_ns = HT_MIN(grid->first_ns, sample->time_ns);
		last_ns = HT_MAX(last_ns, sample->time_ns);
	}
	if (last_ns <= grid->first_ns)
		return;
	grid->span_ns = last_ns - grid->first_ns;
	// Finer slices than the samples can fill would show chance as a pattern.
	grid->slice_count = (size_t)HT_MIN(tally->samples / SAMPLES_PER_SLICE, MOST_SLICES);
	grid->slice_count = HT_MAX(grid->slice_count, FEWEST_SLICES);
}

static size_t band_of(const struct grid *grid, const struct ht_heat_tally *tally, uint64_t address)
{
	return (size_t)((address - tally->first_address) / grid->band_bytes);
}

static void fill(struct grid *grid, const struct ht_heat_tally *tally)
{
	ht_vector_for_each(sample, &tally->query->recording->timed) {
		uint32_t leaf = 0;

		if (!sample->time_ns || !ht_heat_tally_leaf(tally, sample->stack, &leaf))
			continue;
		double passed = (double)(sample->time_ns - grid->first_ns) / (double)grid->span_ns;
		size_t slice = (size_t)(passed * (double)grid->slice_count);
		size_t band = band_of(grid, tally, tally->address_of_location[leaf]);
		grid->cells[band * grid->slice_count + HT_MIN(slice, grid->slice_count - 1)]++;
	}
}

struct ht_error *ht_heat_put_picture(struct ht_result *picture, const struct ht_heat_tally *tally)
{
	ht_scoped(grid) grid = { 0 };
	ht_cleanup_free struct ht_heat_spots spots = { 0 };

	measure(&grid, tally);
	grid.cells = ht_new_array(double, grid.band_count *grid.slice_count);
	if (!grid.cells)
		return &ht_out_of_memory;
	if (grid.slice_count)
		fill(&grid, tally);

	ht_put_address(picture, tally->first_address);
	ht_put_unsigned(picture, grid.band_bytes);
	ht_put_unsigned(picture, grid.band_count);
	ht_put_real(picture, grid.slice_count ? (double)grid.span_ns / 1e9 : NAN);
	struct ht_result *bands = ht_put_child(picture);
	for (size_t next = 0; next < tally->instructions.count;) {
		size_t band = band_of(&grid, tally, tally->instructions.items[next].place.address);
		uint64_t samples = 0;

		spots.count = 0;
		HT_TRY(ht_heat_tally_block(tally, &next, tally->first_address, grid.band_bytes,
					   &spots, &samples));
		ht_put_unsigned(bands, band);
		ht_put_unsigned(bands, samples);
		ht_put_text(bands, spots.items[0].place.name);
		ht_put_unsigned(bands, spots.count - 1);
		ht_put_series(bands, &grid.cells[band * grid.slice_count], grid.slice_count);
	}
	return NULL;
}
