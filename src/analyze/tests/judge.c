/* Gives each test its suspects and verdict, from the blocks that it left for good. */
#include <string.h>

#include "analyze/tests/charges.h"

enum {
	/** A queue that comes and goes seldom ends higher in this many runs. */
	MANY_RUNS = 4,
	/** One fall may be a clean-up that a leak outlasts; this many are coming and going. */
	QUEUE_FALLS = 2,
};

/** What a run left. The highest that applies holds. */
enum leftover { LEFT_NOTHING, LEFT_UNKNOWN, LEFT_WITHIN_PEAK, LEFT_MORE };

/** Some runs of one test in one boot, by their numbers from 1. All zero if there are none. */
struct runs {
	size_t count;
	size_t first;
	size_t last;
};

/** The runs of one test in one boot that left blocks at one stack. */
struct trail {
	uint32_t series;
	/** Those that left more than the stack had ever held, and the others. */
	struct runs records;
	struct runs within_peak;
};

/** The runs of one test in one boot. */
struct series {
	uint32_t test;
	struct runs all;
	struct runs by_leftover[LEFT_MORE + 1];
	bool traced;
	bool has_leaking_stack;
};

struct run_state {
	uint32_t series;
	uint32_t number;
	enum leftover leftover;
};

struct judge {
	const struct ht_tests *tests;
	const struct ht_leak_options *options;
	struct ht_suppressions *suppressions;
	struct ht_test_findings *findings;
	struct ht_intern suspect_ids;
	struct ht_intern series_ids;
	struct ht_intern trail_ids;
	HT_VECTOR(struct series) series;
	HT_VECTOR(struct trail) trails;
	HT_VECTOR(struct run_state) runs;
};

static void judge_deinit(struct judge *judge)
{
	ht_intern_deinit(&judge->suspect_ids);
	ht_intern_deinit(&judge->series_ids);
	ht_intern_deinit(&judge->trail_ids);
	ht_vector_deinit(&judge->series);
	ht_vector_deinit(&judge->trails);
	ht_vector_deinit(&judge->runs);
}

static void add_run(struct runs *runs, size_t number)
{
	runs->first = runs->count++ ? HT_MIN(runs->first, number) : number;
	runs->last = HT_MAX(runs->last, number);
}

static struct ht_error *number_runs(struct judge *judge)
{
	ht_vector_for_each(run, &judge->tests->runs) {
		const uint32_t key[] = { run->test, run->boot };
		uint32_t id = 0;
		HT_TRY(ht_intern_add(&judge->series_ids, key, sizeof(key), &id));
		if (id == judge->series.count)
			HT_TRY(ht_vector_push(&judge->series, (struct series){ run->test }));

		struct series *series = &judge->series.items[id];
		series->traced |= run->traced;
		add_run(&series->all, series->all.count + 1);
		struct run_state state = { id, (uint32_t)series->all.count,
					   run->measured ? LEFT_NOTHING : LEFT_UNKNOWN };
		HT_TRY(ht_vector_push(&judge->runs, state));
	}
	return NULL;
}

