#include "heaptally/perf/analyze/heat.h"

#include "heaptally/base/text.h"
#include "heaptally/perf/code.h"

enum { MOST_BANDS = 160, MOST_SLICES = 130, FEWEST_SLICES = 10, SAMPLES_PER_SLICE = 24 };

void ht_heat_deinit(struct ht_heat *heat)
{
	free(heat->address_of_location);
	ht_vector_deinit(&heat->instructions);
	ht_vector_deinit(&heat->pages);
	ht_vector_deinit(&heat->page_spots);
	ht_vector_deinit(&heat->functions);
	free(heat->grid.cells);
	ht_vector_deinit(&heat->grid.bands);
}

/** The sampled location of @p stack, if it is in the image that is mapped. */
static bool find_leaf(const struct ht_heat *heat, uint32_t stack, uint32_t *ret)
{
	const struct ht_stacks *stacks = heat->query->recording->stacks;

	if (stack == HT_STACK_EMPTY)
		return false;
	*ret = ht_stacks_get(stacks, stack).locations[0];
	return stacks->locations.items[*ret].image == heat->query->image;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct ht_heat_spot *a = left;
	const struct ht_heat_spot *b = right;

	return HT_COMPARE(a->place.address, b->place.address);
}

static int compare_heat(const void *left, const void *right)
{
	const struct ht_heat_spot *a = left;
	const struct ht_heat_spot *b = right;

	return HT_COMPARE(b->samples, a->samples) ?: compare_addresses(a, b);
}

static int compare_pages(const void *left, const void *right)
{
	const struct ht_heat_page *a = left;
	const struct ht_heat_page *b = right;

	return HT_COMPARE(b->samples, a->samples) ?: HT_COMPARE(a->address, b->address);
}

static struct ht_error *find_instructions(struct ht_heat *heat)
{
	const struct ht_heat_query *query = heat->query;
	const struct ht_stacks *stacks = query->recording->stacks;
	ht_cleanup_free uint64_t *samples = ht_new_array(uint64_t, stacks->locations.count);

	heat->address_of_location = ht_new_array(uint64_t, stacks->locations.count);
	if (!samples || !heat->address_of_location)
		return &ht_out_of_memory;
	ht_vector_for_each(share, &query->recording->profile->shares) {
		uint32_t leaf = 0;
		if (find_leaf(heat, share->stack, &leaf))
			samples[leaf] += share->amount.count;
	}

	for (size_t i = 0; i < stacks->locations.count; i++) {
		uint64_t offset = stacks->locations.items[i].address;
		struct ht_heat_spot spot = { { .address = offset }, samples[i] };

		if (spot.samples == 0)
			continue;
		if (query->code)
			HT_TRY(ht_perf_code_locate(query->code, query->image, offset, &spot.place));
		heat->address_of_location[i] = spot.place.address;
		heat->samples += spot.samples;
		HT_TRY(ht_vector_push(&heat->instructions, spot));
	}
	ht_vector_sort(&heat->instructions, compare_addresses);
	return NULL;
}

static int compare_functions(const void *left, const void *right)
{
	const struct ht_code_place *a = &((const struct ht_heat_spot *)left)->place;
	const struct ht_code_place *b = &((const struct ht_heat_spot *)right)->place;
	int order = HT_COMPARE(!a->symbol, !b->symbol);

	if (!order && !a->symbol)
		order = ht_text_compare(a->name, b->name);
	return order ? order : HT_COMPARE(a->symbol_address, b->symbol_address);
}

/** Merges the spots from @p first on into one for each function, hottest first. */
static void merge_functions(struct ht_heat_spots *spots, size_t first)
{
	struct ht_heat_spot *items = spots->items + first;
	size_t count = spots->count - first;
	size_t kept = 0;

	ht_sort(items, count, sizeof(*items), compare_functions);
	for (size_t i = 0; i < count; i++) {
		if (kept == 0 || compare_functions(&items[kept - 1], &items[i]) != 0) {
			items[kept++] = items[i];
			continue;
		}
		struct ht_heat_spot *sum = &items[kept - 1];
		sum->samples += items[i].samples;
		sum->place.address = HT_MIN(sum->place.address, items[i].place.address);
	}
	ht_sort(items, kept, sizeof(*items), compare_heat);
	spots->count = first + kept;
}

/**
 * Adds to @p spots the functions of the instructions from *@p next on that lie in the aligned block
 * of that one, hottest first. Moves *@p next past them, and gives their sum.
 */
static struct ht_error *sum_block(const struct ht_heat *heat, size_t *next, uint64_t origin,
				  uint64_t block_bytes, struct ht_heat_spots *spots, uint64_t *ret)
{
	const struct ht_heat_spot *instructions = heat->instructions.items;
	uint64_t block = (instructions[*next].place.address - origin) / block_bytes;
	size_t first = spots->count;

	*ret = 0;
	do {
		*ret += instructions[*next].samples;
		HT_TRY(ht_vector_push(spots, instructions[*next]));
	} while (++*next < heat->instructions.count &&
		 (instructions[*next].place.address - origin) / block_bytes == block);
	merge_functions(spots, first);
	return NULL;
}

