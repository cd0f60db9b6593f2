#include "console/builder/state.h"

#include <math.h>

enum { LONGEST_KEPT_TEXT = 200 };

void ht_ledger_init(struct ht_ledger *ledger, struct ht_run *run, struct ht_warnings *warnings,
		    const struct ht_console_options *options)
{
	ledger->run = run;
	ledger->warnings = warnings;
	ledger->options = *options;
	ledger->boot.uptime = NAN;
	ledger->last_clock = NAN;
}

void ht_ledger_deinit(struct ht_ledger *ledger)
{
	ht_sums_deinit(&ledger->table.sums);
	ht_sums_deinit(&ledger->table.backing);
	ht_vector_deinit(&ledger->table.blocks);
	ht_sums_deinit(&ledger->dump.sums);
	ht_vector_deinit(&ledger->dump.reaches);
	ht_snapshot_deinit(&ledger->snapshot);
	ht_intern_deinit(&ledger->corrupt_addresses);
}

struct ht_error *ht_ledger_keep(struct ht_ledger *ledger, struct ht_span text, const char **ret)
{
	*ret = ht_intern_text(&ledger->run->stacks->strings, text.text,
			      HT_MIN(text.length, LONGEST_KEPT_TEXT));
	return *ret ? NULL : &ht_out_of_memory;
}

void ht_survey_init(struct ht_survey *survey)
{
	*survey = (struct ht_survey){
		.low_address = UINT64_MAX,
		.low_sequence = UINT64_MAX,
		.low_pid = INT32_MAX,
		.high_pid = HT_PID_UNKNOWN,
	};
}

void ht_survey_merge(struct ht_survey *survey, const struct ht_survey *more)
{
	ht_amount_add(&survey->rows, more->rows);
	survey->low_address = HT_MIN(survey->low_address, more->low_address);
	survey->high_address = HT_MAX(survey->high_address, more->high_address);
	survey->low_sequence = HT_MIN(survey->low_sequence, more->low_sequence);
	survey->high_sequence = HT_MAX(survey->high_sequence, more->high_sequence);
	survey->low_pid = HT_MIN(survey->low_pid, more->low_pid);
	survey->high_pid = HT_MAX(survey->high_pid, more->high_pid);
	survey->guards += more->guards;
	survey->corrupt_blocks += more->corrupt_blocks;
	survey->lost_backtraces += more->lost_backtraces;
	for (size_t i = 0; i < HT_SEQUENCE_WORDS; i++)
		survey->sequences[i] |= more->sequences[i];
}

bool ht_survey_has_addresses(const struct ht_survey *survey)
{
	return survey->low_address <= survey->high_address;
}

bool ht_survey_has_sequences(const struct ht_survey *survey)
{
	return survey->low_sequence <= survey->high_sequence;
}

bool ht_survey_has_owners(const struct ht_survey *survey)
{
	return survey->high_pid != HT_PID_UNKNOWN;
}

bool ht_survey_is_guarded(const struct ht_survey *survey)
{
	return survey->guards >= 2 && ht_survey_has_addresses(survey);
}
