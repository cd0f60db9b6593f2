/* From the charges that still stand to each test's suspects and verdict. */
#include <string.h>

#include "analyze/tests/charges.h"

/** A queue that comes and goes seldom ends higher in this many runs of one test. */
enum { MANY_RUNS = 4 };

/** What a run left. The highest that applies holds. */
enum leftover { LEFT_NOTHING, LEFT_UNKNOWN, LEFT_WITHIN_PEAK, LEFT_MORE };

/** The runs of one test in one boot, counted from 1. */
struct pattern {
	uint32_t boot;
	size_t runs;
	size_t counts[LEFT_MORE + 1];
	/** The first and the last run that left blocks; 0 if none did. */
	size_t first;
	size_t last;
	/** The last that left more than its stack had ever held. */
	size_t last_more;
	bool traced;
};

struct judge {
	const struct ht_tests *tests;
	const struct ht_leak_options *options;
	struct ht_suppressions *suppressions;
	struct ht_test_findings *findings;
	struct ht_intern suspect_ids;
	/** An enum leftover for each run. */
	uint8_t *leftovers;
};

static void judge_deinit(struct judge *judge)
{
	ht_intern_deinit(&judge->suspect_ids);
	free(judge->leftovers);
}

void ht_test_findings_deinit(struct ht_test_findings *findings)
{
	ht_vector_deinit(findings);
	ht_vector_deinit(&findings->suspects);
}

static struct ht_label name_task(const struct ht_run *run, uint32_t boot, int32_t pid)
{
	for (size_t i = run->tasks.count; i-- > 0;) {
		if (run->tasks.items[i].boot == boot && run->tasks.items[i].pid == pid)
			return (struct ht_label){ pid, run->tasks.items[i].name };
	}
	return ht_run_exited_task(run, boot, pid);
}

static const struct ht_suppression *find_suppression(const struct judge *judge, uint32_t stack,
						     struct ht_label task)
{
	const struct ht_stacks *stacks = judge->findings->run->stacks;
	bool named = stacks->namer && !judge->options->names_doubtful;
	struct ht_leak leak = { .task = task, .stack = stack };

	return judge->suppressions ?
		       ht_suppressions_match(judge->suppressions, named ? stacks : NULL, &leak) :
		       NULL;
}

static struct ht_error *add_to_suspect(struct judge *judge, struct ht_test_suspect part)
{
	struct ht_test_findings *findings = judge->findings;
	const uint64_t key[] = { part.test, part.stack, part.suppression != NULL };
	uint32_t id = 0;

	HT_TRY(ht_intern_add(&judge->suspect_ids, key, sizeof(key), &id));
	if (id == findings->suspects.count)
		return ht_vector_push(&findings->suspects, part);

	struct ht_test_suspect *suspect = &findings->suspects.items[id];
	ht_amount_add(&suspect->left, part.left);
	suspect->task = part.task;
	suspect->runs++;
	return NULL;
}

static struct ht_error *add_charge(struct judge *judge, uint32_t stack,
				   const struct ht_charge *charge)
{
	const struct ht_run *run = judge->findings->run;
	const struct ht_test_run *last = &judge->tests->runs.items[charge->last_run];
	struct ht_test_suspect part = {
		.test = last->test,
		.stack = stack,
		.site = ht_site_find(run->stacks, judge->options->wrappers, stack),
		.task = name_task(run, last->boot, charge->pid),
		.left = charge->amount,
		.runs = 1,
	};
	enum leftover leftover = charge->within_peak ? LEFT_WITHIN_PEAK : LEFT_MORE;

	part.suppression = find_suppression(judge, stack, part.task);
	// Across a damaged dump, only runs of one test can share a charge.
	for (size_t i = charge->first_run; i < charge->last_run; i++) {
		if (judge->tests->runs.items[i].test != last->test)
			leftover = LEFT_UNKNOWN;
	}
	for (size_t i = charge->first_run; i <= charge->last_run && !part.suppression; i++) {
		enum leftover own = i == charge->first_run ? leftover : LEFT_UNKNOWN;
		judge->leftovers[i] = HT_MAX(judge->leftovers[i], (uint8_t)own);
	}
	return leftover == LEFT_UNKNOWN ? NULL : add_to_suspect(judge, part);
}

static enum ht_test_verdict judge_pattern(const struct pattern *pattern, enum ht_test_doubt *doubt)
{
	size_t leaving = pattern->counts[LEFT_MORE] + pattern->counts[LEFT_WITHIN_PEAK];
	size_t last = leaving >= MANY_RUNS ? pattern->last : pattern->last_more;
	// Growth has settled once it has rested for as long as it went on. One run short of that
	// is undecided, so that no single lost line turns one verdict into the other.
	bool goes_on = last > pattern->first && pattern->runs - last < last - pattern->first;
	bool settled = pattern->runs - pattern->last > pattern->last - pattern->first;

