/**
 * @file
 * The words for a leak's verdict, and the sentences that say why it got that one.
 */
#ifndef HT_VIEW_EVIDENCE_H
#define HT_VIEW_EVIDENCE_H

#include "heaptally/analyze/leaks/leaks.h"

/** "growing", "orphaned" and so on, as JSON has them. */
const char *ht_leak_verdict_name(enum ht_leak_verdict verdict);
/** Whether it is a suspect of which nothing was ever freed. */
bool ht_leak_is_for_good(const struct ht_leak *leak);
/** Adds the sentence that says why a leak got its verdict. */
void ht_leak_add_evidence(struct ht_buffer *text, const struct ht_run *run,
			  const struct ht_leak *leak);
/** Adds its cause, that sentence, and then its heap and its boot if the log has several. */
void ht_leak_add_explanation(struct ht_buffer *text, const struct ht_run *run,
			     const struct ht_leak *leak);

#endif
