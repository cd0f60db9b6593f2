/* `check --per-test`: an outcome for each test. */
#include "heaptally/analyze/check/check.h"

static struct ht_outcome outcome_of(const struct ht_test *test, bool named)
{
	struct ht_outcome outcome = { HT_OUTCOME_TEST, HT_STATUS_PASS, .test = test };
	const struct ht_test_suspect *largest = test->suspects;

	if (test->verdict >= HT_TEST_UNDECIDED)
		outcome.status =
			test->verdict == HT_TEST_LEAKS ? HT_STATUS_FAIL : HT_STATUS_INCONCLUSIVE;
	if (outcome.status != HT_STATUS_PASS && largest && !largest->suppression) {
		outcome.has_pid = largest->task.pid != HT_PID_UNKNOWN;
		outcome.task = largest->task;
		outcome.site = named ? largest->site.function : NULL;
		outcome.stack = largest->stack;
		outcome.first_shown_frame = ht_cause_first_frame(largest->cause, &largest->site);
		outcome.cause = largest->cause;
	}
	return outcome;
}

struct ht_error *ht_check_tests(struct ht_check *check, const struct ht_leak_options *naming,
				struct ht_warnings *warnings, struct ht_outcomes *outcomes)
{
	bool named = outcomes->run->stacks->namer && !naming->names_doubtful;
	bool has_test = false;

	HT_TRY(ht_tests_judge(check->tests, outcomes->run, naming, &check->suppressions,
			      &outcomes->tests));
	ht_vector_for_each(test, &outcomes->tests) {
		struct ht_outcome outcome = outcome_of(test, named);
		if (outcome.stack != HT_STACK_EMPTY && !named &&
		    check->suppressions.has_kind[HT_SUPPRESS_LEAK]) {
			outcome.status = HT_STATUS_INCONCLUSIVE;
			outcome.missing = HT_MISSING_ELF;
		} else if (test->verdict == HT_TEST_UNDECIDED && check->allow_undecided) {
			outcome.status = HT_STATUS_PASS;
			HT_TRY(ht_warn(warnings, "leak-undecided", "the test '%s' may leak",
				       test->name));
		}
		has_test |= test->is_named;
		HT_TRY(ht_outcomes_add(outcomes, outcome));
	}
	return has_test ? NULL :
			  ht_outcomes_add(outcomes, (struct ht_outcome){ HT_OUTCOME_NO_TEST,
									 HT_STATUS_INCONCLUSIVE });
}
