/* The console reader. Its fast way and its slow way must agree on any input. */
#include <string.h>

#include "support/console_digest.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ht_span log = { (const char *)data, size };
	ht_scoped(ht_buffer) fast = { 0 };
	ht_scoped(ht_buffer) slow = { 0 };
	ht_owned(ht_error) *fast_error = digest_console(log, (struct feeding){ SIZE_MAX }, &fast);
	ht_owned(ht_error) *slow_error = digest_console(log, (struct feeding){ 13 }, &slow);

	if (!fast_error != !slow_error || strcmp(ht_buffer_text(&fast), ht_buffer_text(&slow)) != 0)
		abort();
	return 0;
}
