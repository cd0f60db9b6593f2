#include "heaptally/model/slices.h"

#include <string.h>

void ht_slices_deinit(struct ht_slices *slices)
{
	ht_vector_for_each(slice, slices) {
		ht_result_destroy(slice->result);
		ht_profile_destroy(slice->profile);
		ht_profile_destroy(slice->old_profile);
	}
	ht_vector_deinit(slices);
	ht_intern_deinit(&slices->heap_names);
}

struct ht_error *ht_slices_add(struct ht_slices *slices, const char *part, const char *heap,
			       const struct ht_label *task, struct ht_slice **ret)
{
	struct ht_slice slice = { part, .has_task = task != NULL };

	if (task)
		slice.task = *task;
	if (heap && !(slice.heap = ht_intern_text(&slices->heap_names, heap, strlen(heap))))
		return &ht_out_of_memory;
	HT_TRY(ht_vector_push(slices, slice));
	*ret = &slices->items[slices->count - 1];
	return NULL;
}
