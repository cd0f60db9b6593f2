#include "heaptally/analyze/check/suppressions.h"
#include "support/unit.h"

static void matches_as_leak_sanitizer_does(void **state)
{
	static const struct {
		const char *pattern;
		const char *name;
		bool matches;
	} rows[] = {
		{ "poll", "sensor_poll_all", true },
		{ "Poll", "sensor_poll", false },
		{ "^sensor", "sensor_poll", true },
		{ "^poll", "sensor_poll", false },
		{ "poll$", "poll_poll", true },
		{ "poll$", "poll_all", false },
		{ "^poll$", "poll", true },
		{ "^poll$", "poll_poll", false },
		{ "sen*oll", "sensor_poll", true },
		{ "oll*sen", "sensor_poll", false },
		{ "^ab*b$", "ab", false },
		{ "^a*$", "abc", true },
		{ "*", "", true },
		{ "drivers/*.c", "/src/drivers/i2c/bus.c", true },
		{ "operator new[]", "operator new[](unsigned int)", true },
		{ "a?c", "abc", false },
		{ "*", NULL, false },
	};

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++) {
		if (ht_suppression_pattern_matches(rows[i].pattern, rows[i].name) !=
		    rows[i].matches)
			fail_msg("row %zu: %s", i, rows[i].pattern);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(matches_as_leak_sanitizer_does) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
