#include "heaptally/base/intern.h"

#include <string.h>

#include "heaptally/base/hash.h"

struct ht_intern_entry {
	UT_hash_handle hh;
	uint32_t id;
	uint64_t key[];
};

void ht_intern_deinit(struct ht_intern *table)
{
	HASH_CLEAR(hh, table->index);
	ht_vector_deinit(&table->entries);
	ht_arena_deinit(&table->arena);
}

size_t ht_intern_count(const struct ht_intern *table)
{
	return table->entries.count;
}

bool ht_intern_find(const struct ht_intern *table, const void *key, size_t size, uint32_t *ret)
{
	struct ht_intern_entry *entry = NULL;
	HASH_FIND(hh, table->index, size ? key : "", size, entry);
	if (entry)
		*ret = entry->id;
	return entry != NULL;
}

struct ht_error *ht_intern_add(struct ht_intern *table, const void *key, size_t size, uint32_t *ret)
{
	if (ht_intern_find(table, key, size, ret))
		return NULL;
	if (size >= UINT32_MAX || table->entries.count >= UINT32_MAX)
		return &ht_out_of_memory;

	struct ht_intern_entry *entry = ht_arena_alloc(&table->arena, sizeof(*entry) + size + 1, 1);
	if (!entry)
		return &ht_out_of_memory;
	if (size)
		memcpy(entry->key, key, size);
	entry->id = (uint32_t)table->entries.count;
	HT_TRY(ht_vector_reserve(&table->entries, table->entries.count + 1));
	HT_TRY(ht_hash_add(table->index, entry->key, size, entry));
	*ret = entry->id;
	return ht_vector_push(&table->entries, entry);
}

const void *ht_intern_key(const struct ht_intern *table, uint32_t id)
{
	return table->entries.items[id]->key;
}

size_t ht_intern_key_size(const struct ht_intern *table, uint32_t id)
{
	return table->entries.items[id]->hh.keylen;
}

const char *ht_intern_text(struct ht_intern *table, const char *text, size_t length)
{
	uint32_t id = 0;
	ht_owned(ht_error) *error = ht_intern_add(table, text, length, &id);
	return error ? NULL : ht_intern_key(table, id);
}
