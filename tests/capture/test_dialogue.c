#include <string.h>

#include "heaptally/capture/dialogue.h"
#include "support/unit.h"

static const char *const commands[] = { "start", "ps", "memdump" };

struct bench {
	struct ht_dialogue dialogue;
	double now;
	char sent[128];
};

static struct bench bench_with(size_t setup_count)
{
	struct bench bench = {
		.dialogue = { .commands = commands + 1 - setup_count,
			      .command_count = 2 + setup_count,
			      .setup_count = setup_count,
			      .line_end = "\n",
			      .prompt = "nsh> ",
			      .interval_seconds = 60 },
	};

	ht_dialogue_start(&bench.dialogue, 0);
	return bench;
}

/** Lets the board print @p text, then lets time pass. Gives what was typed meanwhile. */
static const char *after(struct bench *bench, const char *text, double seconds)
{
	double end = bench->now + seconds;
	size_t length = 0;

	ht_dialogue_hear(&bench->dialogue, ht_span_of(text), bench->now);
	while (ht_dialogue_deadline(&bench->dialogue) <= end) {
		bench->now = HT_MAX(bench->now, ht_dialogue_deadline(&bench->dialogue));
		length += ht_dialogue_step(&bench->dialogue, bench->now, &bench->sent[length]);
	}
	bench->now = end;
	bench->sent[length] = '\0';
	return bench->sent;
}

static void test_each_command_waits_for_the_prompt(void **state)
{
	struct bench bench = bench_with(0);

	(void)state;
	assert_string_equal(after(&bench, "\r\nNuttShell (NSH)\r\nnsh> \033[K", 0.3), "ps\n");
	assert_string_equal(after(&bench, "ps\r\n  PID GROUP\r\n", 2), "");
	assert_string_equal(after(&bench, "    0 -> 1 \r\n", 2), "");
	assert_string_equal(after(&bench, "\033[0mnsh> ", 0.3), "memdump\n");
	assert_string_equal(after(&bench, "memdump\r\nap> ", 55), "");
	assert_string_equal(after(&bench, "", 1), "ps\n");
}

static void test_bytes_wait_for_their_echo(void **state)
{
	struct bench bench = bench_with(0);

	(void)state;
	assert_string_equal(after(&bench, "nsh> ", 0.031), "p");
	assert_string_equal(after(&bench, "p", 0.005), "");
	assert_string_equal(after(&bench, "", 0.005), "s");
	assert_string_equal(after(&bench, "", 0.01), "");
	assert_string_equal(after(&bench, "", 0.015), "\n");
}

static void test_without_a_prompt_quiet_ends_the_answer(void **state)
{
	struct bench bench = bench_with(0);

	(void)state;
	assert_string_equal(after(&bench, "", 0.7), "ps\n");
	assert_string_equal(after(&bench, "tasks\n", 0.9), "");
	assert_string_equal(after(&bench, "", 0.4), "memdump\n");
	assert_false(bench.dialogue.unanswered);
}

static void test_chatter_ends_but_rows_do_not(void **state)
{
	struct bench bench = bench_with(0);
	bool went_on = false;

	(void)state;
	after(&bench, "", 0.7);
	for (int i = 0; i < 40; i++)
		assert_string_equal(after(&bench, " 136 0x20001a48\n", 0.5), "");
	for (int i = 0; i < 11; i++)
		went_on |= *after(&bench, "tick\n", 0.5) == 'm';
	assert_true(went_on);
}

static void test_silence(void **state)
{
	struct bench bench = bench_with(0);

	(void)state;
	assert_string_equal(after(&bench, "", 10), "ps\nmemdump\n");
	assert_true(bench.dialogue.unanswered);
	after(&bench, "back\n", 0);
	assert_false(bench.dialogue.unanswered);
}

static void test_setup_is_sent_until_it_is_answered(void **state)
{
	struct bench bench = bench_with(1);

	(void)state;
	assert_string_equal(after(&bench, "", 60), "start\nps\nmemdump\n");
	assert_string_equal(after(&bench, "", 1), "start\n");
	assert_string_equal(after(&bench, "\nnsh> ", 59), "ps\nmemdump\n");
	assert_string_equal(after(&bench, "", 1), "ps\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_command_waits_for_the_prompt),
		cmocka_unit_test(test_bytes_wait_for_their_echo),
		cmocka_unit_test(test_without_a_prompt_quiet_ends_the_answer),
		cmocka_unit_test(test_chatter_ends_but_rows_do_not),
		cmocka_unit_test(test_silence),
		cmocka_unit_test(test_setup_is_sent_until_it_is_answered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
