#include "heaptally/analyze/addresses.h"

static const struct ht_column address_columns[] = {
	{ .key = "address", .heading = "Address", .type = HT_TYPE_ADDRESS },
	{ .key = "frames", .heading = "Frames", .type = HT_TYPE_FRAMES },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ "addresses", "Addresses", HT_TYPE_TABLE, HT_COLUMN_CSV, address_columns },
	{ 0 },
};

struct ht_error *ht_addresses_report(struct ht_stacks *stacks, enum ht_address_kind kind,
				     const uint64_t *addresses, size_t count,
				     struct ht_result **ret)
{
	ht_owned(ht_result) *result = NULL;

	HT_TRY(ht_result_create(report_columns, &result));
	struct ht_result *rows = ht_put_child(result);
	for (size_t i = 0; i < count; i++) {
		uint32_t stack = 0;

		HT_TRY(ht_stacks_add_addresses(stacks, kind, &addresses[i], 1, &stack));
		HT_TRY(ht_stacks_want(stacks, stack));
		ht_put_address(rows, addresses[i]);
		ht_put_frames(rows, stacks, stack, 0);
	}
	HT_TRY(ht_result_check(result));
	HT_TRY(ht_stacks_name(stacks));
	*ret = ht_take(result);
	return NULL;
}
