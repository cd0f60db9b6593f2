#include "cli/copies.h"

#include <string.h>
#include <sys/stat.h>

#include "heaptally/base/hash.h"
#include "heaptally/base/source.h"

void ht_copies_deinit(struct ht_copies *copies)
{
	ht_intern_deinit(&copies->sizes);
	ht_vector_deinit(&copies->unread);
	ht_intern_deinit(&copies->contents);
	ht_vector_deinit(&copies->originals);
}

static struct ht_error *add_to_hash(void *hash, struct ht_span bytes)
{
	const uint64_t both[] = { *(uint64_t *)hash, ht_hash_bytes(bytes.text, bytes.length) };

	*(uint64_t *)hash = ht_hash_bytes(both, sizeof(both));
	return NULL;
}

/** @p ret is the earlier file with the same bytes, or NULL. */
static struct ht_error *add_contents(struct ht_copies *copies, const char *path, const char **ret)
{
	ht_owned(ht_source) *source = NULL;
	uint64_t hash = 0;
	uint32_t id = 0;

	HT_TRY(ht_source_open_text(path, &source));
	HT_TRY(ht_source_scan(source, add_to_hash, &hash));
	HT_TRY(ht_intern_add(&copies->contents, &hash, sizeof(hash), &id));
	*ret = id < copies->originals.count ? copies->originals.items[id] : NULL;
	return *ret ? NULL : ht_vector_push(&copies->originals, path);
}

struct ht_error *ht_copies_check(struct ht_copies *copies, const char *path,
				 struct ht_warnings *warnings, bool *ret)
{
	const char *original = NULL;
	struct stat status;
	uint32_t id = 0;

	*ret = false;
	if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_size == 0)
		return NULL;
	HT_TRY(ht_intern_add(&copies->sizes, &status.st_size, sizeof(status.st_size), &id));
	if (id == copies->unread.count)
		return ht_vector_push(&copies->unread, path);
	if (copies->unread.items[id])
		HT_TRY(add_contents(copies, ht_take(copies->unread.items[id]), &original));
	HT_TRY(add_contents(copies, path, &original));
	*ret = original != NULL;
	return *ret ? ht_warn(warnings, "repeated-input",
			      "%s is left out: it has the same bytes as %s", path, original) :
		      NULL;
}
