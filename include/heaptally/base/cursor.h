/**
 * @file
 * Reads the numbers and strings of binary data, in its byte order and within its bounds.
 *
 * A read past the end sticks: it and all later ones give 0 or "", so a parser checks once.
 */
#ifndef HT_BASE_CURSOR_H
#define HT_BASE_CURSOR_H

#include <endian.h>
#include <string.h>

#include "heaptally/base/span.h"

#define HT_CURSOR_FUNCTION __attribute__((unused)) static inline

struct ht_cursor {
	const uint8_t *next;
	size_t left;
	bool big_endian;
	bool failed;
};

/** A cursor in this machine's byte order. */
HT_CURSOR_FUNCTION struct ht_cursor ht_cursor_over(struct ht_span bytes)
{
	return (struct ht_cursor){ (const uint8_t *)bytes.text, bytes.length,
				   __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, false };
}

HT_CURSOR_FUNCTION struct ht_span ht_cursor_rest(const struct ht_cursor *cursor)
{
	return (struct ht_span){ (const char *)cursor->next, cursor->left };
}

/** The next @p size bytes, or NULL. */
HT_CURSOR_FUNCTION const uint8_t *ht_cursor_take(struct ht_cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor->next;

	if (size > cursor->left || !bytes) {
		cursor->left = 0;
		cursor->failed = true;
		return NULL;
	}
	cursor->next += size;
	cursor->left -= size;
	return bytes;
}

/** A cursor over the next @p size bytes, which @p cursor steps past. */
HT_CURSOR_FUNCTION struct ht_cursor ht_cursor_part(struct ht_cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = ht_cursor_take(cursor, size);
	return (struct ht_cursor){ bytes, bytes ? size : 0, cursor->big_endian, cursor->failed };
}

/** A number of @p size bytes, of which the low eight count. */
HT_CURSOR_FUNCTION uint64_t ht_cursor_number(struct ht_cursor *cursor, size_t size)
{
	const uint8_t *bytes = ht_cursor_take(cursor, size);
	uint64_t value = 0;

	for (size_t i = 0; bytes && i < size; i++)
		value = value << 8 | bytes[cursor->big_endian ? i : size - 1 - i];
	return value;
}

/** The bytes of the next @p count items; empty if they are not all there. */
HT_CURSOR_FUNCTION struct ht_span ht_cursor_array(struct ht_cursor *cursor, uint64_t count,
						  size_t item_size)
{
	uint64_t size = 0;

	if (__builtin_mul_overflow(count, item_size, &size))
		size = UINT64_MAX;
	const uint8_t *bytes = ht_cursor_take(cursor, size);
	return (struct ht_span){ (const char *)bytes, bytes ? size : 0 };
}

/** Takes @p size bytes, and gives those before the first NUL. */
HT_CURSOR_FUNCTION struct ht_span ht_cursor_text(struct ht_cursor *cursor, uint64_t size)
{
	struct ht_span text = ht_cursor_array(cursor, size, 1);

	text.length = text.length ? strnlen(text.text, text.length) : 0;
	return text;
}

HT_CURSOR_FUNCTION uint32_t ht_cursor_u32(struct ht_cursor *cursor)
{
	return (uint32_t)ht_cursor_number(cursor, sizeof(uint32_t));
}

HT_CURSOR_FUNCTION uint64_t ht_cursor_u64(struct ht_cursor *cursor)
{
	const uint8_t *bytes = ht_cursor_take(cursor, sizeof(uint64_t));
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, sizeof(value));
	return cursor->big_endian ? be64toh(value) : le64toh(value);
}

HT_CURSOR_FUNCTION uint8_t ht_cursor_byte(struct ht_cursor *cursor)
{
	const uint8_t *byte = ht_cursor_take(cursor, 1);
	return byte ? *byte : 0;
}

HT_CURSOR_FUNCTION uint64_t ht_cursor_leb128(struct ht_cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	unsigned shift = 0;
	uint8_t byte = 0;

	do {
		byte = ht_cursor_byte(cursor);
		if (shift < 64) {
			value |= (uint64_t)(byte & 0x7f) << shift;
			shift += 7;
		}
	} while (byte & 0x80);
	if (is_signed && shift < 64 && (byte & 0x40))
		value |= UINT64_MAX << shift;
	return value;
}

HT_CURSOR_FUNCTION uint64_t ht_cursor_uleb128(struct ht_cursor *cursor)
{
	return ht_cursor_leb128(cursor, false);
}

HT_CURSOR_FUNCTION const char *ht_cursor_string(struct ht_cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->next, cursor->left) : 0;
	const uint8_t *text = ht_cursor_take(cursor, (uint64_t)length + 1);
	return text ? (const char *)text : "";
}

#endif
