/**
 * @file
 * The words for a leak finding that `leaks`, `check` and `watch` share.
 */
#ifndef HT_VIEW_EVIDENCE_H
#define HT_VIEW_EVIDENCE_H

#include "heaptally/analyze/leaks/leaks.h"

/** "growing", "orphaned" and so on, as JSON has them. */
const char *ht_leak_verdict_name(enum ht_leak_verdict verdict);
/** Adds the sentence that says why it got its verdict. */
void ht_leak_add_evidence(struct ht_buffer *text, const struct ht_run *run,
			  const struct ht_leak *leak);
/** Adds that sentence, and then its heap and its boot if the log has several. */
void ht_leak_add_story(struct ht_buffer *text, const struct ht_run *run,
		       const struct ht_leak *leak);

/** Adds @p before, the quoted command that lists tasks (or "task list"), and @p after. */
void ht_add_task_list(struct ht_buffer *text, const struct ht_run *run, const char *before,
		      const char *after);
/** Adds "heap NAME", or "heap 2" for one without a name. */
void ht_add_heap(struct ht_buffer *text, const char *name, uint16_t heap);
/** Adds @p before and "2,352 bytes in 16 blocks". */
void ht_add_amount(struct ht_buffer *text, const char *before, struct ht_amount amount);
bool ht_has_several_boots(const struct ht_run *run);

#endif
