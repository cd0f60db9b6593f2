#include <string.h>

#include "heaptally/capture/dialogue.h"
#include "support/unit.h"

static const char *const commands[] = { "start", "ps", "memdump" };

struct bench {
	struct ht_dialogue dialogue;
	double now;
	char sent[512];
};

static struct bench bench_with(size_t setup_count)
{
	struct bench bench = {
		.dialogue = { .commands = commands + 1 - setup_count,
			      .command_count = 2 + setup_count,
			      .setup_count = setup_count,
			      .line_end = "\n",
			      .prompt = "nsh> ",
			      .interval_seconds = 60,
			      .boot_seconds = 0.5 },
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

/** A shell with no prompt, to which "ps" has just been sent. */
static void start_without_prompt(struct bench *bench)
{
	assert_string_equal(after(bench, "", 0.6), "\n");
	assert_string_equal(after(bench, "\n", 1.1), "\n\n\n");
	assert_string_equal(after(bench, "", 0.4), "ps\n");
}

static void test_without_a_prompt_quiet_ends_the_answer(void **state)
{
	struct bench bench = bench_with(0);

	(void)state;
	start_without_prompt(&bench);
	assert_string_equal(after(&bench, "tasks\n", 0.9), "");
	assert_string_equal(after(&bench, "", 0.4), "memdump\n");
	assert_false(bench.dialogue.unanswered);
}

static void test_chatter_ends_but_rows_do_not(void **state)
{
	struct bench bench = bench_with(0);
	bool went_on = false;

	(void)state;
	start_without_prompt(&bench);
	for (int i = 0; i < 40; i++)
		assert_string_equal(after(&bench, " 136 0x20001a48\n", 0.5), "");
	for (int i = 0; i < 11; i++)
		went_on |= *after(&bench, "tick\n", 0.5) == 'm';
	assert_true(went_on);
}

static void test_chatter_with_addresses_holds_nothing_up(void **state)
{
	struct bench bench = bench_with(0);
	bool knocked = false;
	bool went_on = false;

	(void)state;
	for (int i = 0; i < 30; i++)
		knocked |= *after(&bench, "rx 4 0x1234\r\n", 0.2) == '\n';
	assert_true(knocked);
	assert_string_equal(after(&bench, "\r\ngw> ", 0.15), "ps\n");

	bench = bench_with(0);
	start_without_prompt(&bench);
	for (int i = 0; i < 11; i++)
		went_on |= *after(&bench, "rx at 0x1234\n", 0.5) == 'm';
	assert_true(went_on);
}

static void test_any_prompt_is_learnt_by_its_repeat(void **state)
{
	static const char *const prompts[] = { "\r\nmy node> ", "\r\nnsh>", "\r\n[root@gw /]# ",
					       "\r\n>", "\r\n> " };

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(prompts); i++) {
		struct bench bench = bench_with(0);
		after(&bench, "", 0.6);
		if (*after(&bench, prompts[i], 0.4) == '\n')
			after(&bench, prompts[i], 0.2);
		assert_string_equal(bench.sent, "ps\n");
		assert_string_equal(after(&bench, "ps\r\n0 -> 1\r\n", 20), "");
		assert_string_equal(after(&bench, prompts[i], 0.3), "memdump\n");
	}
}

static void test_a_command_may_print_what_looks_like_a_login(void **state)
{
	struct bench bench = bench_with(1);

	(void)state;
	assert_string_equal(after(&bench, "nsh> ", 0.3), "start\n");
	assert_string_equal(after(&bench, "start\r\nwifi password: ", 2), "");
	assert_string_equal(after(&bench, "set\r\ncloud login: ", 4), "");
	assert_string_equal(after(&bench, "ok\r\nnsh> ", 0.3), "ps\n");
	// The board may also have rebooted.
	assert_string_equal(after(&bench, "ps\r\nlogin: ", 6), "");
	assert_int_equal(bench.dialogue.state, HT_DIALOGUE_LOCKED_OUT);
}

#define TWELVE_KNOCKS "\n\n\n\n\n\n\n\n\n\n\n\n"

static void test_silence(void **state)
{
	struct bench bench = bench_with(0);

	(void)state;
	assert_string_equal(after(&bench, "", 15), TWELVE_KNOCKS "ps\nmemdump\n");
	assert_true(bench.dialogue.unanswered);
	assert_string_equal(after(&bench, "", 60), TWELVE_KNOCKS "ps\nmemdump\n");
	after(&bench, "back\n", 0);
	assert_false(bench.dialogue.unanswered);
}

static void test_setup_is_sent_until_it_is_answered(void **state)
{
	struct bench bench = bench_with(1);

	(void)state;
	assert_string_equal(after(&bench, "", 60), TWELVE_KNOCKS "start\nps\nmemdump\n");
	assert_string_equal(after(&bench, "\nnsh> ", 5), "start\n");
	assert_string_equal(after(&bench, "\nnsh> ", 1), "ps\n");
	assert_string_equal(after(&bench, "\nnsh> ", 1), "memdump\n");
	assert_string_equal(after(&bench, "\nnsh> ", 59), "ps\n");
}

static void test_nothing_is_typed_while_it_boots(void **state)
{
	struct bench bench = bench_with(0);

	(void)state;
	bench.dialogue.boot_seconds = 3;
	assert_string_equal(after(&bench, "qemu: warning\n", 2.9), "");
	assert_string_equal(after(&bench, "ABC\nboot> loading\n", 0.9), "");
	assert_string_equal(after(&bench, "nsh> ", 0.3), "ps\n");
}

static void test_a_long_command_is_waited_for(void **state)
{
	struct bench bench = bench_with(1);

	(void)state;
	assert_string_equal(after(&bench, "nsh> ", 0.3), "start\n");
	assert_string_equal(after(&bench, "start\r\n", 25), "");
	ht_dialogue_hear(&bench.dialogue, (struct ht_span){ "\0\0\0", 3 }, bench.now);
	assert_string_equal(after(&bench, "", 4), "");
	for (int i = 0; i < 100; i++)
		assert_string_equal(after(&bench, "child> passed\r\n", 2), "");
	assert_false(bench.dialogue.unanswered);
	assert_string_equal(after(&bench, "nsh> ", 0.3), "ps\n");
}

static void test_a_lost_prompt_is_asked_for(void **state)
{
	struct bench bench = bench_with(0);

	(void)state;
	assert_string_equal(after(&bench, "ap> ", 0.5), "ps\n");
	assert_string_equal(after(&bench, "ps\r\ntasks\r\na ", 30.2), "\n");
	assert_string_equal(after(&bench, "\r\ntick ap> tock", 0.3), "memdump\n");
}

static void test_the_cursor_is_reported(void **state)
{
	struct bench bench = bench_with(0);

	(void)state;
	assert_string_equal(after(&bench, "\033[2Knsh> \033[6n", 0.3), "\033[24;6Rps\n");
}

static void test_a_refused_line_end_is_changed(void **state)
{
	struct bench bench = bench_with(1);

	(void)state;
	bench.dialogue.other_line_end = "\r";
	assert_string_equal(after(&bench, "nsh> ", 0.3), "start\n");
	assert_string_equal(after(&bench, "\a\033[24;6H\033[Kstart", 2), "\r");
	assert_string_equal(after(&bench, "\r\n\ansh> ", 0.3), "ps\r");
	// An editor may not echo the line end.
	assert_string_equal(after(&bench, "\033[2Knsh> ", 0.3), "memdump\r");
}

static void test_no_command_goes_to_a_login(void **state)
{
	static const char *const prompts[] = { "login: ", "node7 login: ", "wlan up login: ",
					       "Login:", "User name: " };

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(prompts); i++) {
		struct bench bench = bench_with(1);
		assert_string_equal(after(&bench, prompts[i], 100), "");
		assert_int_equal(bench.dialogue.state, HT_DIALOGUE_LOCKED_OUT);
	}
	// Other output hides the prompt, however often it is asked for.
	struct bench bench = bench_with(1);
	for (int i = 0; i < 30; i++) {
		const char *sent = after(&bench, "login: tick\r\n", 2);
		assert_int_equal(strspn(sent, "\n"), strlen(sent));
	}
	assert_int_equal(bench.dialogue.state, HT_DIALOGUE_LOCKED_OUT);
}

