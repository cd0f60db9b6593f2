#include "heaptally/base/sha256.h"

#include <sha2.h>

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
