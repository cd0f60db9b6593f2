/**
 * @file
 * Types a round of commands into a board's shell at intervals, each once the last is answered.
 *
 * It does no input or output, and has no clock: it is told what arrived and when, and says what to
 * send. Times are seconds. Ownership: the commands are borrowed.
 */
#ifndef HT_CAPTURE_DIALOGUE_H
#define HT_CAPTURE_DIALOGUE_H

#include "heaptally/base/span.h"

enum ht_dialogue_state {
	/** Just connected: a board that is booting would lose what is typed. */
	HT_DIALOGUE_GREETING,
	HT_DIALOGUE_TYPING,
	HT_DIALOGUE_AWAITING,
	/** Between rounds. */
	HT_DIALOGUE_RESTING,
};

/** Set the first members, then call ht_dialogue_start(). */
struct ht_dialogue {
	const char *const *commands;
	size_t command_count;
	/** How many of the first commands are sent once after each start, and not in every round.
	 */
	size_t setup_count;
	const char *line_end;
	/** The shell's usual prompt, which is recognized after other text on its line too. */
	const char *prompt;
	double interval_seconds;

	enum ht_dialogue_state state;
	size_t command;
	size_t typed;
	bool set_up;
	/** When the state was entered, or the last byte was sent. */
	double since;
	double round_started;
	double last_heard;
	/** When something like a table's row last came. */
	double last_row;
	bool heard;
	bool line_ended;
	bool prompted;
	double prompted_at;
	bool knows_prompt;
	/** Whether the last command got no answer at all. */
	bool unanswered;
	/** The end of what has arrived of the current line. */
	char line[64];
	size_t line_length;
	bool in_escape;
};

/** At each connection, and after the board has rebooted. */
void ht_dialogue_start(struct ht_dialogue *dialogue, double now);
void ht_dialogue_hear(struct ht_dialogue *dialogue, struct ht_span bytes, double now);
/** When ht_dialogue_step() has work, unless something is heard first. */
double ht_dialogue_deadline(const struct ht_dialogue *dialogue);
/** Moves on if it is time to, and tells whether there is a byte to send. */
bool ht_dialogue_step(struct ht_dialogue *dialogue, double now, char *ret);

#endif
