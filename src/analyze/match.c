#include "heaptally/analyze/tally.h"

static struct ht_error *add_paths(struct ht_tally *paths, const struct ht_match_side *from,
				  enum ht_side side, size_t *deepest)
{
	const struct ht_stacks *stacks = from->profile->stacks;
	ht_scoped(ht_buffer) path = { 0 };

	HT_TRY(ht_profile_name_all(from->profile));
	ht_vector_for_each(share, &from->profile->shares) {
		ht_buffer_clear(&path);
		ht_site_add_path(&path, stacks, from->wrappers, share->stack);
		HT_TRY(ht_buffer_check(&path));
		HT_TRY(ht_tally_add(paths,
				    (struct ht_tally_part){ path.items, path.count, side,
							    share->amount, share->stack },
				    NULL));
		*deepest = HT_MAX(*deepest, ht_stacks_get(stacks, share->stack).depth);
	}
	return NULL;
}

/*
 * The firmware keeps only so many addresses, and where a build inlines less, they reach fewer
 * functions. So a path that only one side has joins the start of itself, if only the other side
 * has that, and has it from a backtrace of full depth. Gives the length of the key to use.
 */
static size_t matching_length(const struct ht_tally *paths, const struct ht_tally_row *row,
			      const struct ht_match_side sides[HT_SIDE_COUNT],
			      const size_t deepest[HT_SIDE_COUNT])
{
	enum ht_side other = row->parts[HT_SIDE_OLD] ? HT_SIDE_NEW : HT_SIDE_OLD;
	const char *path = row->key;

	for (size_t length = row->key_bytes; !row->parts[other] && length-- > 1;) {
		uint32_t id = 0;
		if (path[length - 1] != '\n' || !ht_intern_find(&paths->keys, path, length, &id))
			continue;
		const struct ht_tally_row *start = &paths->items[id];
		if (start->parts[other] && !start->parts[!other] &&
		    ht_stacks_get(sides[other].profile->stacks, start->examples[other]).depth ==
			    deepest[other])
			return length;
	}
	return row->key_bytes;
}

struct ht_error *ht_match_by_names(const struct ht_match_side sides[HT_SIDE_COUNT],
				   struct ht_tally *ret)
{
	ht_scoped(ht_tally) paths = { 0 };
	size_t deepest[HT_SIDE_COUNT] = { 0 };

	for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++)
		HT_TRY(add_paths(&paths, &sides[side], side, &deepest[side]));
	ht_vector_for_each(row, &paths) {
		size_t length = matching_length(&paths, row, sides, deepest);
		for (enum ht_side side = 0; side < HT_SIDE_COUNT; side++) {
			struct ht_tally_part part = { row->key, length, side, row->sides[side],
						      row->examples[side] };
			if (row->parts[side])
				HT_TRY(ht_tally_add(ret, part, NULL));
		}
	}
	return NULL;
}
