#include "perf/analyze/heat_tally.h"

#include "heaptally/base/text.h"

void ht_heat_tally_deinit(struct ht_heat_tally *tally)
{
	free(tally->address_of_location);
	ht_vector_deinit(&tally->instructions);
	ht_vector_deinit(&tally->pages);
	ht_vector_deinit(&tally->page_spots);
	ht_vector_deinit(&tally->functions);
}

bool ht_heat_tally_leaf(const struct ht_heat_tally *tally, uint32_t stack, uint32_t *ret)
{
	const struct ht_stacks *stacks = tally->query->recording->stacks;

	if (stack == HT_STACK_EMPTY)
		return false;
	*ret = ht_stacks_get(stacks, stack).locations[0];
	return stacks->locations.items[*ret].image == tally->query->image;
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
	int order = HT_COMPARE(b->samples, a->samples);

	return order ? order : compare_addresses(a, b);
}

static int compare_pages(const void *left, const void *right)
{
	const struct ht_heat_page *a = left;
	const struct ht_heat_page *b = right;
	int order = HT_COMPARE(b->samples, a->samples);

	return order ? order : HT_COMPARE(a->address, b->address);
}

static struct ht_error *find_instructions(struct ht_heat_tally *tally)
{
	const struct ht_heat_query *query = tally->query;
	const struct ht_stacks *stacks = query->recording->stacks;
	ht_cleanup_free uint64_t *samples = ht_new_array(uint64_t, stacks->locations.count);

	tally->address_of_location = ht_new_array(uint64_t, stacks->locations.count);
	if (!samples || !tally->address_of_location)
		return &ht_out_of_memory;
	ht_vector_for_each(share, &query->recording->profile->shares) {
		uint32_t leaf = 0;
		if (ht_heat_tally_leaf(tally, share->stack, &leaf))
			samples[leaf] += share->amount.count;
	}

	for (size_t i = 0; i < stacks->locations.count; i++) {
		uint64_t offset = stacks->locations.items[i].address;
		struct ht_heat_spot spot = { { .address = offset }, samples[i] };

		if (spot.samples == 0)
			continue;
		if (query->code)
			HT_TRY(query->code->locate(query->code, query->image, offset, &spot.place));
		tally->address_of_location[i] = spot.place.address;
		tally->samples += spot.samples;
		HT_TRY(ht_vector_push(&tally->instructions, spot));
	}
	ht_vector_sort(&tally->instructions, compare_addresses);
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

struct ht_error *ht_heat_tally_block(const struct ht_heat_tally *tally, size_t *next,
				     uint64_t origin, uint64_t block_bytes,
				     struct ht_heat_spots *spots, uint64_t *ret)
{
	const struct ht_heat_spot *instructions = tally->instructions.items;
	uint64_t block = (instructions[*next].place.address - origin) / block_bytes;
	size_t first = spots->count;

	*ret = 0;
	do {
		*ret += instructions[*next].samples;
		HT_TRY(ht_vector_push(spots, instructions[*next]));
	} while (++*next < tally->instructions.count &&
		 (instructions[*next].place.address - origin) / block_bytes == block);
	merge_functions(spots, first);
	return NULL;
}

struct ht_error *ht_heat_tally_init(struct ht_heat_tally *tally, const struct ht_heat_query *query)
{
	uint64_t page_mask = ~(query->page_bytes - 1);

	tally->query = query;
	HT_TRY(find_instructions(tally));
	if (tally->instructions.count == 0)
		return ht_error_input("%s: holds no samples of that binary",
				      query->recording->name);

	const struct ht_heat_spots *instructions = &tally->instructions;
	tally->last_address = instructions->items[instructions->count - 1].place.address;
	if (query->code) {
		tally->first_address =
			HT_MIN(query->text_start, instructions->items[0].place.address) & page_mask;
		tally->last_address = HT_MAX(tally->last_address, query->text_end - 1);
	}

	for (size_t next = 0; next < instructions->count;) {
		struct ht_heat_page page = {
			.address = instructions->items[next].place.address & page_mask,
			.first_spot = tally->page_spots.count,
		};
		HT_TRY(ht_heat_tally_block(tally, &next, 0, query->page_bytes, &tally->page_spots,
					   &page.samples));
		page.spot_count = tally->page_spots.count - page.first_spot;
		HT_TRY(ht_vector_push(&tally->pages, page));
	}
	ht_vector_sort(&tally->pages, compare_pages);

	ht_vector_for_each(spot, &tally->page_spots)
		HT_TRY(ht_vector_push(&tally->functions, *spot));
	merge_functions(&tally->functions, 0);
	return NULL;
}
