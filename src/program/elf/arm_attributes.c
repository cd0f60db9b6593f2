/* The build attributes of 32-bit ARM files, as the addenda to its ABI lay them out. */
#include "heaptally/program/elf/parts.h"

enum {
	FORMAT_VERSION = 'A',
	SCOPE_FILE = 1,
	TAG_CPU_RAW_NAME = 4,
	TAG_CPU_NAME = 5,
	TAG_CPU_ARCH_PROFILE = 7,
	/** Has a number and a string. Above it, the odd tags have strings. */
	TAG_COMPATIBILITY = 32,
};

static char find_profile(struct ht_cursor attributes)
{
	while (attributes.left) {
		uint64_t tag = ht_cursor_uleb128(&attributes);
		bool is_text = tag == TAG_CPU_RAW_NAME || tag == TAG_CPU_NAME ||
			       (tag > TAG_COMPATIBILITY && tag % 2);
		uint64_t value = is_text ? 0 : ht_cursor_uleb128(&attributes);

		if (is_text || tag == TAG_COMPATIBILITY)
			ht_cursor_string(&attributes);
		if (tag == TAG_CPU_ARCH_PROFILE && (value == 'A' || value == 'R' || value == 'M'))
			return (char)value;
	}
	return 0;
}

char ht_arm_profile(struct ht_cursor attributes)
{
	if (ht_cursor_byte(&attributes) != FORMAT_VERSION)
		return 0;
	while (attributes.left) {
		// Both lengths count the fields before and including themselves.
		uint64_t length = ht_cursor_number(&attributes, 4);
		struct ht_cursor vendor = ht_cursor_part(&attributes, length - 4);

		if (strcmp(ht_cursor_string(&vendor), "aeabi") != 0 ||
		    ht_cursor_byte(&vendor) != SCOPE_FILE)
			continue;
		length = ht_cursor_number(&vendor, 4);
		return find_profile(ht_cursor_part(&vendor, length - 5));
	}
	return 0;
}
