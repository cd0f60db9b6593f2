/* Opens the input as an ELF, and names addresses all over its code with the libdw back end. */
#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "program/naming/backend.h"

enum { MOST_LOOKUPS = 128 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t choose_addresses(const struct ht_elf *elf, struct ht_lookup *ret)
{
	size_t count = 0;

	ht_vector_for_each(code, &elf->code) {
		for (uint64_t offset = 0; offset < code->size_bytes && offset < MOST_LOOKUPS;
		     offset += 2) {
			uint64_t address = code->address + offset;
			if (count < MOST_LOOKUPS &&
			    (count == 0 || address > ret[count - 1].address))
				ret[count++].address = address;
		}
	}
	return count;
}

static struct ht_error *name_code(const char *path)
{
	ht_owned(ht_elf) *elf = NULL;
	ht_owned(ht_dwarf) *dwarf = NULL;
	ht_scoped(ht_warnings) warnings = { 0 };
	struct ht_lookup lookups[MOST_LOOKUPS] = { 0 };

	HT_TRY(ht_elf_open(path, NULL, &elf));
	HT_TRY(ht_elf_read_data_symbols(elf));
	size_t count = choose_addresses(elf, lookups);
	for (size_t i = 0; i < count; i++) {
		uint64_t address = lookups[i].address;
		const struct ht_symbol *symbol = ht_elf_find_symbol(elf, address);

		assert(!symbol || address - symbol->address < symbol->size_bytes);
		assert(ht_elf_code_state(elf, address) <= HT_CODE_DATA);
	}
	if (!elf->has_debug_info)
		return NULL;

	HT_TRY(ht_dwarf_create(elf, 1, &dwarf));
	struct ht_backend_setup setup = { dwarf, elf, elf, .warnings = &warnings };
	ht_cleanup_free void *backend = calloc(1, ht_backend_dw.state_bytes);
	if (!backend)
		return &ht_out_of_memory;
	struct ht_error *error =
		ht_backend_dw.open(backend, &setup) ?: ht_backend_dw.name(backend, lookups, count);
	for (size_t i = 0; i < count && !error; i++) {
		for (size_t k = 0; k < lookups[i].frame_count; k++)
			assert(lookups[i].frames[k].inlined == (k + 1 < lookups[i].frame_count));
	}
	ht_backend_dw.close(backend);
	return error;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char path[32];
	int descriptor = memfd_create("input", 0);

	if (descriptor < 0 || write(descriptor, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
	ht_error_destroy(name_code(path));
	close(descriptor);
	return 0;
}
