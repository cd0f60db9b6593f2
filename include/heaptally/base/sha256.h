/**
 * @file
 * SHA-256, by which a page's content security policy names the scripts that may run.
 */
#ifndef HT_BASE_SHA256_H
#define HT_BASE_SHA256_H

#include "heaptally/base/span.h"

struct ht_digest_text {
	char text[45];
};

/** The digest of @p bytes, in Base64. */
struct ht_digest_text ht_sha256_base64(struct ht_span bytes);

#endif
