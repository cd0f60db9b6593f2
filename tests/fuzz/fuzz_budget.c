/* A budget that is accepted has a limit in each section. */
#include "heaptally/analyze/check/budget.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct ht_error *read_budget(struct ht_span input, struct ht_budget *ret)
{
	ht_owned(ht_source) *source = NULL;

	HT_TRY(ht_source_open_memory("budget", input, &source));
	HT_TRY(ht_source_decode_text(source));
	return ht_budget_read(ret, source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	ht_scoped(ht_budget) budget = { 0 };
	ht_owned(ht_error) *error =
		read_budget((struct ht_span){ (const char *)data, size }, &budget);

	ht_vector_for_each(section, &budget) {
		if (!error && !section->has_limit[HT_MEASURE_BYTES] &&
		    !section->has_limit[HT_MEASURE_BLOCKS])
			abort();
	}
	return 0;
}
