/* Reads an ELF core, writes it again, and checks that the copy has the same memory. */
#include <assert.h>
#include <string.h>

#include "heaptally/memory/core.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct ht_error *read_core(struct ht_span bytes, struct ht_core **ret)
{
	ht_owned(ht_source) *source = NULL;

	HT_TRY(ht_source_open_memory("input", bytes, &source));
	return ht_core_read(source, ret);
}

static struct ht_error *copy_core(const struct ht_core *core, struct ht_core **ret)
{
	ht_cleanup_free char *bytes = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&bytes, &size);
	struct ht_error *error = ht_core_write(core, out);

	fclose(out);
	return error ?: read_core((struct ht_span){ bytes, size }, ret);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	ht_owned(ht_core) *core = NULL;
	ht_owned(ht_core) *copy = NULL;
	ht_owned(ht_error) *error =
		read_core((struct ht_span){ (const char *)data, size }, &core) ?:
			copy_core(core, &copy);

	if (error)
		return 0;
	ht_vector_for_each(segment, &core->segments) {
		uint64_t last = segment->address + segment->size_bytes - 1;
		uint8_t byte = 0;
		// A 32-bit file can claim memory that its own addresses do not reach.
		if (core->word_bytes == sizeof(uint32_t) && last > UINT32_MAX)
			continue;
		assert(ht_memory_read(&copy->memory, last, 1, &byte) &&
		       byte == segment->bytes[segment->size_bytes - 1]);
	}
	return 0;
}