static void test_login_and_again_after_a_reboot(void **state)
{
	struct bench bench = bench_with(1);

	(void)state;
	bench.dialogue.user = "admin";
	bench.dialogue.password = "secret";
	for (int boot = 0; boot < 2; boot++) {
		assert_string_equal(after(&bench, "\r\nlogin: ", boot ? 59.5 : 1), "admin\n");
		assert_string_equal(after(&bench, "admin\r\npassword: ", 1), "secret\n");
		assert_string_equal(after(&bench, "\r\nLast login: never\r\nnsh# ", 1), "start\n");
		assert_string_equal(after(&bench, "\r\nnsh# ", 0.3), "ps\n");
		assert_string_equal(after(&bench, "\r\nlogin: ok\r\nnsh# ", 0.3), "memdump\n");
		assert_string_equal(after(&bench, "\r\nnsh# ", 0.3), "");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_command_waits_for_the_prompt),
		cmocka_unit_test(test_bytes_wait_for_their_echo),
		cmocka_unit_test(test_without_a_prompt_quiet_ends_the_answer),
		cmocka_unit_test(test_chatter_ends_but_rows_do_not),
		cmocka_unit_test(test_chatter_with_addresses_holds_nothing_up),
		cmocka_unit_test(test_any_prompt_is_learnt_by_its_repeat),
		cmocka_unit_test(test_a_command_may_print_what_looks_like_a_login),
		cmocka_unit_test(test_silence),
		cmocka_unit_test(test_nothing_is_typed_while_it_boots),
		cmocka_unit_test(test_a_long_command_is_waited_for),
		cmocka_unit_test(test_a_lost_prompt_is_asked_for),
		cmocka_unit_test(test_the_cursor_is_reported),
		cmocka_unit_test(test_a_refused_line_end_is_changed),
		cmocka_unit_test(test_no_command_goes_to_a_login),
		cmocka_unit_test(test_login_and_again_after_a_reboot),
		cmocka_unit_test(test_setup_is_sent_until_it_is_answered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
