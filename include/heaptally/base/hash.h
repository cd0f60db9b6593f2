/**
 * @file
 * Hashes, and uthash set up to survive a failed allocation. Include this, never <uthash.h>.
 *
 * Entries usually live in an arena, so that HASH_CLEAR() is all the clean-up a table needs.
 */
#ifndef HT_BASE_HASH_H
#define HT_BASE_HASH_H

#include "heaptally/base/error.h"
#include "heaptally/base/span.h"

/** A fast hash for tables in memory. It differs between hosts: never store or show it. */
uint64_t ht_hash_bytes(const void *bytes, size_t size);

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)ht_hash_bytes(key, size))
#include <uthash.h>

/** Adds @p entry, whose handle is `hh`, under a key that outlives it. Yields an error or NULL. */
#define ht_hash_add(head, key, size, entry)                  \
	({                                                   \
		HASH_ADD_KEYPTR(hh, head, key, size, entry); \
		(entry)->hh.tbl ? NULL : &ht_out_of_memory;  \
	})

#endif
