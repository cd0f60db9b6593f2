/* A baseline that was read can be written, and reads back as the same. */
#include <string.h>

#include "heaptally/analyze/check/baseline.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct ht_error *rewrite(struct ht_span input, struct ht_buffer *ret)
{
	ht_owned(ht_source) *source = NULL;
	ht_scoped(ht_baseline) baseline = { 0 };

	HT_TRY(ht_source_open_memory("baseline", input, &source));
	HT_TRY(ht_baseline_read(&baseline, source));
	return ht_baseline_write(&baseline, ret);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	ht_scoped(ht_buffer) first = { 0 };
	ht_scoped(ht_buffer) second = { 0 };
	ht_owned(ht_error) *error = rewrite((struct ht_span){ (const char *)data, size }, &first);

	if (error)
		return 0;
	error = rewrite((struct ht_span){ first.items, first.count }, &second);
	if (error || strcmp(ht_buffer_text(&first), ht_buffer_text(&second)) != 0)
		abort();
	return 0;
}
