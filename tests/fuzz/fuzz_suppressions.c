/* Reads suppressions, and matches each with its own text. */
#include <string.h>

#include "heaptally/analyze/check/suppressions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct ht_error *read_suppressions(struct ht_span input, struct ht_suppressions *ret)
{
	ht_owned(ht_source) *source = NULL;

	HT_TRY(ht_source_open_memory("suppressions", input, &source));
	return ht_suppressions_read(ret, source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	ht_scoped(ht_suppressions) list = { 0 };

	ht_error_destroy(read_suppressions((struct ht_span){ (const char *)data, size }, &list));
	ht_vector_for_each(suppression, &list) {
		bool anchored = strpbrk(suppression->pattern, "^$") != NULL;
		if (!ht_suppression_pattern_matches(suppression->pattern, suppression->text) &&
		    !anchored)
			abort();
	}
	return 0;
}
