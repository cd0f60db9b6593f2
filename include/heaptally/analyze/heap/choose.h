/**
 * @file
 * Picks one dump while a log streams by, and holds on to that one alone.
 */
#ifndef HT_ANALYZE_HEAP_CHOOSE_H
#define HT_ANALYZE_HEAP_CHOOSE_H

#include "heaptally/model/run.h"
#include "heaptally/model/warnings.h"

struct ht_choice {
	/** The user's choice, from 1; or 0 for the last whole dump, else the best there is. */
	uint64_t number;
	bool made;
	struct ht_snapshot snapshot;
};

void ht_choice_deinit(struct ht_choice *choice);

/** The console reader's callback; @p choice is a struct ht_choice. */
struct ht_error *ht_choice_offer(void *choice, const struct ht_run *run,
				 struct ht_snapshot *snapshot);
/** For an old and a new choice. Without numbers: the first whole dump, and the best after it. */
struct ht_error *ht_choice_offer_pair(void *choices, const struct ht_run *run,
				      struct ht_snapshot *snapshot);

/**
 * After reading: fails if there is no such dump of used blocks, names the tasks of its profile,
 * and warns if it is not whole or a later, damaged one was passed over.
 */
struct ht_error *ht_choice_finish(struct ht_choice *choice, const struct ht_run *run,
				  struct ht_warnings *warnings);

/** For messages: the log that holds the first dump. */
const char *ht_run_log_name(const struct ht_run *run);
/** The error for a --dump that is past the last one. */
struct ht_error *ht_dump_missing(const struct ht_run *run, uint64_t number);

/** Warns `incomplete-dump` if a damaged dump comes after the one that a report is about. */
struct ht_error *ht_dump_warn_of_passed_over(const struct ht_run *run, size_t chosen,
					     struct ht_warnings *warnings);
/** Warns `incomplete-dump` of the damaged dumps, for a command that reads all whole ones. */
struct ht_error *ht_dumps_warn_of_left_out(const struct ht_run *run, struct ht_warnings *warnings);
/** Warns of each dump that lost rows or backtraces, for a command that lists them all. */
struct ht_error *ht_dumps_warn_of_damage(const struct ht_run *run, struct ht_warnings *warnings);

#endif
