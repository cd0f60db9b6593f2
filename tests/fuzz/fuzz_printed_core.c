/* Reads the lines of a core that was printed on a console. An input of odd length is unfinished. */
#include <assert.h>

#include "heaptally/base/hash.h"
#include "heaptally/memory/core.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ht_printed_core printed = { { "input", 1 },
					   { (const char *)data, size },
					   size % 2 == 0 };
	ht_owned(ht_core) *core = NULL;
	ht_owned(ht_error) *error = ht_core_read_printed(&printed, &core);
	uint64_t end = 0;

	if (error || !core)
		return 0;
	ht_vector_for_each(segment, &core->segments) {
		assert(segment->address >= end && segment->size_bytes > 0);
		end = segment->address + segment->size_bytes;
		// Touches every byte, for the sanitizer.
		(void)ht_hash_bytes(segment->bytes, segment->size_bytes);
	}
	return 0;
}
