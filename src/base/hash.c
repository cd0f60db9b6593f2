#include "heaptally/base/hash.h"

#include <sha2.h>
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

struct ht_digest_text ht_sha256_base64(struct ht_span bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	// The last digit reaches into a byte of padding.
	uint8_t digest[SHA256_DIGEST_LENGTH + 1] = { 0 };
	struct ht_digest_text result = { 0 };
	char *next = result.text;
	SHA2_CTX state;

	SHA256Init(&state);
	SHA256Update(&state, (const uint8_t *)bytes.text, bytes.length);
	SHA256Final(digest, &state);
	for (unsigned bit = 0; bit < SHA256_DIGEST_LENGTH * 8; bit += 6)
		*next++ =
			digits[(digest[bit / 8] << 8 | digest[bit / 8 + 1]) >> (10 - bit % 8) & 63];
	*next = '=';
	return result;
}
