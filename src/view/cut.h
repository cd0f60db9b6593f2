/**
 * @file
 * Cuts a table at --top, and says under it what was left out.
 */
#ifndef HT_VIEW_CUT_H
#define HT_VIEW_CUT_H

#include "heaptally/model/result.h"

/** Set the limit, then offer it each row in order. */
struct ht_cut {
	/** SIZE_MAX for all. */
	size_t top;
	size_t shown;
	/** The rows left out, and their weight. */
	struct ht_amount hidden;
};

/** The cut of @p count rows at once, for a table whose note needs no weights. */
struct ht_cut ht_cut_rows(size_t top, size_t count);
/** Whether the next row is shown; if not, it counts as hidden. */
bool ht_cut_shows(struct ht_cut *cut, uint64_t weight);

/**
 * If rows were left out, sets the table's note to "CLAUSE; --top 0 EFFECT". The clause, such as
 * "and 3 more", comes from @p format. A NULL @p effect is "shows all".
 */
void ht_cut_note(const struct ht_cut *cut, struct ht_result *table, const char *effect,
		 const char *format, ...) HT_PRINTF(4, 5);
/** The same with the clause "and 3 more with 1,024 bytes". */
void ht_cut_note_bytes(const struct ht_cut *cut, struct ht_result *table);

#endif
