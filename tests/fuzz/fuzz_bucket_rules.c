/* Reads a user's file of bucket rules. */
#include "heaptally/perf/analyze/buckets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct ht_error *read_rules(struct ht_span text)
{
	ht_scoped(ht_bucket_rules) rules = { 0 };
	ht_owned(ht_source) *source = NULL;

	HT_TRY(ht_source_open_memory("input", text, &source));
	return ht_bucket_rules_read(&rules, source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	ht_error_destroy(read_rules((struct ht_span){ (const char *)data, size }));
	return 0;
}
