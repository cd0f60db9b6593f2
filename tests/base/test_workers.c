/* Worker threads and child processes. */
#include "support/unit.h"

#include <signal.h>

#include "heaptally/base/pool.h"
#include "heaptally/base/process.h"

enum { JOBS = 1000, FIRST_FAILING_JOB = 700 };

static struct ht_error *count_run(void *runs, unsigned worker, size_t job)
{
	(void)worker;
	((int *)runs)[job]++;
	return job >= FIRST_FAILING_JOB ? ht_error_input("job %zu", job) : NULL;
}

static void jobs_run_once_and_the_lowest_failure_is_told(void **state)
{
	(void)state;
	for (unsigned workers = 1; workers <= 8; workers *= 2) {
		int runs[JOBS] = { 0 };
		assert_ok(ht_pool_run(workers, FIRST_FAILING_JOB, count_run, runs));
		assert_error(ht_pool_run(workers, JOBS, count_run, runs), "job 700");
		for (size_t job = 0; job < FIRST_FAILING_JOB; job++)
			assert_int_equal(runs[job], 2);
	}
}

static void a_tool_takes_and_gives_more_than_a_pipe_holds(void **state)
{
	ht_scoped(ht_buffer) input = { 0 };
	ht_scoped(ht_buffer) output = { 0 };

	(void)state;
	ht_buffer_printf(&input, "%01000000d", 7);
	assert_ok(ht_process_run((const char *const[]){ "cat", NULL },
				 (struct ht_span){ input.items, input.count }, &output));
	assert_string_equal(ht_buffer_text(&output), ht_buffer_text(&input));
}

static void a_failing_tool_is_named_with_the_cause(void **state)
{
	static const struct {
		const char *argv[4];
		const char *message;
	} rows[] = {
		{ { "no-such-tool; true" }, "cannot run no-such-tool; true: No such file" },
		{ { "sh", "-c", "echo bad ELF >&2; exit 3" },
		  "sh failed with exit code 3: bad ELF" },
		{ { "sh", "-c", "kill -KILL $$" }, "sh died: Killed" },
	};

	(void)state;
	signal(SIGPIPE, SIG_IGN);
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++) {
		ht_scoped(ht_buffer) output = { 0 };
		assert_error(ht_process_run(rows[i].argv, ht_span_of("0x10\n"), &output),
			     rows[i].message);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jobs_run_once_and_the_lowest_failure_is_told),
		cmocka_unit_test(a_tool_takes_and_gives_more_than_a_pipe_holds),
		cmocka_unit_test(a_failing_tool_is_named_with_the_cause),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
