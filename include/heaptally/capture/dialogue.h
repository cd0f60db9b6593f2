/**
 * @file
 * Types a round of commands into a board's shell at intervals, each once the last is answered.
 *
 * It does no input or output, and has no clock: it is told what arrived and when, and says what to
 * send. Times are seconds. Ownership: the commands are borrowed.
 */
#ifndef HT_CAPTURE_DIALOGUE_H
#define HT_CAPTURE_DIALOGUE_H

#include "heaptally/capture/prompt.h"

enum ht_dialogue_state {
	/** Waiting for a prompt. Only line ends are sent, which wake a shell and harm nothing. */
	HT_DIALOGUE_GREETING,
	HT_DIALOGUE_TYPING,
	HT_DIALOGUE_AWAITING,
	/** Between rounds. */
	HT_DIALOGUE_RESTING,
	/** The board wants a login that was not given, or that it has refused. */
	HT_DIALOGUE_LOCKED_OUT,
};

/** Set the first members, then call ht_dialogue_start(). */
struct ht_dialogue {
	const char *const *commands;
	size_t command_count;
	/** How many of the first commands are sent once after each start, and not in each round. */
	size_t setup_count;
	const char *line_end;
	/** The one to use from when the shell refuses that; may be NULL. */
	const char *other_line_end;
	/** The shell's usual prompt, which is recognized after other text on its line too. */
	const char *prompt;
	/** NULL if there is no login. */
	const char *user;
	const char *password;
	double interval_seconds;
	/** How long a board that has just been connected is left to boot, unless it prompts. */
	double boot_seconds;

	enum ht_dialogue_state state;
	struct ht_prompt_finder finder;
	/** The command that is being run or, in a greeting, the one to go on with. */
	size_t command;
	/** The line that is being typed: that command, a part of the login, or "". */
	const char *text;
	size_t typed;
	bool set_up;
	/** When the state was entered, or the last byte was sent. */
	double since;
	double started;
	double round_started;
	double last_heard;
	bool heard;
	/** Whether a line end was sent, and the board has not started a new line since. */
	bool line_open;
	/** The bare line ends that were sent for the awaited prompt, and whether any was echoed. */
	unsigned knocks;
	bool knock_answered;
	/** Since the last prompt of the shell. */
	bool user_sent;
	bool password_sent;
	/** Whether the last command got no answer at all. */
	bool unanswered;
	size_t rounds_answered;
};

/** At each connection. */
void ht_dialogue_start(struct ht_dialogue *dialogue, double now);
void ht_dialogue_hear(struct ht_dialogue *dialogue, struct ht_span bytes, double now);
/** Whether a command is being typed or awaited, and not a part of the greeting or the login. */
bool ht_dialogue_is_at_command(const struct ht_dialogue *dialogue);
/** When ht_dialogue_step() has work, unless something is heard first. */
double ht_dialogue_deadline(const struct ht_dialogue *dialogue);
/** Moves on if it is time to, and tells whether there is a byte to send. */
bool ht_dialogue_step(struct ht_dialogue *dialogue, double now, char *ret);

#endif
