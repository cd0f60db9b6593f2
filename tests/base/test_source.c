#include "heaptally/base/buffer.h"
#include "heaptally/base/source.h"
#include "support/unit.h"

#define BYTES(literal)                       \
	{                                    \
		literal, sizeof(literal) - 1 \
	}
#define REPLACED "\xef\xbf\xbd"

static void assert_decodes(struct ht_span bytes, size_t read_bytes, const char *expected)
{
	ht_owned(ht_source) *source = NULL;
	ht_scoped(ht_buffer) text = { 0 };
	char room[64];
	size_t size = 0;

	assert_ok(ht_source_open_memory("log", bytes, &source));
	assert_ok(ht_source_decode_text(source));
	do {
		assert_ok(ht_source_read(source, room, read_bytes, &size));
		ht_buffer_add(&text, room, size);
	} while (size);
	assert_string_equal(ht_buffer_text(&text), expected);
}

static void utf16_survives_damage_at_any_read_size(void **state)
{
	static const struct {
		struct ht_span bytes;
		const char *text;
	} rows[] = {
		{ BYTES("\xff\xfex\0\xe9\0\xac\x20"), "x\xc3\xa9\xe2\x82\xac" },
		{ BYTES("\xfe\xff\0x\0\xe9\x20\xac"), "x\xc3\xa9\xe2\x82\xac" },
		{ BYTES("\xff\xfe"), "" },
		{ BYTES("\xff\xfex\0y"), "x" },
		{ BYTES("\xff\xfex\0\x00\xd8y\0"), "x" REPLACED "y" },
		{ BYTES("\xff\xfe\x3d\xd8\x00\xdey\0\x00\xd8"), REPLACED REPLACED "y" REPLACED },
		{ BYTES("\xffxy"), "\xffxy" },
	};

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++) {
		for (size_t size = 1; size <= 64; size *= 2)
			assert_decodes(rows[i].bytes, size, rows[i].text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(utf16_survives_damage_at_any_read_size),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