	if ((pattern->counts[LEFT_MORE] > 1 || leaving >= MANY_RUNS) && goes_on)
		return HT_TEST_LEAKS;
	if (pattern->counts[LEFT_UNKNOWN])
		*doubt = HT_DOUBT_DAMAGE;
	else if (leaving == 0)
		return HT_TEST_CLEAN;
	else if (pattern->runs == 1)
		*doubt = HT_DOUBT_ONE_RUN;
	else if (pattern->traced)
		*doubt = HT_DOUBT_TRACE;
	else if (pattern->first == 1 && settled)
		return HT_TEST_ONCE;
	else if (pattern->counts[LEFT_WITHIN_PEAK])
		*doubt = HT_DOUBT_COMES_AND_GOES;
	else
		*doubt = pattern->first == 1 ? HT_DOUBT_PAUSED : HT_DOUBT_LATER_RUN;
	return HT_TEST_UNDECIDED;
}

/** A test has the worst verdict of its boots. */
static void close_pattern(struct ht_test *test, struct pattern *pattern)
{
	enum ht_test_doubt doubt = test->doubt;
	enum ht_test_verdict verdict = judge_pattern(pattern, &doubt);

	if (verdict > test->verdict) {
		test->verdict = verdict;
		test->doubt = doubt;
	}
	*pattern = (struct pattern){ 0 };
}

static struct ht_error *give_verdicts(const struct judge *judge)
{
	struct ht_test_findings *findings = judge->findings;
	ht_cleanup_free struct pattern *patterns = ht_new_array(struct pattern, findings->count);

	if (!patterns)
		return &ht_out_of_memory;
	for (size_t i = 0; i < judge->tests->runs.count; i++) {
		const struct ht_test_run *run = &judge->tests->runs.items[i];
		struct ht_test *test = &findings->items[run->test];
		struct pattern *pattern = &patterns[run->test];
		enum leftover leftover = run->measured ? judge->leftovers[i] : LEFT_UNKNOWN;
		if (pattern->boot != run->boot)
			close_pattern(test, pattern);
		pattern->boot = run->boot;
		pattern->traced |= run->traced;
		pattern->counts[leftover]++;
		pattern->runs++;
		test->runs++;
		if (leftover < LEFT_WITHIN_PEAK)
			continue;
		pattern->first = pattern->first ?: pattern->runs;
		pattern->last = pattern->runs;
		if (leftover == LEFT_MORE)
			pattern->last_more = pattern->runs;
		test->leaving_runs++;
	}
	for (size_t i = 0; i < findings->count; i++)
		close_pattern(&findings->items[i], &patterns[i]);
	return NULL;
}

static int compare_suspects(const void *left, const void *right)
{
	const struct ht_test_suspect *a = left;
	const struct ht_test_suspect *b = right;

	if (a->test != b->test)
		return HT_COMPARE(a->test, b->test);
	if (!a->suppression != !b->suppression)
		return a->suppression ? 1 : -1;
	return HT_COMPARE(b->left.weight, a->left.weight) ?: HT_COMPARE(a->stack, b->stack);
}

static void hand_out_suspects(struct ht_test_findings *findings)
{
	size_t kept = 0;

	ht_vector_sort(&findings->suspects, compare_suspects);
	ht_vector_for_each(suspect, &findings->suspects) {
		struct ht_test *test = &findings->items[suspect->test];
		if (test->suspect_count++ == 0)
			test->suspects = suspect;
		if (!suspect->suppression)
			ht_amount_add(&test->left, suspect->left);
	}
	ht_vector_for_each(test, findings) {
		if (test->is_named || test->verdict != HT_TEST_CLEAN)
			findings->items[kept++] = *test;
	}
	findings->count = kept;
}

struct ht_error *ht_tests_judge(const struct ht_tests *tests, const struct ht_run *run,
				const struct ht_leak_options *options,
				struct ht_suppressions *suppressions, struct ht_test_findings *ret)
{
	ht_scoped(judge) judge = { tests, options, suppressions, ret,
				   .leftovers = ht_new_array(uint8_t, tests->runs.count) };

	if (!judge.leftovers)
		return &ht_out_of_memory;
	ret->run = run;
	for (uint32_t i = 0; i < ht_intern_count(&tests->names); i++) {
		const char *name = ht_intern_key(&tests->names, i);
		HT_TRY(ht_vector_push(ret,
				      (struct ht_test){ name, strcmp(name, HT_NO_TEST) != 0 }));
	}
	ht_vector_for_each(account, &tests->accounts) {
		if (account->charges.count)
			HT_TRY(ht_stacks_want(run->stacks, account->stack));
	}
	HT_TRY(ht_stacks_name(run->stacks));
	ht_vector_for_each(account, &tests->accounts) {
		ht_vector_for_each(charge, &account->charges)
			HT_TRY(add_charge(&judge, account->stack, charge));
	}
	HT_TRY(give_verdicts(&judge));
	hand_out_suspects(ret);
	return NULL;
}
