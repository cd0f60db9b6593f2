/* The source layer that turns UTF-16, as Windows PowerShell saves a console, into UTF-8. */
#include <string.h>

#include "base/source_layer.h"
#include "heaptally/base/text.h"

enum { UNIT_BYTES = 2, SAMPLE_BYTES = 512, SMALLEST_SAMPLE_UNITS = 4 };

struct utf16 {
	struct ht_layer layer;
	bool big_endian;
	/** The rest of a character that did not fit into the last read. */
	char held[4];
	struct ht_span unsent;
};

static uint32_t unit_at(const char *bytes, bool big_endian)
{
	return (uint32_t)(unsigned char)bytes[!big_endian] << 8 | (unsigned char)bytes[big_endian];
}

/** Decodes the next character into @c unsent, which stays empty at the end of the input. */
static struct ht_error *decode_one(struct utf16 *utf16)
{
	struct ht_layer *below = utf16->layer.below;
	struct ht_span in;

	HT_TRY(ht_layer_peek(below, UNIT_BYTES, &in));
	if (in.length < UNIT_BYTES)
		return NULL;
	uint32_t character = unit_at(in.text, utf16->big_endian);
	ht_layer_consume(below, UNIT_BYTES);

	if (character >= 0xd800 && character < 0xe000) {
		HT_TRY(ht_layer_peek(below, UNIT_BYTES, &in));
		uint32_t low = in.length < UNIT_BYTES ? 0 : unit_at(in.text, utf16->big_endian);
		if (character < 0xdc00 && low >= 0xdc00 && low < 0xe000) {
			character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
			ht_layer_consume(below, UNIT_BYTES);
		} else {
			character = HT_REPLACEMENT_CHARACTER;
		}
	}
	utf16->unsent = (struct ht_span){ utf16->held, ht_text_encode(character, utf16->held) };
	return NULL;
}

static struct ht_error *fill(struct ht_layer *layer, char *room, size_t capacity, size_t *ret)
{
	struct utf16 *utf16 = (struct utf16 *)layer;

	for (*ret = 0; *ret < capacity;) {
		if (utf16->unsent.length == 0) {
			// A live pipe must not be waited for while there is text to hand over.
			size_t arrived = layer->below->ahead.count - layer->below->read_bytes;
			if (*ret && arrived < UNIT_BYTES)
				break;
			HT_TRY(decode_one(utf16));
			if (utf16->unsent.length == 0)
				break;
		}
		room[(*ret)++] = *utf16->unsent.text++;
		utf16->unsent.length--;
	}
	return NULL;
}

/** A coloured syslog holds NULs too, so nearly every unit must be ASCII in this byte order. */
static bool reads_as_ascii(struct ht_span start, bool big_endian)
{
	size_t units = HT_MIN(start.length, SAMPLE_BYTES) / UNIT_BYTES;
	size_t ascii = 0;

	for (size_t i = 0; i < units; i++) {
		uint32_t unit = unit_at(start.text + i * UNIT_BYTES, big_endian);
		ascii += unit > 0 && unit < 0x80;
	}
	return units >= SMALLEST_SAMPLE_UNITS && ascii * 10 >= units * 9;
}

/** Whether the text is UTF-16 in this byte order. Line noise can look like a mark. */
static bool is_utf16(struct ht_span start, bool big_endian)
{
	bool marked = ht_span_starts_with(start, big_endian ? "\xfe\xff" : "\xff\xfe");
	bool has_nul = start.length && memchr(start.text, 0, HT_MIN(start.length, SAMPLE_BYTES));
	return (marked && (has_nul || start.length == UNIT_BYTES)) ||
	       reads_as_ascii(start, big_endian);
}

struct ht_error *ht_layer_for_utf16(struct ht_span start, struct ht_layer **ret)
{
	bool big_endian = is_utf16(start, true);

	*ret = NULL;
	if (!big_endian && !is_utf16(start, false))
		return NULL;
	struct utf16 *utf16 = calloc(1, sizeof(*utf16));
	if (!utf16)
		return &ht_out_of_memory;
	utf16->layer.fill = fill;
	utf16->big_endian = big_endian;
	*ret = &utf16->layer;
	return NULL;
}
