#include "cli/gate.h"

#include <string.h>
#include <sys/stat.h>

static const struct ht_option option_budget = {
	.name = "budget",
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE",
	.help = "the most that the heap and its tasks may hold",
	.repeats = true,
};

static const struct ht_option option_baseline = {
	.name = "baseline",
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE",
	.help = "fail if a task or a site holds more than it did then",
};

static const struct ht_option option_tolerance = {
	.name = "tolerance",
	.type = HT_OPTION_TEXT,
	.value_name = "AMOUNT",
	.help = "growth to allow over the baseline, such as 10%, 1K or '5% + 64'",
};

static const struct ht_option option_suppress = {
	.name = "suppress",
	.type = HT_OPTION_INPUT_FILE,
	.value_name = "FILE",
	.help = "leaks to accept, a 'leak:PATTERN' or 'task:PATTERN' a line",
	.repeats = true,
};

static const struct ht_option option_no_leaks = {
	.name = "no-leaks",
	.help = "leave the leak rules out; the rest needs only one dump",
};

static const struct ht_option option_allow_undecided = {
	.name = "allow-undecided",
	.help = "growth that cannot be judged is a warning, not exit 4",
};

const struct ht_option_group ht_gate_options = {
	"What to check",
	HT_OPTIONS(&option_budget, &option_baseline, &option_tolerance, &option_suppress,
		   &option_allow_undecided, &option_no_leaks),
};

static struct ht_error *refuse_idle_options(const struct ht_args *args, bool writes_baseline)
{
	bool has_baseline = ht_args_has(args, &option_baseline) || writes_baseline;

	if (ht_args_has(args, &option_no_leaks) && !has_baseline &&
	    !ht_args_has(args, &option_budget))
		return ht_error_usage(
			"--no-leaks leaves nothing to check; add --budget or --baseline");
	if (ht_args_has(args, &option_tolerance) && !has_baseline)
		return ht_error_usage("--tolerance needs --baseline or --write-baseline");
	return NULL;
}

static struct ht_error *read_files(const struct ht_args *args, struct ht_check *check)
{
	const char *tolerance = ht_args_text(args, &option_tolerance, NULL);

	check->baseline.tolerance = HT_DEFAULT_TOLERANCE;
	ht_vector_for_each(given, &args->given) {
		ht_owned(ht_source) *source = NULL;
		if (given->option != &option_budget && given->option != &option_suppress &&
		    given->option != &option_baseline)
			continue;
		HT_TRY(ht_source_open_text(given->text, &source));
		if (given->option == &option_budget)
			HT_TRY(ht_budget_read(&check->budget, source));
		else if (given->option == &option_suppress)
			HT_TRY(ht_suppressions_read(&check->suppressions, source));
		else
			HT_TRY(ht_baseline_read(&check->baseline, source));
	}
	if (tolerance && !ht_tolerance_parse(tolerance, &check->baseline.tolerance))
		return ht_error_usage(
			"--tolerance takes an amount like 10%%, 1K or '5%% + 64', not '%s'",
			tolerance);
	return NULL;
}

/** A baseline that is renewed keeps its tolerance. One that is faulty is simply replaced. */
static struct ht_error *keep_tolerance(const char *path, struct ht_tolerance *ret)
{
	ht_owned(ht_source) *source = NULL;
	ht_scoped(ht_baseline) old = { 0 };
	struct stat status;

	if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;

	struct ht_error *error =
		ht_source_open_text(path, &source) ?: ht_baseline_read(&old, source);
	if (!error)
		*ret = old.tolerance;
	if (error == &ht_out_of_memory)
		return error;
	ht_error_destroy(error);
	return NULL;
}

struct ht_error *ht_gate_prepare(const struct ht_args *args, const char *new_baseline,
				 struct ht_check *check)
{
	HT_TRY(refuse_idle_options(args, new_baseline != NULL));
	HT_TRY(read_files(args, check));
	check->writes_baseline = new_baseline != NULL;
	check->allow_undecided = ht_args_has(args, &option_allow_undecided);
	if (new_baseline && !ht_args_has(args, &option_tolerance) &&
	    !ht_args_has(args, &option_baseline))
		HT_TRY(keep_tolerance(new_baseline, &check->baseline.tolerance));
	return ht_args_has(args, &option_no_leaks) ? NULL : ht_leaks_create(&check->leaks);
}
