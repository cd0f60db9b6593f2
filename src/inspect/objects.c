/* Reads the target's variables for a walker, by their types or by their symbols. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "heaptally/base/buffer.h"
#include "inspect/steps.h"

enum { MOST_TEXT_BYTES = 64 };

void ht_walker_fail(struct ht_walker *walker, struct ht_error *error)
{
	if (walker->error)
		ht_error_destroy(error);
	else
		walker->error = error;
}

void ht_walker_add_range(struct ht_walker *walker, struct ht_ranges *ranges, struct ht_range range)
{
	struct ht_range *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;

	if (range.start >= range.end)
		return;
	if (ranges->count && range.start >= last->start && range.start <= last->end &&
	    ranges == &walker->walk->missing)
		last->end = HT_MAX(last->end, range.end);
	else
		ht_walker_fail(walker, ht_vector_push(ranges, range));
}

void ht_walker_own(struct ht_walker *walker, struct ht_range range)
{
	ht_walker_add_range(walker, &walker->walk->owned, range);
}

void ht_walker_need(struct ht_walker *walker, struct ht_range range)
{
	while (range.start < range.end) {
		struct ht_memory_range part = ht_memory_at(walker->input->memory, range.start);
		uint64_t end = range.start + HT_MIN(part.size_bytes, range.end - range.start);
		if (!part.bytes)
			ht_walker_add_range(walker, &walker->walk->missing,
					    (struct ht_range){ range.start, end });
		range.start = HT_MAX(end, range.start + 1);
	}
}

bool ht_walker_holds(const struct ht_walker *walker, uint64_t address)
{
	return ht_memory_at(walker->input->memory, address).bytes != NULL;
}

uint64_t ht_walker_number(struct ht_walker *walker, uint64_t address, size_t size)
{
	const struct ht_memory *memory = walker->input->memory;
	uint64_t value = 0;

	if (size == 0 || size > sizeof(value) || ht_memory_number(memory, address, size, &value))
		return value;
	struct ht_memory constants = { walker->constants.items, walker->constants.count,
				       memory->big_endian };
	if (ht_memory_number(&constants, address, size, &value))
		return value;
	walker->failed_reads++;
	ht_walker_need(walker, (struct ht_range){ address, address + size });
	return 0;
}

uint64_t ht_walker_word(struct ht_walker *walker, uint64_t address)
{
	return ht_walker_number(walker, address, walker->word);
}

uint64_t ht_walker_field(struct ht_walker *walker, uint64_t base, struct ht_member member)
{
	return ht_object_value(walker, (struct ht_object){ base + member.offset, member.type });
}

struct ht_object ht_object_global(struct ht_walker *walker, const char *name)
{
	const struct ht_variable *variable = ht_types_variable_named(walker->types, name, NULL);

	return (struct ht_object){ variable ? variable->address : 0,
				   ht_variable_type(walker->types, variable) };
}

struct ht_object ht_object_member(struct ht_walker *walker, struct ht_object object,
				  const char *path)
{
	struct ht_member member = ht_type_member(walker->types, object.type, path);

	return (struct ht_object){ member.type ? object.address + member.offset : 0, member.type };
}

struct ht_object ht_object_element(struct ht_walker *walker, struct ht_object object,
				   uint64_t index)
{
	const struct ht_data_type *type = ht_type_target(walker->types, object.type);
	bool is_pointer = type && object.type->kind == HT_DATA_POINTER;
	uint64_t first = is_pointer ? ht_object_value(walker, object) : object.address;

	if (!type || !first)
		return (struct ht_object){ 0 };
	return (struct ht_object){ first + index * type->size_bytes, type };
}

uint64_t ht_object_value(struct ht_walker *walker, struct ht_object object)
{
	uint64_t size = object.type ? object.type->size_bytes : 0;
	uint64_t value = ht_walker_number(walker, object.address, size);

	if (value && object.type->kind == HT_DATA_POINTER)
		return value & walker->walk->address_mask;
	if (value && object.type->is_signed && size < sizeof(value) && value >> (8 * size - 1))
		value |= UINT64_MAX << 8 * size;
	return value;
}

uint64_t ht_object_get(struct ht_walker *walker, struct ht_object object, const char *path)
{
	return ht_object_value(walker, ht_object_member(walker, object, path));
}

const char *ht_object_text(struct ht_walker *walker, struct ht_object object)
{
	struct ht_object first = ht_object_element(walker, object, 0);
	char text[MOST_TEXT_BYTES];
	size_t length = 0;

	if (!first.type)
		return NULL;
	size_t most = HT_MIN(object.type->count ?: sizeof(text), sizeof(text));
	while (length < most &&
	       (text[length] = (char)ht_walker_number(walker, first.address + length, 1)))
		length++;
	const char *copy = length ? ht_arena_copy(&walker->walk->arena, text, length) : NULL;
	if (length && !copy)
		ht_walker_fail(walker, &ht_out_of_memory);
	return copy;
}

static struct ht_range range_of(const struct ht_loaded_image *image, const struct ht_symbol *symbol)
{
	uint64_t start = symbol->address + image->offset;

	return (struct ht_range){ start, start + symbol->size_bytes };
}

struct ht_range ht_walker_symbol(struct ht_walker *walker, const char *name)
{
	ht_vector_for_each(image, &walker->input->program->images) {
		const struct ht_symbol *symbol = ht_elf_data_named(image->elf, name);
		if (symbol)
			return range_of(image, symbol);
	}
	// Link-time optimisation renames static variables, but not in the debug information.
	struct ht_object object = ht_object_global(walker, name);
	return (struct ht_range){ object.address,
				  object.type ? object.address + object.type->size_bytes : 0 };
}

struct ht_range ht_walker_symbol_at(struct ht_walker *walker, uint64_t address)
{
	ht_vector_for_each(image, &walker->input->program->images) {
		const struct ht_symbol *symbol =
			ht_elf_find_data(image->elf, address - image->offset);
		if (symbol)
			return range_of(image, symbol);
	}
	return (struct ht_range){ 0 };
}

bool ht_next_name(const char **names, char ret[64])
{
	size_t length = *names ? strcspn(*names, " ") : 0;

	if (length == 0)
		return false;
	snprintf(ret, 64, "%.*s", (int)length, *names);
	*names += length + ((*names)[length] == ' ');
	return true;
}

struct ht_range ht_walker_any_symbol(struct ht_walker *walker, const char *names)
{
	struct ht_range found = { 0 };

	for (char name[64]; !found.start && ht_next_name(&names, name);)
		found = ht_walker_symbol(walker, name);
	return found;
}

uint64_t ht_walker_own_word(struct ht_walker *walker, const char *name)
{
	struct ht_range symbol = ht_walker_symbol(walker, name);

	ht_walker_own(walker, symbol);
	return symbol.start ? ht_walker_word(walker, symbol.start) : 0;
}

struct ht_error *ht_walker_contradiction(struct ht_walker *walker, const char *format, ...)
{
	const struct ht_ranges *missing = &walker->walk->missing;
	const char *elf = walker->input->program->images.items[0].elf->path;
	va_list arguments;

	va_start(arguments, format);
	const char *clause = ht_arena_vprintf(&walker->walk->arena, format, arguments);
	va_end(arguments);
	if (!clause)
		return &ht_out_of_memory;
	if (!missing->count)
		return ht_error_input("it does not fit %s: %s. Give the ELF that the target runs, "
				      "and for raw RAM the address that it was read from",
				      elf, clause);
	const char *advice = walker->rtos ? walker->rtos->advice.heap_in_core : NULL;
	return ht_error_input("it lacks the heap: there is nothing at 0x%" PRIx64 ", where %s "
			      "leads. Give the ELF that the target runs, and capture all of the "
			      "RAM (docs/getting-memory.md)%s%s",
			      missing->items[0].start, elf, advice ? "; " : "", advice ?: "");
}
