#include "heaptally/base/hash.h"

#include <string.h>

static uint64_t mix(uint64_t state, uint64_t word)
{
	// An odd multiplier carries each bit upwards; the shift brings the high half back down.
	state = (state ^ word) * 0x9e3779b97f4a7c15U;
	return state ^ (state >> 32);
}

uint64_t ht_hash_bytes(const void *bytes, size_t size)
{
	const unsigned char *next = bytes;
	uint64_t state = size;
	uint64_t word = 0;

	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		state = mix(state, word);
	}
	for (word = 0; size > 0; size--)
		word = word << 8 | *next++;
	return mix(mix(state, word), 0);
}
