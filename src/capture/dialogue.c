#include "heaptally/capture/dialogue.h"

#include <math.h>
#include <string.h>

#include "heaptally/base/cleanup.h"

/*
 * A UART without flow control drops what comes in a burst, and some drivers stall for good on a
 * byte that follows hard on their echo. So each byte waits a while, and longer for an echo.
 */
static const double keystroke_seconds = 0.01;
static const double echo_seconds = 0.02;
/* A buffered syslog may still be printing when the prompt appears. */
static const double settle_seconds = 0.03;
static const double longest_settle_seconds = 0.5;
/* What only looks like a prompt must stay the last output for this long. */
static const double new_prompt_seconds = 0.3;
/* Less will do for the answer to a bare line end, which other output may soon follow. */
static const double knocked_prompt_seconds = 0.05;
/* What a command prints may look like a login, as "cloud login: " before a slow "ok". */
static const double login_in_answer_seconds = 5;
static const double knock_seconds = 0.3;
static const double quiet_seconds = 1;
static const double patience_seconds = 3;
/* Another task may never stop printing. */
static const double chatter_seconds = 5;
/* A command may run for long, but its prompt may also have been lost on the line. */
static const double lost_prompt_seconds = 30;
static const double lost_in_chatter_seconds = 300;

/*
 * The line ends after which a shell is taken to have no prompt. A USB console wants three. A line
 * editor that asked for the cursor before we were there drops ten bytes in silence.
 */
enum { ANSWERED_KNOCKS = 4, UNANSWERED_KNOCKS = 12 };

static bool knows_prompt(const struct ht_dialogue *dialogue)
{
	return dialogue->finder.known[0] != '\0';
}

static bool is_listening(const struct ht_dialogue *dialogue)
{
	return dialogue->command_count == 0;
}

static bool wants_login(const struct ht_dialogue *dialogue)
{
	return dialogue->finder.seen == HT_PROMPT_USER ||
	       dialogue->finder.seen == HT_PROMPT_PASSWORD;
}

static void enter(struct ht_dialogue *dialogue, enum ht_dialogue_state state, double now)
{
	dialogue->state = state;
	dialogue->since = dialogue->finder.last_row = now;
	dialogue->typed = 0;
	dialogue->heard = dialogue->line_open = false;
}

void ht_dialogue_start(struct ht_dialogue *dialogue, double now)
{
	dialogue->finder = (struct ht_prompt_finder){ dialogue->prompt, .line_ended = true };
	enter(dialogue, is_listening(dialogue) ? HT_DIALOGUE_RESTING : HT_DIALOGUE_GREETING, now);
	dialogue->started = now;
	dialogue->command = dialogue->knocks = 0;
	dialogue->text = NULL;
	dialogue->set_up = dialogue->unanswered = dialogue->knock_answered = false;
	dialogue->user_sent = dialogue->password_sent = false;
}

/** A line editor that takes only the other line end rings the bell at this one. */
static void change_line_end(struct ht_dialogue *dialogue, double now)
{
	dialogue->line_end = ht_take(dialogue->other_line_end);
	enter(dialogue, HT_DIALOGUE_TYPING, now);
	dialogue->typed = strlen(dialogue->text);
}

void ht_dialogue_hear(struct ht_dialogue *dialogue, struct ht_span bytes, double now)
{
	for (size_t i = 0; i < bytes.length; i++) {
		// A line that is held low, as in a reset, reads as NULs.
		if (bytes.text[i] == '\0')
			continue;
		if (bytes.text[i] == '\a' && dialogue->line_open && dialogue->other_line_end)
			change_line_end(dialogue, now);
		dialogue->line_open &= bytes.text[i] != '\n' && bytes.text[i] != '\r';
		dialogue->heard = true;
		dialogue->knock_answered |= dialogue->knocks > 0;
		dialogue->unanswered = false;
		dialogue->last_heard = now;
		ht_prompt_hear(&dialogue->finder, bytes.text[i], now);
	}
}

/** When the board has paused for @p quiet, or has printed no table for @p chatter. */
static double pause_at(const struct ht_dialogue *dialogue, double quiet, double chatter)
{
	// No table was asked for yet, so whatever looks like one must not put off the greeting.
	double busy_at = dialogue->state == HT_DIALOGUE_GREETING ? dialogue->since :
								   dialogue->finder.last_row;

	return fmin(fmax(dialogue->last_heard, dialogue->since) + quiet, busy_at + chatter);
}

static bool has_knocked(const struct ht_dialogue *dialogue)
{
	return dialogue->state == HT_DIALOGUE_GREETING && dialogue->knocks > 0;
}

static enum ht_prompt prompt_on_line(const struct ht_dialogue *dialogue)
{
	if (has_knocked(dialogue) && ht_prompt_is_repeated(&dialogue->finder))
		return HT_PROMPT_SHELL;
	return ht_prompt_on_line(&dialogue->finder);
}

