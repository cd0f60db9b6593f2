/**
 * @file
 * Finds what a live console asks for: a command, a login, or the place of the cursor.
 * Times are seconds.
 */
#ifndef HT_CAPTURE_PROMPT_H
#define HT_CAPTURE_PROMPT_H

#include "heaptally/base/span.h"

enum ht_prompt {
	HT_PROMPT_NONE,
	HT_PROMPT_SHELL,
	HT_PROMPT_USER,
	HT_PROMPT_PASSWORD,
};

enum { HT_PROMPT_BYTES = 64 };

/** Set the usual prompt, and zero the rest. */
struct ht_prompt_finder {
	const char *usual;
	/** The prompt that this shell has shown; "" before the first. */
	char known[HT_PROMPT_BYTES + 1];
	/** The latest prompt, even if other output followed it. Its user clears it. */
	enum ht_prompt seen;
	double seen_at;
	/** Whether a line has ended since its user cleared this. Until then, an unknown
	 * prompt is taken for an echo. */
	bool line_ended;
	/** When something like a table's row last came. */
	double last_row;
	/** What is left to send of the answer to a line editor's question. */
	char reply[16];

	/** The end of what has arrived of the current line, and of an escape sequence. */
	char line[HT_PROMPT_BYTES];
	size_t line_length;
	/** The last line before it that was not empty. */
	char previous[HT_PROMPT_BYTES + 1];
	char escape[4];
	size_t escape_length;
};

void ht_prompt_hear(struct ht_prompt_finder *finder, char byte, double now);
/** What the current line looks like. Unlike `seen`, this takes any word and sign for a shell. */
enum ht_prompt ht_prompt_on_line(const struct ht_prompt_finder *finder);
/** Whether the current line ends in a prompt's sign and repeats the one before, as "my node> ". */
bool ht_prompt_is_repeated(const struct ht_prompt_finder *finder);
/** Takes the current line as this shell's prompt. */
void ht_prompt_learn(struct ht_prompt_finder *finder);

#endif
