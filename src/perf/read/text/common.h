/**
 * @file
 * What the texts of `perf script` and `perf report` share: the header, and how damage is told.
 */
#ifndef HT_PERF_READ_TEXT_COMMON_H
#define HT_PERF_READ_TEXT_COMMON_H

#include "heaptally/model/recording.h"

struct ht_text_damage {
	uint64_t count;
	uint64_t first_line;
};

void ht_text_damage_note(struct ht_text_damage *damage, uint64_t line);
struct ht_error *ht_text_damage_warn(const struct ht_text_damage *damage,
				     struct ht_recording *recording);

/** Takes the next line off the start of an input. False at its end. */
bool ht_perf_text_take_line(struct ht_span *text, struct ht_span *ret);
/** Whether @p line is a comment. If so, @p ret is what it says. */
bool ht_perf_text_comment(struct ht_span line, struct ht_span *ret);
/** Whether @p comment reads "KEY : VALUE", with any padding. */
bool ht_perf_text_fact(struct ht_span comment, const char *key, struct ht_span *ret);
/** Keeps what a comment of perf's --header says about the recording. */
struct ht_error *ht_perf_text_read_header(struct ht_recording *recording, struct ht_span comment);

/** Adds the image that perf printed as @p dso, which may be empty. */
struct ht_error *ht_perf_text_add_image(struct ht_recording *recording, struct ht_span dso,
					bool kernel, uint32_t *ret);
/** The stack table's copy of a name; NULL for one that is empty or perf's "[unknown]". */
struct ht_error *ht_perf_text_intern(struct ht_recording *recording, struct ht_span name,
				     const char **ret);
/** The same for a function. perf leaves mangled the C++ and Rust names that its build cannot read.
 */
struct ht_error *ht_perf_text_intern_function(struct ht_recording *recording, struct ht_span name,
					      const char **ret);

#endif
