#include "heaptally/base/encode.h"

#include <limits.h>
#include <resolv.h>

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
	enum { GROUPS = 256 };
	char text[4 * GROUPS + 1];

	while (bytes.length > 0) {
		size_t count = HT_MIN(bytes.length, (size_t)3 * GROUPS);
		b64_ntop((const unsigned char *)bytes.text, count, text, sizeof(text));
		ht_buffer_add_text(buffer, text);
		bytes = ht_span_after(bytes, count);
	}
}
