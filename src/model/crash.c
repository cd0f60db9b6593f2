#include "heaptally/model/crash.h"

#include <ctype.h>
#include <string.h>

void ht_crash_init(struct ht_crash *crash, struct ht_place place, const struct ht_rtos *rtos)
{
	*crash = (struct ht_crash){ .place = place, .rtos = rtos, .pid = HT_PID_UNKNOWN };
}

void ht_crash_trim(struct ht_crash *crash)
{
	ht_vector_deinit(&crash->registers);
	ht_vector_deinit(&crash->ranges);
	ht_vector_deinit(&crash->bytes);
	ht_vector_deinit(&crash->tasks);
	crash->trimmed = true;
}

void ht_crash_deinit(struct ht_crash *crash)
{
	ht_crash_trim(crash);
	ht_vector_deinit(&crash->stacks);
	ht_vector_deinit(&crash->frames);
}

void ht_crashes_deinit(struct ht_crashes *crashes)
{
	ht_vector_for_each(crash, crashes)
		ht_crash_deinit(crash);
	ht_vector_deinit(crashes);
}

bool ht_crash_register(const struct ht_crash *crash, const char *name, uint64_t *ret)
{
	ht_vector_for_each(held, &crash->registers) {
		if (strcmp(held->name, name) == 0) {
			*ret = held->value;
			return true;
		}
	}
	return false;
}

struct ht_error *ht_crash_add_register(struct ht_crash *crash, struct ht_span name, uint64_t value)
{
	struct ht_register added = { .value = value };

	if (name.length >= sizeof(added.name))
		return NULL;
	for (size_t i = 0; i < name.length; i++)
		added.name[i] = (char)toupper((unsigned char)name.text[i]);
	if (ht_crash_register(crash, added.name, &value))
		return NULL;
	return ht_vector_push(&crash->registers, added);
}

struct ht_error *ht_crash_add_word(struct ht_crash *crash, uint64_t address, uint64_t word,
				   size_t size)
{
	struct ht_crash_range *ranges = crash->ranges.items;
	size_t count = crash->ranges.count;

	HT_TRY(ht_vector_reserve(&crash->bytes, crash->bytes.count + size));
	if (count && ranges[count - 1].address + ranges[count - 1].size_bytes == address)
		ranges[count - 1].size_bytes += size;
	else
		HT_TRY(ht_vector_push(&crash->ranges, (struct ht_crash_range){
							      address, crash->bytes.count, size }));
	for (size_t i = 0; i < size; i++)
		crash->bytes.items[crash->bytes.count++] = (uint8_t)(word >> (8 * i));
	return NULL;
}

const char *ht_crash_cause_name(enum ht_crash_cause cause)
{
	static const char *const names[] = {
		[HT_CAUSE_OTHER] = "other",
		[HT_CAUSE_ASSERT] = "assert",
		[HT_CAUSE_BAD_ACCESS] = "bad-access",
		[HT_CAUSE_BAD_CALL] = "bad-call",
		[HT_CAUSE_ILLEGAL_INSTRUCTION] = "illegal-instruction",
		[HT_CAUSE_DIVIDE_BY_ZERO] = "divide-by-zero",
		[HT_CAUSE_STACK_OVERFLOW] = "stack-overflow",
		[HT_CAUSE_HEAP_CORRUPTION] = "heap-corruption",
		[HT_CAUSE_OUT_OF_MEMORY] = "out-of-memory",
		[HT_CAUSE_WATCHDOG] = "watchdog",
		[HT_CAUSE_LOCKUP] = "lockup",
		[HT_CAUSE_SIGNAL] = "signal",
	};

	return names[cause];
}

const char *ht_found_by_name(enum ht_found_by found_by)
{
	static const char *const names[] = {
		[HT_FOUND_BY_REGISTER] = "register", [HT_FOUND_BY_CFI] = "cfi",
		[HT_FOUND_BY_TABLE] = "table",	     [HT_FOUND_BY_FRAME_POINTER] = "frame-pointer",
		[HT_FOUND_BY_PRINTED] = "printed",   [HT_FOUND_BY_SCAN] = "scan",
	};

	return names[found_by];
}
