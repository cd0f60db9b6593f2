#include "heaptally/model/perf_arm.h"

#include "heaptally/base/text.h"

void ht_arms_deinit(struct ht_arms *arms)
{
	ht_vector_deinit(arms);
	ht_arena_deinit(&arms->arena);
}

struct ht_arm *ht_arms_find(const struct ht_arms *arms, const char *cell, const char *name)
{
	ht_vector_for_each(arm, arms) {
		if (ht_text_compare(arm->cell, cell) == 0 && ht_text_compare(arm->name, name) == 0)
			return arm;
	}
	return NULL;
}
