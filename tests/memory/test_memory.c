#include "heaptally/memory/memory.h"
#include "support/unit.h"

static const uint8_t patch[] = { 0xaa, 0xbb };
static const uint8_t low[] = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 };
static const uint8_t high[] = { 13, 14, 15, 16 };
static const struct ht_memory_range segments[] = {
	{ 0x104, sizeof(patch), patch }, { 0x10c, sizeof(high), high },
	{ 0x100, sizeof(low), low },	 { 0x180, 0, NULL },
	{ 0x200, sizeof(low), low },	 { UINT64_MAX - 1, sizeof(patch), patch },
	{ 0, sizeof(low), low },
};

static void numbers_are_read_where_all_their_bytes_are_held(void **state)
{
	static const struct row {
		const char *name;
		uint64_t address;
		size_t size;
		bool big_endian;
		bool held;
		uint64_t value;
	} rows[] = {
		{ "a word", 0x200, 4, false, true, 0x04030201 },
		{ "a big-endian word", 0x200, 4, true, true, 0x01020304 },
		{ "a long word", 0x204, 8, false, true, 0x0c0b0a0908070605 },
		{ "the last bytes", 0x20a, 2, true, true, 0x0b0c },
		{ "over two segments", 0x10a, 4, false, true, 0x0e0d0c0b },
		{ "the first of two that overlap", 0x103, 4, false, true, 0x07bbaa04 },
		{ "into a gap", 0x10e, 4, false, false, 0 },
		{ "out of a gap", 0xfe, 4, false, false, 0 },
		{ "around the end of the addresses", UINT64_MAX - 1, 4, false, false, 0 },
	};

	(void)state;
	for (const struct row *row = rows; row < rows + HT_COUNT_OF(rows); row++) {
		struct ht_memory memory = { segments, HT_COUNT_OF(segments), row->big_endian };
		uint64_t value = 0;
		if (ht_memory_number(&memory, row->address, row->size, &value) != row->held ||
		    value != row->value)
			fail_msg("%s", row->name);
	}
}

static void a_gap_ends_at_the_next_segment(void **state)
{
	struct ht_memory memory = { segments, HT_COUNT_OF(segments), false };
	struct ht_memory_range gap = ht_memory_at(&memory, 0x110);

	(void)state;
	assert_null(gap.bytes);
	assert_int_equal(gap.address + gap.size_bytes, 0x200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_read_where_all_their_bytes_are_held),
		cmocka_unit_test(a_gap_ends_at_the_next_segment),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