/** How long what looks like @p prompt must stay the last output. */
static double seconds_to_believe(const struct ht_dialogue *dialogue, enum ht_prompt prompt)
{
	if (prompt == HT_PROMPT_SHELL)
		return has_knocked(dialogue) ? knocked_prompt_seconds : new_prompt_seconds;
	return dialogue->state == HT_DIALOGUE_AWAITING ? login_in_answer_seconds :
							 new_prompt_seconds;
}

static double greeting_deadline(const struct ht_dialogue *dialogue)
{
	// A line end would be taken for the password.
	if (dialogue->user_sent)
		return pause_at(dialogue, chatter_seconds, 2 * chatter_seconds);
	if (dialogue->knocks == 0)
		return fmax(dialogue->started + dialogue->boot_seconds,
			    dialogue->heard ? pause_at(dialogue, quiet_seconds, chatter_seconds) :
					      0);
	if (dialogue->knocks >= UNANSWERED_KNOCKS)
		return pause_at(dialogue, quiet_seconds, chatter_seconds);
	return pause_at(dialogue, knock_seconds, quiet_seconds);
}

static double answer_deadline(const struct ht_dialogue *dialogue)
{
	const struct ht_prompt_finder *finder = &dialogue->finder;
	enum ht_prompt on_line = prompt_on_line(dialogue);

	if (finder->seen == HT_PROMPT_SHELL)
		return fmin(dialogue->last_heard + settle_seconds,
			    fmax(finder->seen_at, finder->last_row) + longest_settle_seconds);
	if (on_line != HT_PROMPT_NONE)
		return pause_at(dialogue, seconds_to_believe(dialogue, on_line), INFINITY);
	if (dialogue->state == HT_DIALOGUE_GREETING)
		return greeting_deadline(dialogue);
	if (!dialogue->heard)
		return dialogue->since + patience_seconds;
	if (knows_prompt(dialogue))
		return pause_at(dialogue, lost_prompt_seconds, lost_in_chatter_seconds);
	return pause_at(dialogue, quiet_seconds, chatter_seconds);
}

static bool must_reply(const struct ht_dialogue *dialogue)
{
	return dialogue->finder.reply[0] != '\0' && !is_listening(dialogue);
}

double ht_dialogue_deadline(const struct ht_dialogue *dialogue)
{
	if (must_reply(dialogue))
		return dialogue->since + keystroke_seconds;
	switch (dialogue->state) {
	case HT_DIALOGUE_TYPING:
		if (dialogue->typed == 0)
			return dialogue->since;
		return dialogue->since + (dialogue->heard ? keystroke_seconds : echo_seconds);
	case HT_DIALOGUE_RESTING:
		if (dialogue->command_count == dialogue->setup_count)
			return INFINITY;
		return dialogue->round_started + dialogue->interval_seconds;
	case HT_DIALOGUE_LOCKED_OUT:
		return INFINITY;
	default:
		return answer_deadline(dialogue);
	}
}

static void begin_line(struct ht_dialogue *dialogue, const char *text, double now)
{
	dialogue->text = text;
	dialogue->finder.seen = HT_PROMPT_NONE;
	enter(dialogue, HT_DIALOGUE_TYPING, now);
}

bool ht_dialogue_is_at_command(const struct ht_dialogue *dialogue)
{
	return dialogue->command < dialogue->command_count &&
	       dialogue->text == dialogue->commands[dialogue->command];
}

static void begin_command(struct ht_dialogue *dialogue, size_t command, double now)
{
	dialogue->command = command;
	dialogue->knocks = 0;
	dialogue->knock_answered = false;
	if (command < dialogue->command_count)
		begin_line(dialogue, dialogue->commands[command], now);
	else
		enter(dialogue, HT_DIALOGUE_RESTING, now);
}

static void begin_round(struct ht_dialogue *dialogue, double now)
{
	dialogue->round_started = now;
	begin_command(dialogue, dialogue->set_up ? dialogue->setup_count : 0, now);
}

/** Waits for a prompt, after which @p command follows; 0 stands for a new round. */
static void greet(struct ht_dialogue *dialogue, size_t command, double now)
{
	dialogue->command = command;
	dialogue->text = NULL;
	dialogue->finder.line_ended = true;
	enter(dialogue, HT_DIALOGUE_GREETING, now);
}

static void knock(struct ht_dialogue *dialogue, double now)
{
	enum ht_prompt seen = dialogue->finder.seen;

	dialogue->knocks++;
	begin_line(dialogue, "", now);
	// Only the shell's prompt shows that the login is over.
	dialogue->finder.seen = seen;
}

/** A script may also give the name and the password, each one word, as its first set-up lines. */
static void find_login_in_setup(struct ht_dialogue *dialogue)
{
	if (dialogue->user || dialogue->setup_count < 2 || strchr(dialogue->commands[0], ' ') ||
	    strchr(dialogue->commands[1], ' '))
		return;
	dialogue->user = *dialogue->commands++;
	dialogue->password = *dialogue->commands++;
	dialogue->command_count -= 2;
	dialogue->setup_count -= 2;
}

