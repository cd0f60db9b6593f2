/**
 * @file
 * Picks one dump while a log streams by, and holds on to that one alone.
 */
#ifndef HT_ANALYZE_CHOOSE_H
#define HT_ANALYZE_CHOOSE_H

#include "heaptally/model/run.h"
#include "heaptally/model/snapshot.h"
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

/**
 * After reading: fails if there is no such dump of used blocks, names the tasks of its profile,
 * and warns if it is not whole or a later, damaged one was passed over.
 */
struct ht_error *ht_choice_finish(struct ht_choice *choice, const struct ht_run *run,
				  struct ht_warnings *warnings);

#endif
