/*
 * Walks a damaged heap. The input's first byte chooses one of the programs in tests/heaps, and each
 * further four bytes change its sound image: a place (two bytes), what to do there, and a value.
 */
#include <assert.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "heaptally/inspect/inspect.h"
#include "heaptally/rtos/table.h"

enum { MOST_VARIANTS = 32, MOST_IMAGE_BYTES = 1 << 16 };

static struct variant {
	struct ht_stacks *stacks;
	struct ht_program program;
	unsigned long address;
	size_t size;
	uint8_t bytes[MOST_IMAGE_BYTES];
} variants[MOST_VARIANTS];
static size_t variant_count;

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static FILE *open_beside(const char *elf, const char *suffix)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s%s", elf, suffix);
	return fopen(path, "rb") ?: (abort(), NULL);
}

static void load(struct variant *variant, const char *elf)
{
	static struct ht_warnings warnings;
	struct ht_program_options options = { &elf, 1, .jobs = 1 };
	FILE *ram = open_beside(elf, ".ram");
	FILE *truth = open_beside(elf, ".txt");

	variant->size = fread(variant->bytes, 1, sizeof(variant->bytes), ram);
	for (char line[64]; fgets(line, sizeof(line), truth);)
		variant->address = strtoul(line + strlen("ram "), NULL, 16);
	if (fclose(ram) || fclose(truth) || ht_stacks_create(&variant->stacks) ||
	    ht_program_open(&variant->program, &options, variant->stacks, &warnings))
		abort();
}

/** mk/fuzz.mk puts the programs and their images beside the harness. */
// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static glob_t found;
	char pattern[4096];

	(void)argc;
	snprintf(pattern, sizeof(pattern), "%s.images/*.elf", (*argv)[0]);
	if (glob(pattern, 0, NULL, &found) != 0)
		abort();
	for (; variant_count < HT_MIN(found.gl_pathc, MOST_VARIANTS); variant_count++)
		load(&variants[variant_count], found.gl_pathv[variant_count]);
	return 0;
}

static void change(const struct variant *variant, uint8_t *bytes, const uint8_t *step, size_t *end)
{
	size_t place = (size_t)(step[0] | step[1] << 8) % (variant->size - 256);
	uint64_t pointer = variant->address + (place & ~(size_t)7) + 8 * (int64_t)(int8_t)step[3];

	if (step[2] < 96)
		bytes[place] = step[3];
	else if (step[2] < 192)
		memcpy(bytes + (place & ~(size_t)7), &pointer, sizeof(pointer));
	else if (step[2] < 255)
		memset(bytes + place, step[3], step[2] - 191);
	else
		*end = place;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t bytes[MOST_IMAGE_BYTES];
	struct variant *variant = &variants[size ? data[0] % variant_count : 0];
	size_t end = variant->size;
	ht_scoped(ht_warnings) warnings = { 0 };
	ht_owned(ht_run) *run = NULL;
	ht_scoped(ht_walk) walk = { 0 };
	ht_scoped(ht_snapshot) snapshot = { 0 };

	memcpy(bytes, variant->bytes, end);
	for (size_t i = 1; i + 4 <= size; i += 4)
		change(variant, bytes, data + i, &end);
	struct ht_memory_range segment = { variant->address, end, bytes };
	struct ht_memory memory = { &segment, 1 };
	struct ht_inspect_input input = { &memory, &variant->program, { "image" } };
	ht_owned(ht_error) *error = ht_run_create(variant->stacks, ht_rtos_table, &run) ?:
					    ht_inspect(&input, run, &warnings, &walk, &snapshot);

	assert(size >= 5 || (!error && snapshot.dump.whole && walk.problems.count == 0));
	for (size_t i = 1; !error && i < walk.chunks.count; i++)
		assert(walk.chunks.items[i - 1].address <= walk.chunks.items[i].address);
	return 0;
}
