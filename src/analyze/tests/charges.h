/**
 * @file
 * What is remembered of the tests as a log streams by: their runs, and what each is charged with.
 */
#ifndef HT_ANALYZE_TESTS_CHARGES_H
#define HT_ANALYZE_TESTS_CHARGES_H

#include "heaptally/analyze/tests/tests.h"

struct ht_test_run {
	/** The number of its name. */
	uint32_t test;
	uint32_t boot;
	/** Whether intact dumps come before and after it, next to it or not. */
	bool measured;
	bool traced;
};

/** What the runs from first_run to last_run added to an account; several if a dump is damaged. */
struct ht_charge {
	uint32_t first_run;
	uint32_t last_run;
	int32_t pid;
	/** Whether the account had held as much before. */
	bool within_peak;
	struct ht_amount amount;
	/** Of the newest block that the stack had then; 0 if unknown. */
	uint64_t sequence;
};

/** The blocks of one stack in one boot; without a backtrace, those of one owner. */
struct ht_account {
	uint32_t stack;
	int32_t pid;
	/** What it held at the last dump, apart from small changes of size, and in the present. */
	struct ht_amount level;
	struct ht_amount now;
	struct ht_amount peak;
	/** How often it gave back blocks or bytes. */
	size_t falls;
	/** The oldest first. */
	HT_VECTOR(struct ht_charge) charges;
};

struct ht_tests {
	struct ht_intern names;
	HT_VECTOR(struct ht_test_run) runs;
	HT_VECTOR(struct ht_account) accounts;
	struct ht_intern account_ids;
	/** The accounts that hold blocks in the last dump or the present one. */
	HT_VECTOR(uint32_t) active;
	/** For each stack, the highest sequence number that its blocks have had in this boot. */
	HT_VECTOR(uint64_t) sequences;
	/** Of the latest dump of used blocks, and whether its boot has an intact one. */
	bool has_dump;
	bool has_levels;
	uint32_t boot;
	size_t steps_before;
	/** The first run since the last intact dump. */
	uint32_t first_open_run;
};

/** The name of the stretches in which nothing is known to have run. */
#define HT_NO_TEST "(no command)"

#endif
