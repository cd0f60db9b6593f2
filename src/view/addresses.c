#include "heaptally/view/reports.h"

static const struct ht_column address_columns[] = {
	{ .key = "address", .heading = "Address", .type = HT_TYPE_ADDRESS },
	{ .key = "frames", .heading = "Frames", .type = HT_TYPE_FRAMES },
	{ 0 },
};

static const struct ht_column frame_columns[] = {
	{ .key = "address", .type = HT_TYPE_ADDRESS }, { .key = "function", .type = HT_TYPE_TEXT },
	{ .key = "file", .type = HT_TYPE_TEXT },       { .key = "line", .type = HT_TYPE_ID },
	{ .key = "inlined", .type = HT_TYPE_BOOL },    { 0 },
};

static const struct ht_column report_columns[] = {
	{ "addresses", "Addresses", HT_TYPE_TABLE, 0, address_columns },
	{ 0 },
};

static const struct ht_column flat_report_columns[] = {
	{ "addresses", "Addresses", HT_TYPE_TABLE, HT_COLUMN_CSV, frame_columns },
	{ 0 },
};

static void put_each_frame(struct ht_result *rows, const struct ht_stacks *stacks, uint32_t stack)
{
	ht_frames_for_each(walk, stacks, stack) {
		ht_put_address(rows, walk.location->address);
		ht_put_text(rows, walk.frame->function);
		ht_put_text(rows, walk.frame->file);
		ht_put_integer_if(rows, walk.frame->line != 0, walk.frame->line);
		ht_put_bool(rows, walk.frame->inlined);
	}
}

struct ht_error *ht_addresses_report(struct ht_stacks *stacks, enum ht_address_kind kind,
				     const uint64_t *addresses, size_t count, bool flat,
				     struct ht_result **ret)
{
	ht_cleanup_free uint32_t *ids = ht_new_array(uint32_t, count);

	if (!ids)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++) {
		HT_TRY(ht_stacks_add_addresses(stacks, kind, &addresses[i], 1, &ids[i]));
		HT_TRY(ht_stacks_want(stacks, ids[i]));
	}
	HT_TRY(ht_stacks_name(stacks));

	HT_TRY(ht_result_create(flat ? flat_report_columns : report_columns, ret));
	struct ht_result *rows = ht_put_child(*ret);
	for (size_t i = 0; i < count; i++) {
		if (flat) {
			put_each_frame(rows, stacks, ids[i]);
		} else {
			ht_put_address(rows, addresses[i]);
			ht_put_frames(rows, stacks, ids[i], 0);
		}
	}
	return ht_result_check(*ret);
}
