/**
 * @file
 * What `leaks`, `check` and `holders` say about the blocks of an image that are not held.
 */
#ifndef HT_VIEW_LOST_H
#define HT_VIEW_LOST_H

#include "heaptally/analyze/check/check.h"
#include "heaptally/model/result.h"
#include "view/cut.h"

extern const struct ht_column ht_address_list[];
extern const struct ht_column ht_text_list[];

/** Adds the proven findings, or the others, to a table of leaks. It fills the columns by name. */
void ht_lost_put_rows(struct ht_result *table, const struct ht_run *run,
		      const struct ht_lost_findings *findings, bool proven, struct ht_cut *cut);
/** Adds "struct node", or for a guess "probably struct node". */
void ht_add_type(struct ht_buffer *text, const char *type, bool guessed);

/** Puts the table of what is possibly lost; unknown if the run has no memory. */
void ht_lost_put_possible(struct ht_result *report, const struct ht_run *run,
			  const struct ht_lost_findings *findings, size_t top);
void ht_lost_put_headline(struct ht_result *report, const struct ht_leak_findings *leaks);
/** Adds which image the graph is of, how its blocks divide, and what was missing from it. */
void ht_graph_add_summary(struct ht_buffer *text, const struct ht_run *run,
			  const struct ht_graph *graph);
/** Adds what one image cannot show, ending in a line end. */
void ht_lost_add_advice(struct ht_buffer *text, const struct ht_lost_findings *findings);
/** These word an outcome of the rules `corrupt-heap` and `lost`. */
void ht_damage_describe_outcome(struct ht_buffer *title, struct ht_buffer *text,
				const struct ht_outcome *outcome);
void ht_lost_describe_outcome(struct ht_buffer *title, struct ht_buffer *text,
			      const struct ht_outcomes *outcomes, const struct ht_outcome *outcome);

#endif
