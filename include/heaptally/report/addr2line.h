/**
 * @file
 * The text of GNU addr2line, for the scripts that read it.
 */
#ifndef HT_REPORT_ADDR2LINE_H
#define HT_REPORT_ADDR2LINE_H

#include "heaptally/base/buffer.h"
#include "heaptally/model/stacks.h"

/** What addr2line's options choose. */
struct ht_addr2line_layout {
	bool addresses;
	bool functions;
	bool inlines;
	bool base_names;
	bool pretty;
	/** 8 or 16. An address that needs more gets 16. */
	unsigned address_digits;
};

/** Adds the answer for one address, which has at least one frame. */
void ht_addr2line_add(struct ht_buffer *out, const struct ht_addr2line_layout *layout,
		      uint64_t address, const struct ht_frame *frames, size_t count);

#endif