/** Each part is sent once: a board may lock itself after a few wrong tries. */
static void log_in(struct ht_dialogue *dialogue, enum ht_prompt prompt, double now)
{
	dialogue->command = dialogue->knocks = 0;
	dialogue->set_up = false;
	find_login_in_setup(dialogue);
	if (!dialogue->user || dialogue->password_sent ||
	    (prompt == HT_PROMPT_USER && dialogue->user_sent)) {
		enter(dialogue, HT_DIALOGUE_LOCKED_OUT, now);
	} else if (prompt == HT_PROMPT_USER) {
		dialogue->user_sent = true;
		begin_line(dialogue, dialogue->user, now);
	} else if (dialogue->user_sent) {
		dialogue->password_sent = true;
		begin_line(dialogue, dialogue->password, now);
	} else {
		// Someone else has typed a name.
		knock(dialogue, now);
	}
}

static void end_greeting(struct ht_dialogue *dialogue, bool prompted, double now)
{
	unsigned most_knocks = dialogue->knock_answered ? ANSWERED_KNOCKS : UNANSWERED_KNOCKS;
	bool expects_prompt =
		knows_prompt(dialogue) || wants_login(dialogue) || dialogue->user_sent;

	if (!prompted && (expects_prompt || dialogue->knocks < most_knocks)) {
		knock(dialogue, now);
	} else if (dialogue->command == 0) {
		begin_round(dialogue, now);
	} else {
		begin_command(dialogue, dialogue->command, now);
	}
}

static void end_answer(struct ht_dialogue *dialogue, bool prompted, double now)
{
	size_t next = dialogue->command + 1;

	dialogue->unanswered = !dialogue->heard;
	if (next == dialogue->setup_count)
		dialogue->set_up = dialogue->heard;
	if (!prompted && (knows_prompt(dialogue) || wants_login(dialogue))) {
		greet(dialogue, next, now);
		return;
	}
	dialogue->rounds_answered += next == dialogue->command_count && dialogue->heard;
	begin_command(dialogue, next, now);
}

/** A login prompt that other output follows is believed if it is due, or if nothing else comes. */
static enum ht_prompt believed_prompt(const struct ht_dialogue *dialogue)
{
	enum ht_prompt seen = dialogue->finder.seen;
	enum ht_prompt on_line = prompt_on_line(dialogue);

	if (seen == HT_PROMPT_SHELL)
		return seen;
	if (on_line == HT_PROMPT_NONE &&
	    (dialogue->user_sent || dialogue->knocks >= ANSWERED_KNOCKS))
		return seen;
	return on_line;
}

static void end_wait(struct ht_dialogue *dialogue, double now)
{
	enum ht_prompt prompt = believed_prompt(dialogue);

	if (prompt == HT_PROMPT_USER || prompt == HT_PROMPT_PASSWORD) {
		log_in(dialogue, prompt, now);
		return;
	}
	if (prompt == HT_PROMPT_SHELL) {
		if (dialogue->finder.seen != HT_PROMPT_SHELL)
			ht_prompt_learn(&dialogue->finder);
		dialogue->finder.seen = HT_PROMPT_SHELL;
		dialogue->user_sent = dialogue->password_sent = false;
	}
	if (dialogue->state == HT_DIALOGUE_GREETING)
		end_greeting(dialogue, prompt == HT_PROMPT_SHELL, now);
	else
		end_answer(dialogue, prompt == HT_PROMPT_SHELL, now);
}

static char type_byte(struct ht_dialogue *dialogue, double now)
{
	size_t length = strlen(dialogue->text);
	size_t at = dialogue->typed++;
	const char *byte = at < length ? &dialogue->text[at] : &dialogue->line_end[at - length];

	dialogue->since = now;
	dialogue->heard = false;
	// The answer starts with the echo of the line end. That to a bare one may have no echo.
	if (at == length && length > 0) {
		dialogue->finder.seen = HT_PROMPT_NONE;
		dialogue->finder.line_ended = !ht_dialogue_is_at_command(dialogue);
		dialogue->finder.line_length = 0;
	}
	if (at >= length && byte[1] == '\0') {
		enter(dialogue,
		      ht_dialogue_is_at_command(dialogue) ? HT_DIALOGUE_AWAITING :
							    HT_DIALOGUE_GREETING,
		      now);
		dialogue->line_open = true;
	}
	return *byte;
}

bool ht_dialogue_step(struct ht_dialogue *dialogue, double now, char *ret)
{
	char *reply = dialogue->finder.reply;
	bool resting = dialogue->state == HT_DIALOGUE_RESTING;
	bool typing = dialogue->state == HT_DIALOGUE_TYPING;

	if (now < ht_dialogue_deadline(dialogue))
		return false;
	if (must_reply(dialogue)) {
		*ret = reply[0];
		memmove(reply, reply + 1, strlen(reply));
		dialogue->since = now;
		return true;
	}
	if ((resting && dialogue->unanswered) ||
	    (wants_login(dialogue) &&
	     (resting || (typing && ht_dialogue_is_at_command(dialogue))))) {
		greet(dialogue, 0, now);
	} else if (typing) {
		*ret = type_byte(dialogue, now);
		return true;
	} else if (resting) {
		begin_round(dialogue, now);
	} else {
		end_wait(dialogue, now);
	}
	return false;
}
