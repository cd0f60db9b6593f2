/**
 * @file
 * The parts of a crash report that look alike in every format.
 */
#ifndef HT_CONSOLE_CRASH_PARTS_H
#define HT_CONSOLE_CRASH_PARTS_H

#include "heaptally/console/crash_format.h"
#include "heaptally/console/dialect.h"

/** Applies a form to the report: its captures, cause and flags. */
struct ht_error *ht_crash_apply(struct ht_crash_report *report, const struct ht_crash_form *form,
				const struct ht_crash_match *match);
/** Settles the cause and the printed stack, once the report has ended. @p format may be NULL. */
struct ht_error *ht_crash_finish(struct ht_crash_report *report,
				 const struct ht_crash_format *format);

/** What a line holds of registers or stack words. */
struct ht_crash_values {
	struct {
		struct ht_span name;
		uint64_t value;
	} items[16];
	size_t count;
	/** Of a stack row, whose words have no names; else 0. */
	uint64_t address;
	uint8_t word_bytes;
	/** Where the first value starts that is cut or garbled; NULL if all are whole. */
	const char *damage;
};

/** False if the line has neither. */
bool ht_crash_parse_values(struct ht_span line, bool has_short_rows, struct ht_crash_values *ret);
struct ht_error *ht_crash_add_values(struct ht_crash_report *report,
				     const struct ht_crash_values *values);
/** Whether there are so many registers that only a crash would have printed them. */
bool ht_crash_has_register_dump(const struct ht_crash *crash);

#endif
