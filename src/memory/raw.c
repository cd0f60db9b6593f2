/* Raw RAM, in pieces that the user places: "ram.bin@0x20000000,ccm.bin@0x10000000". */
#include <inttypes.h>
#include <unistd.h>

#include "heaptally/base/number.h"
#include "memory/loading.h"

bool ht_is_raw_ram(const char *operand)
{
	const char *at = strrchr(operand, '@');

	if (!at || at == operand || access(operand, F_OK) == 0)
		return false;
	if (at[1] >= '0' && at[1] <= '9' && !strpbrk(at, "./"))
		return true;

	// An address that is missing or mistyped gets its own message, if the file is there.
	ht_cleanup_free char *path = strndup(operand, (size_t)(at - operand));
	return path && access(path, F_OK) == 0;
}

/** A piece ends at the first comma after an '@', so a path may hold either of them. */
static struct ht_error *take_piece(struct ht_core *core, const char **rest, const char **ret_path,
				   uint64_t *ret_address)
{
	const char *first_at = strchrnul(*rest, '@');
	const char *end = strchrnul(first_at, ',');
	char *path = ht_arena_copy(&core->arena, *rest, (size_t)(end - *rest));

	if (!path)
		return &ht_out_of_memory;
	char *at = strrchr(path, '@');
	// Eight digits without the 0x are more likely hex than decimal, so neither is assumed.
	if (!at || !ht_parse_integer(at + 1, ret_address) ||
	    (strlen(at + 1) == 8 && !strpbrk(at, "xX")))
		return ht_error_usage(
			"'%s' is not FILE@ADDRESS, with an address such as 0x20000000", path);
	*at = '\0';
	*ret_path = path;
	*rest = end + (*end == ',');
	return NULL;
}

static struct ht_error *add_file(struct ht_core *core, const char *path, uint64_t address)
{
	ht_owned(ht_source) *source = NULL;
	struct ht_span bytes = { 0 };

	HT_TRY(ht_source_open(path, &source));
	HT_TRY(ht_core_load(core, source, &bytes));
	if (bytes.length == 0)
		return ht_error_input("%s is empty", ht_source_name(source));
	if (ht_is_core(bytes))
		return ht_error_usage("%s is an ELF core, which has its own addresses; leave out "
				      "the @ADDRESS",
				      path);
	if (bytes.length > UINT64_MAX - address)
		return ht_error_usage("%s does not fit at 0x%" PRIx64, path, address);
	ht_vector_for_each(other, &core->segments) {
		if (address < other->address + other->size_bytes &&
		    other->address < address + bytes.length)
			return ht_error_usage("%s overlaps the piece at 0x%" PRIx64 "; to give a "
					      "series, part its images with blanks, not commas",
					      path, other->address);
	}
	return ht_vector_push(
		&core->segments,
		(struct ht_memory_range){ address, bytes.length, (const uint8_t *)bytes.text });
}

struct ht_error *ht_core_read_raw(const char *operand, bool big_endian, struct ht_core **ret)
{
	ht_owned(ht_core) *core = NULL;

	HT_TRY(ht_core_create(HT_CORE_RAW, operand, &core));
	while (*operand) {
		const char *path = NULL;
		uint64_t address = 0;
		HT_TRY(take_piece(core, &operand, &path, &address));
		HT_TRY(add_file(core, path, address));
	}
	core->memory.big_endian = big_endian;
	ht_core_use_segments(core);
	*ret = ht_take(core);
	return NULL;
}
