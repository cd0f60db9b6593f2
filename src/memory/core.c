/* Creates and destroys a core, and maps or copies its file. */
#include <ctype.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "memory/loading.h"

struct ht_error *ht_core_create(enum ht_core_kind kind, const char *name, struct ht_core **ret)
{
	ht_owned(ht_core) *core = calloc(1, sizeof(*core));

	if (!core || !(core->name = ht_arena_copy(&core->arena, name, strlen(name))))
		return &ht_out_of_memory;
	core->kind = kind;
	*ret = ht_take(core);
	return NULL;
}

void ht_core_destroy(struct ht_core *core)
{
	if (!core)
		return;
	ht_vector_for_each(mapping, &core->mappings)
		munmap((void *)mapping->text, mapping->length);
	ht_vector_for_each(copy, &core->copies)
		free(*copy);
	ht_vector_deinit(&core->mappings);
	ht_vector_deinit(&core->copies);
	ht_vector_deinit(&core->segments);
	ht_vector_deinit(&core->threads);
	ht_vector_deinit(&core->notes);
	ht_arena_deinit(&core->arena);
	free(core);
}

bool ht_core_fits(const struct ht_core *core, uint16_t machine, unsigned address_bits,
		  bool big_endian)
{
	// A 64-bit emulator may write a 64-bit core of a 32-bit guest, but not the other way round.
	return core->kind == HT_CORE_RAW ||
	       (core->elf_machine == machine && 8U * core->word_bytes >= address_bits &&
		core->memory.big_endian == big_endian);
}

static struct ht_error *append(void *context, struct ht_span bytes)
{
	struct ht_buffer *copy = context;

	if (copy->count + bytes.length > HT_MOST_COPIED_BYTES)
		return ht_error_input("it is over the limit of %d MiB for memory that is packed or "
				      "piped; give it as a plain file",
				      HT_MOST_COPIED_MIB);
	ht_buffer_add(copy, bytes.text, bytes.length);
	return ht_buffer_check(copy);
}

static struct ht_error *copy_all(struct ht_core *core, struct ht_source *source,
				 struct ht_span *ret)
{
	ht_scoped(ht_buffer) copy = { 0 };
	struct ht_error *error = ht_source_scan(source, append, &copy);

	if (error)
		return ht_error_wrap(error, "cannot read %s", ht_source_name(source));
	HT_TRY(ht_vector_push(&core->copies, copy.items));
	*ret = (struct ht_span){ copy.items, copy.count };
	copy = (struct ht_buffer){ 0 };
	return NULL;
}

struct ht_error *ht_core_load(struct ht_core *core, struct ht_source *source, struct ht_span *ret)
{
	int file = ht_source_plain_file(source);
	struct stat status;

	if (file < 0 || fstat(file, &status) != 0 || status.st_size == 0)
		return copy_all(core, source, ret);
	HT_TRY(ht_vector_reserve(&core->mappings, core->mappings.count + 1));
	void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
	if (bytes == MAP_FAILED)
		return ht_error_from_errno(errno, "cannot read %s", ht_source_name(source));
	*ret = (struct ht_span){ bytes, (size_t)status.st_size };
	core->mappings.items[core->mappings.count++] = *ret;
	return NULL;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct ht_memory_range *a = left;
	const struct ht_memory_range *b = right;

	return HT_COMPARE(a->address, b->address);
}

void ht_core_use_segments(struct ht_core *core)
{
	ht_vector_sort(&core->segments, compare_addresses);
	core->memory = (struct ht_memory){ core->segments.items, core->segments.count,
					   core->memory.big_endian, .sorted = true };
}

static int digit_value(char digit)
{
	if (!isxdigit((unsigned char)digit))
		return -1;
	return digit <= '9' ? digit - '0' : tolower(digit) - 'a' + 10;
}

size_t ht_hex_decode(struct ht_span text, uint8_t *ret)
{
	size_t count = 0;

	for (; count < text.length / 2; count++) {
		int high = digit_value(text.text[2 * count]);
		int low = digit_value(text.text[2 * count + 1]);
		if (high < 0 || low < 0)
			break;
		ret[count] = (uint8_t)(high << 4 | low);
	}
	return count;
}
