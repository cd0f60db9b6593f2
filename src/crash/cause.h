/**
 * @file
 * Decides a crash's cause, which may lie before the fault: an overflowed stack or a damaged heap.
 */
#ifndef HT_CRASH_CAUSE_H
#define HT_CRASH_CAUSE_H

#include "crash/explainer.h"

/** Gives the crash what stopped the CPU: the symptom, the access and its address. */
void ht_attempt_note_fault(const struct ht_attempt *attempt, struct ht_crash *crash);
/** The crash must have that, and its frames. */
void ht_attempt_find_cause(const struct ht_attempt *attempt, struct ht_crash *crash);

#endif
