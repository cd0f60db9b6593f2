#include "heaptally/base/encode.h"

#include <limits.h>

#define ZLIB_CONST
#include <zlib.h>

struct ht_error *ht_gzip(struct ht_span bytes, struct ht_buffer *ret)
{
	enum { WITH_GZIP_HEADER = 16, MEMORY_LEVEL = 8 };
	z_stream stream = { .next_in = (const Bytef *)bytes.text, .avail_in = (uInt)bytes.length };
	unsigned char room[16 * 1024];

	if (bytes.length > UINT_MAX)
		return ht_error_input("the report is too large for this format");
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
				  MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
	while (status == Z_OK) {
		stream.next_out = room;
		stream.avail_out = sizeof(room);
		status = deflate(&stream, Z_FINISH);
		ht_buffer_add(ret, room, sizeof(room) - stream.avail_out);
	}
	deflateEnd(&stream);
	return status == Z_STREAM_END ? ht_buffer_check(ret) : &ht_out_of_memory;
}

void ht_base64_add(struct ht_buffer *buffer, struct ht_span bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < bytes.length; at += 3) {
		size_t count = HT_MIN(bytes.length - at, (size_t)3);
		char group[] = "====";
		uint32_t bits = 0;

		for (size_t i = 0; i < count; i++)
			bits |= (uint32_t)(unsigned char)bytes.text[at + i] << (16 - 8 * i);
		for (size_t i = 0; i <= count; i++)
			group[i] = digits[bits >> (18 - 6 * i) & 63];
		ht_buffer_add_text(buffer, group);
	}
}
