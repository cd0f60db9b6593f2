/**
 * @file
 * Reads the numbers and strings of an ELF section, in its byte order and within its bounds.
 *
 * A read past the end sticks: it and all later ones give 0 or "", so a parser checks once.
 */
#ifndef HT_SYMBOLIZE_CURSOR_H
#define HT_SYMBOLIZE_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define HT_CURSOR_FUNCTION __attribute__((unused)) static inline

struct ht_cursor {
	const uint8_t *next;
	size_t left;
	bool big_endian;
	bool failed;
};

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
