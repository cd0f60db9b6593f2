/**
 * @file
 * Takes binary fields, in this machine's byte order, off the front of some bytes.
 *
 * Running out sticks: later fields are zero or empty, so a parser checks once, at its end.
 */
#ifndef HT_READ_PERF_DATA_FIELDS_H
#define HT_READ_PERF_DATA_FIELDS_H

#include <string.h>

#include "heaptally/base/span.h"

struct ht_fields {
	struct ht_span rest;
	bool overrun;
};

__attribute__((unused)) static inline struct ht_span
ht_fields_array(struct ht_fields *fields, uint64_t count, size_t item_size)
{
	struct ht_span taken = { fields->rest.text, 0 };

	if (fields->overrun || count > fields->rest.length / item_size) {
		fields->overrun = true;
	} else if (count) {
		taken.length = (size_t)count * item_size;
		fields->rest.text += taken.length;
		fields->rest.length -= taken.length;
	}
	return taken;
}

#define HT_FIELDS_NUMBER(fields, type)                                         \
	({                                                                     \
		struct ht_span at_ = ht_fields_array(fields, 1, sizeof(type)); \
		type value_ = 0; /* NOLINT(bugprone-macro-parentheses) */      \
		if (at_.length)                                                \
			memcpy(&value_, at_.text, sizeof(type));               \
		value_;                                                        \
	})

#define ht_fields_u32(fields) HT_FIELDS_NUMBER(fields, uint32_t)
#define ht_fields_i32(fields) HT_FIELDS_NUMBER(fields, int32_t)
#define ht_fields_u64(fields) HT_FIELDS_NUMBER(fields, uint64_t)

/** Takes @p size bytes, and gives those before the first NUL. */
__attribute__((unused)) static inline struct ht_span ht_fields_text(struct ht_fields *fields,
								    uint64_t size)
{
	struct ht_span text = ht_fields_array(fields, size, 1);

	text.length = text.length ? strnlen(text.text, text.length) : 0;
	return text;
}

#endif
