/*
 * The source layer that turns UTF-16, as Windows PowerShell saves a console, into UTF-8.
 *
 * It is read as UCS-2, which a static glibc has built in. A character above U+FFFF, which takes two
 * units, therefore becomes two replacement characters.
 */
#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "base/source_layer.h"
#include "heaptally/base/text.h"

enum { UNIT_BYTES = 2, START_BYTES = 512 };

struct utf16 {
	struct ht_layer layer;
	iconv_t converter;
};

static struct ht_error *fill(struct ht_layer *layer, char *room, size_t capacity, size_t *ret)
{
	struct ht_span in;

	HT_TRY(ht_layer_peek(layer->below, UNIT_BYTES, &in));
	*ret = 0;
	if (in.length < UNIT_BYTES)
		return NULL;
	char *next = (char *)in.text;
	size_t left = in.length;
	size_t free_bytes = capacity;
	// It stops before a bad unit, which the next call replaces.
	iconv(((struct utf16 *)layer)->converter, &next, &left, &room, &free_bytes);
	*ret = capacity - free_bytes;
	if (*ret == 0) {
		*ret = ht_text_encode(HT_REPLACEMENT_CHARACTER, room);
		left -= UNIT_BYTES;
	}
	ht_layer_consume(layer->below, in.length - left);
	return NULL;
}

static void release(struct ht_layer *layer)
{
	iconv_close(((struct utf16 *)layer)->converter);
}

struct ht_error *ht_layer_for_utf16(struct ht_span start, struct ht_layer **ret)
{
	bool big_endian = ht_span_starts_with(start, "\xfe\xff");

	*ret = NULL;
	if (!big_endian && !ht_span_starts_with(start, "\xff\xfe"))
		return NULL;
	// Line noise can look like a mark, but real UTF-16 soon has a NUL.
	if (start.length > UNIT_BYTES && !memchr(start.text, 0, HT_MIN(start.length, START_BYTES)))
		return NULL;
	ht_cleanup_free struct utf16 *utf16 = calloc(1, sizeof(*utf16));
	if (!utf16)
		return &ht_out_of_memory;
	utf16->layer = (struct ht_layer){ fill, release };
	utf16->converter = iconv_open("UTF-8", big_endian ? "UCS-2BE" : "UCS-2LE");
	if ((intptr_t)utf16->converter == -1)
		return ht_error_from_errno(errno, "cannot convert UTF-16");
	*ret = &ht_take(utf16)->layer;
	return NULL;
}
