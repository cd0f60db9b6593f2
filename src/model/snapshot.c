#include "heaptally/model/snapshot.h"

void ht_snapshot_deinit(struct ht_snapshot *snapshot)
{
	ht_vector_deinit(&snapshot->blocks);
	ht_profile_destroy(ht_take(snapshot->profile));
}

void ht_snapshot_swap(struct ht_snapshot *a, struct ht_snapshot *b)
{
	struct ht_snapshot held = *a;
	*a = *b;
	*b = held;
}
