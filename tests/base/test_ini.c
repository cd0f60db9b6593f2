#include "support/unit.h"

#include <inttypes.h>
#include <string.h>

#include "heaptally/base/buffer.h"
#include "heaptally/base/ini.h"

#define BYTES(literal) ((struct ht_span){ literal, sizeof(literal) - 1 })

static struct ht_error *record(void *seen, const struct ht_ini_entry *entry)
{
	if (entry->key && strcmp(entry->key, "byts") == 0)
		return ht_ini_unknown("key", entry->key, (const char *const[]){ "bytes", NULL });
	ht_buffer_printf(seen, "%" PRIu64 "[%s]%s=%s ", entry->line, entry->section,
			 entry->key ? entry->key : "", entry->key ? entry->value : "");
	return NULL;
}

static struct ht_error *read_text(struct ht_span text, struct ht_buffer *seen)
{
	ht_owned(ht_source) *source = NULL;

	HT_TRY(ht_source_open_memory("f.ini", text, &source));
	HT_TRY(ht_source_decode_text(source));
	return ht_ini_read(source, record, seen);
}

static void every_way_of_saving_reads_alike(void **state)
{
	const struct ht_span forms[] = {
		BYTES("[a]\nk = v\n"),
		BYTES("[a]\r\nk=v"),
		BYTES("[a]\rk: v\r"),
		BYTES("[a]\r\r\nk = v\r\r\n"),
		BYTES("\xef\xbb\xbf[ a ] # why\n\t k\t= v ; because\n"),
		BYTES("\xff\xfe[\0a\0]\0\n\0k\0=\0v\0"),
		BYTES("\xfe\xff\0[\0a\0]\0\n\0k\0=\0v\0"),
		BYTES("[a]\nk\xc2\xa0=\xc2\xa0v\xc2\xa0# pasted"),
		BYTES("\0[\0a\0]\0\n\0k\0=\0v"),
	};

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(forms); i++) {
		ht_scoped(ht_buffer) seen = { 0 };
		assert_ok(read_text(forms[i], &seen));
		assert_string_equal(ht_buffer_text(&seen), "1[a]= 2[a]k=v ");
	}
}

static void long_sections_and_values_stay_whole(void **state)
{
	ht_scoped(ht_buffer) text = { 0 };
	ht_scoped(ht_buffer) expected = { 0 };
	ht_scoped(ht_buffer) seen = { 0 };

	(void)state;
	ht_buffer_printf(&text, "[%0300d]\nk = %0900d\n", 1, 2);
	ht_buffer_printf(&expected, "1[%0300d]= 2[%0300d]k=%0900d ", 1, 1, 2);
	assert_ok(read_text((struct ht_span){ text.items, text.count }, &seen));
	assert_string_equal(ht_buffer_text(&seen), ht_buffer_text(&expected));
}

static void sections_may_be_empty_or_hold_brackets(void **state)
{
	ht_scoped(ht_buffer) seen = { 0 };

	(void)state;
	assert_ok(read_text(BYTES("[a]\n\n[w[0-3]]\nk = a:b=c#d\n  l =\n[z]"), &seen));
	assert_string_equal(ht_buffer_text(&seen),
			    "1[a]= 3[w[0-3]]= 4[w[0-3]]k=a:b=c#d 5[w[0-3]]l= 6[z]= ");
}

static void faults_name_the_file_and_line(void **state)
{
	ht_scoped(ht_buffer) seen = { 0 };

	(void)state;
	assert_error(read_text(BYTES("\n[a\n"), &seen), "f.ini:2: a section line must end");
	assert_error(read_text(BYTES("[a]\n\nbytes 4\n"), &seen),
		     "f.ini:3: expected 'key = value'");
	assert_error(read_text(BYTES("k = v\nk\nl = v\n"), &seen), "f.ini:2: expected");
	assert_error(read_text(BYTES("k = v\n\0\0\0\0"), &seen),
		     "f.ini:2: this is not a text file");
	assert_error(read_text(BYTES("= 4\n"), &seen), "f.ini:1: expected");
	assert_error(read_text(BYTES("byts = 4\n"), &seen), "did you mean 'bytes'?");
	assert_error(read_text(BYTES("\x1f\x8b\x08\0\0\0"), &seen), "the gzip data is cut short");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_way_of_saving_reads_alike),
		cmocka_unit_test(long_sections_and_values_stay_whole),
		cmocka_unit_test(sections_may_be_empty_or_hold_brackets),
		cmocka_unit_test(faults_name_the_file_and_line),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