void ht_test_findings_deinit(struct ht_test_findings *findings)
{
	ht_vector_deinit(findings);
	ht_vector_deinit(&findings->suspects);
	ht_arena_deinit(&findings->arena);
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

static struct ht_error *add_to_trail(struct judge *judge, uint32_t stack,
				     const struct run_state *run, enum leftover leftover)
{
	const uint32_t key[] = { run->series, stack };
	uint32_t id = 0;

	HT_TRY(ht_intern_add(&judge->trail_ids, key, sizeof(key), &id));
	if (id == judge->trails.count)
		HT_TRY(ht_vector_push(&judge->trails, (struct trail){ run->series }));

	struct trail *trail = &judge->trails.items[id];
	add_run(leftover == LEFT_MORE ? &trail->records : &trail->within_peak, run->number);
	return NULL;
}

static struct ht_error *add_charge(struct judge *judge, const struct ht_account *account,
				   const struct ht_charge *charge)
{
	uint32_t stack = account->stack;
	bool is_queue = account->falls >= QUEUE_FALLS && account->charges.count < MANY_RUNS;

	if (is_queue && charge->within_peak)
		return NULL;

	const struct ht_run *run = judge->findings->run;
	const struct ht_test_run *last = &judge->tests->runs.items[charge->last_run];
	struct ht_test_suspect part = {
		.test = last->test,
		.stack = stack,
		.site = ht_site_find(run->stacks, judge->options->wrappers, stack),
		.task = name_task(run, last->boot, charge->pid),
		.sequence = charge->sequence,
		.left = charge->amount,
		.runs = 1,
	};
	enum leftover leftover = is_queue || charge->within_peak ? LEFT_WITHIN_PEAK : LEFT_MORE;

	part.suppression = find_suppression(judge, stack, part.task);
	// Across a damaged dump, only runs of one test can share a charge.
	for (size_t i = charge->first_run; i < charge->last_run; i++) {
		if (judge->tests->runs.items[i].test != last->test)
			leftover = LEFT_UNKNOWN;
	}
	for (size_t i = charge->first_run; i <= charge->last_run && !part.suppression; i++) {
		enum leftover own = i == charge->first_run ? leftover : LEFT_UNKNOWN;
		judge->runs.items[i].leftover = HT_MAX(judge->runs.items[i].leftover, own);
	}
	if (leftover == LEFT_UNKNOWN)
		return NULL;
	if (!part.suppression)
		HT_TRY(add_to_trail(judge, stack, &judge->runs.items[charge->first_run], leftover));
	return add_to_suspect(judge, part);
}

/** Whether the runs since the last of @p leaving are few, by its usual gap and by its length. */
static bool goes_on(struct runs leaving, size_t run_count)
{
	size_t length = leaving.last - leaving.first;
	size_t rest = run_count - leaving.last;

	return rest < length && rest * (leaving.count - 1) <= length;
}

static enum ht_test_verdict judge_series(const struct series *series, enum ht_test_doubt *doubt)
{
	const struct runs *records = &series->by_leftover[LEFT_MORE];
	const struct runs *within_peak = &series->by_leftover[LEFT_WITHIN_PEAK];
	const struct runs *unknown = &series->by_leftover[LEFT_UNKNOWN];
	size_t run_count = series->all.count;
	size_t last = HT_MAX(records->last, within_peak->last);

	last = HT_MAX(last, unknown->last);
	// Caches and queues that take turns are no leak: it takes one stack, or every run.
	if (series->has_leaking_stack || (records->count == run_count && run_count > 1))
		return HT_TEST_LEAKS;
	if (last == 0)
		return HT_TEST_CLEAN;
	// A margin of one run beyond goes_on(), so that one lost line cannot flip the verdict.
	if (run_count >= 2 * last && !series->traced)
		return HT_TEST_ONCE;
	if (unknown->count)
		*doubt = HT_DOUBT_DAMAGE;
	else if (run_count == 1)
		*doubt = HT_DOUBT_ONE_RUN;
	else if (series->traced)
		*doubt = HT_DOUBT_TRACE;
	else if (within_peak->last > records->last)
		*doubt = HT_DOUBT_COMES_AND_GOES;
	else
		*doubt = records->first == 1 ? HT_DOUBT_PAUSED : HT_DOUBT_LATER_RUN;
	return HT_TEST_UNDECIDED;
}

/** A test has the worst verdict of its boots. */
static void give_verdicts(struct judge *judge)
{
	ht_vector_for_each(run, &judge->runs)
		add_run(&judge->series.items[run->series].by_leftover[run->leftover], run->number);
	ht_vector_for_each(trail, &judge->trails) {
		struct series *series = &judge->series.items[trail->series];
		series->has_leaking_stack |= goes_on(trail->records, series->all.count) ||
					     (trail->within_peak.count >= MANY_RUNS &&
					      goes_on(trail->within_peak, series->all.count));
	}
	ht_vector_for_each(series, &judge->series) {
		struct ht_test *test = &judge->findings->items[series->test];
		enum ht_test_doubt doubt = test->doubt;
		enum ht_test_verdict verdict = judge_series(series, &doubt);
		test->runs += series->all.count;
		test->leaving_runs += series->by_leftover[LEFT_MORE].count +
				      series->by_leftover[LEFT_WITHIN_PEAK].count;
		if (verdict > test->verdict) {
			test->verdict = verdict;
			test->doubt = doubt;
		}
	}
}

/** Makes one suspect of all that one call left in a test. */
static struct ht_error *merge_suspects(const struct judge *judge)
{
	struct ht_test_findings *findings = judge->findings;
	struct ht_test_suspect *suspects = findings->suspects.items;
	size_t count = findings->suspects.count;
	ht_cleanup_free struct ht_leak_part *parts = ht_new_array(struct ht_leak_part, count);

	if (!parts)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++)
		parts[i] = (struct ht_leak_part){
			.stack = suspects[i].stack,
			.amount = suspects[i].left,
			.scope = { suspects[i].test, suspects[i].suppression != NULL },
			// What only one run left may be the call's set-up.
			.rank = suspects[i].runs == 1,
			.is_proven = suspects[i].runs > 1,
			.sequence = suspects[i].sequence,
		};
	HT_TRY(ht_causes_find(findings->run->stacks, judge->options->wrappers, &findings->arena,
			      parts, count));
	for (size_t i = 0; i < count; i++) {
		struct ht_test_suspect *lead = &suspects[parts[i].lead];
		suspects[i].cause = parts[i].cause;
		if (parts[i].cause)
			continue;
		ht_amount_add(&lead->left, suspects[i].left);
		lead->runs = HT_MAX(lead->runs, suspects[i].runs);
	}
	findings->suspects.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (parts[i].cause)
			suspects[findings->suspects.count++] = suspects[i];
	}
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
	ht_scoped(judge) judge = { tests, options, suppressions, ret };

	HT_TRY(number_runs(&judge));
	ret->run = run;
	if (!judge.runs.items)
		return NULL;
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
			HT_TRY(add_charge(&judge, account, charge));
	}
	give_verdicts(&judge);
	if (run->stacks->namer && !options->names_doubtful)
		HT_TRY(merge_suspects(&judge));
	hand_out_suspects(ret);
	return NULL;
}
