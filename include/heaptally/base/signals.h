/**
 * @file
 * Blocks signals for a while: to postpone them, or to read them from a descriptor in a poll loop.
 *
 * A zeroed struct blocks nothing. Threading: it changes the calling thread's signal mask.
 */
#ifndef HT_BASE_SIGNALS_H
#define HT_BASE_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

#include "heaptally/base/error.h"

/** A set of signals is these bits, joined with '|'. */
#define HT_SIGNAL(number) (1U << (number))
#define HT_STOP_SIGNALS (HT_SIGNAL(SIGINT) | HT_SIGNAL(SIGTERM) | HT_SIGNAL(SIGHUP))

struct ht_signals {
	bool blocked;
	sigset_t old_mask;
	/** After ht_signals_catch(): readable while a signal is pending. */
	int descriptor;
};

/** Postpones HT_STOP_SIGNALS, so that a temporary file can be removed first. */
void ht_signals_postpone(struct ht_signals *signals);
/** Catches @p always, and those of @p unless_ignored that are not ignored, as under nohup. */
struct ht_error *ht_signals_catch(struct ht_signals *signals, unsigned always,
				  unsigned unless_ignored);
/** Takes the next pending signal of those caught; 0 if there is none. */
int ht_signals_next(struct ht_signals *signals);
/** Takes all of them. */
void ht_signals_discard(struct ht_signals *signals);
/** Restores the mask. A signal that is still pending then has its usual effect. */
void ht_signals_deinit(struct ht_signals *signals);

#endif
