/**
 * @file
 * Reads hexadecimal addresses that blanks or line ends separate, as they arrive.
 */
#ifndef HT_CONSOLE_ADDRESSES_H
#define HT_CONSOLE_ADDRESSES_H

#include "heaptally/base/buffer.h"

struct ht_addresses {
	HT_VECTOR_OF(uint64_t);
};

/** Start with `{ .descriptor = fd, .name = name }`. */
struct ht_address_reader {
	int descriptor;
	const char *name;
	bool ended;
	/** The word that ended the last batch by being no address, cut short; else "". */
	char stray[40];
	/** How many line ends were passed. */
	uint64_t lines;

	struct ht_buffer pending;
	size_t start;
	bool source_ended;
};

void ht_address_reader_deinit(struct ht_address_reader *reader);

/** All of @p word, with or without 0x. */
bool ht_parse_address(struct ht_span word, uint64_t *ret);

/**
 * Adds the next batch to @p ret. It ends at a stray word, or as soon as more would have to be
 * waited for, since the sender may be waiting for the answer.
 */
struct ht_error *ht_address_reader_next(struct ht_address_reader *reader, struct ht_addresses *ret);

#endif