static void measure(struct ht_heat_grid *grid, const struct ht_heat *heat)
{
	uint64_t span_bytes = heat->last_address - heat->first_address;
	uint64_t last_ns = 0;

	grid->band_bytes = heat->query->page_bytes;
	while (span_bytes / grid->band_bytes >= MOST_BANDS)
		grid->band_bytes *= 2;
	grid->band_count = (size_t)(span_bytes / grid->band_bytes) + 1;

	grid->first_ns = UINT64_MAX;
	ht_vector_for_each(sample, &heat->query->recording->timed) {
		if (sample->time_ns)
			grid->first_ns = HT_MIN(grid->first_ns, sample->time_ns);
		last_ns = HT_MAX(last_ns, sample->time_ns);
	}
	if (last_ns <= grid->first_ns)
		return;
	grid->span_ns = last_ns - grid->first_ns;
	// Finer slices than the samples can fill would show chance as a pattern.
	grid->slice_count = (size_t)HT_MIN(heat->samples / SAMPLES_PER_SLICE, MOST_SLICES);
	grid->slice_count = HT_MAX(grid->slice_count, FEWEST_SLICES);
}

static size_t band_of(const struct ht_heat_grid *grid, const struct ht_heat *heat, uint64_t address)
{
	return (size_t)((address - heat->first_address) / grid->band_bytes);
}

static void fill(struct ht_heat_grid *grid, const struct ht_heat *heat)
{
	ht_vector_for_each(sample, &heat->query->recording->timed) {
		uint32_t leaf = 0;

		if (!sample->time_ns || !find_leaf(heat, sample->stack, &leaf))
			continue;
		double passed = (double)(sample->time_ns - grid->first_ns) / (double)grid->span_ns;
		size_t slice = (size_t)(passed * (double)grid->slice_count);
		size_t band = band_of(grid, heat, heat->address_of_location[leaf]);
		grid->cells[band * grid->slice_count + HT_MIN(slice, grid->slice_count - 1)]++;
	}
}

static struct ht_error *make_grid(struct ht_heat_grid *grid, const struct ht_heat *heat)
{
	ht_cleanup_free struct ht_heat_spots spots = { 0 };

	measure(grid, heat);
	grid->cells = ht_new_array(double, (grid->band_count * grid->slice_count));
	if (!grid->cells)
		return &ht_out_of_memory;
	if (grid->slice_count)
		fill(grid, heat);
	for (size_t next = 0; next < heat->instructions.count; spots.count = 0) {
		struct ht_heat_band band = { band_of(
			grid, heat, heat->instructions.items[next].place.address) };

		HT_TRY(sum_block(heat, &next, heat->first_address, grid->band_bytes, &spots,
				 &band.samples));
		band.name = spots.items[0].place.name;
		band.others = spots.count - 1;
		HT_TRY(ht_vector_push(&grid->bands, band));
	}
	return NULL;
}

bool ht_heat_in_huge_region(const struct ht_heat *heat, uint64_t address)
{
	return address - heat->first_address < heat->query->huge_region_bytes;
}

struct ht_error *ht_heat_init(struct ht_heat *heat, const struct ht_heat_query *query)
{
	uint64_t page_mask = ~(query->page_bytes - 1);

	heat->query = query;
	HT_TRY(find_instructions(heat));
	if (heat->instructions.count == 0)
		return ht_error_input("%s: holds no samples of that binary",
				      query->recording->name);

	const struct ht_heat_spots *instructions = &heat->instructions;
	heat->last_address = instructions->items[instructions->count - 1].place.address;
	if (query->code) {
		heat->text_start = UINT64_MAX;
		ht_vector_for_each(code, &query->code->only.elf->code) {
			heat->text_start = HT_MIN(heat->text_start, code->address);
			heat->text_end = HT_MAX(heat->text_end, code->address + code->size_bytes);
		}
		heat->first_address =
			HT_MIN(heat->text_start, instructions->items[0].place.address) & page_mask;
		heat->last_address = HT_MAX(heat->last_address, heat->text_end - 1);
	}

	for (size_t next = 0; next < instructions->count;) {
		struct ht_heat_page page = {
			.address = instructions->items[next].place.address & page_mask,
			.first_spot = heat->page_spots.count,
		};
		HT_TRY(sum_block(heat, &next, 0, query->page_bytes, &heat->page_spots,
				 &page.samples));
		page.spot_count = heat->page_spots.count - page.first_spot;
		HT_TRY(ht_vector_push(&heat->pages, page));
	}
	ht_vector_sort(&heat->pages, compare_pages);

	ht_vector_for_each(spot, &heat->page_spots)
		HT_TRY(ht_vector_push(&heat->functions, *spot));
	merge_functions(&heat->functions, 0);
	ht_vector_for_each(spot, instructions) {
		if (ht_heat_in_huge_region(heat, spot->place.address))
			heat->huge_region_samples += spot->samples;
	}
	return make_grid(&heat->grid, heat);
}

static bool covers(const struct ht_heat *heat, uint64_t samples, unsigned percent)
{
	return (double)samples * 100 >= (double)heat->samples * percent;
}

struct ht_heat_coverage ht_heat_coverage_of(const struct ht_heat *heat, unsigned percent)
{
	struct ht_heat_coverage coverage = { 0 };
	uint64_t in_pages = 0;
	uint64_t in_functions = 0;

	while (coverage.pages < heat->pages.count && !covers(heat, in_pages, percent))
		in_pages += heat->pages.items[coverage.pages++].samples;
	ht_vector_for_each(function, &heat->functions) {
		if (!function->place.symbol || covers(heat, in_functions, percent))
			continue;
		in_functions += function->samples;
		coverage.function_bytes += function->place.symbol_bytes;
		coverage.functions++;
	}
	coverage.has_functions = covers(heat, in_functions, percent);
	return coverage;
}
