#include "heaptally/capture/dialogue.h"

#include <math.h>
#include <string.h>

/*
 * A UART without flow control drops what comes in a burst, and some drivers stall for good on a
 * byte that follows hard on their echo. So each byte waits a while, and longer for an echo.
 */
static const double keystroke_seconds = 0.01;
static const double echo_seconds = 0.02;
/* A buffered syslog may still be printing when the prompt appears. */
static const double settle_seconds = 0.03;
static const double greeting_seconds = 0.5;
static const double quiet_seconds = 1;
static const double patience_seconds = 3;
/* Another task may never stop printing. */
static const double chatter_seconds = 5;

static void enter(struct ht_dialogue *dialogue, enum ht_dialogue_state state, double now)
{
	dialogue->state = state;
	dialogue->since = dialogue->last_row = now;
	dialogue->typed = 0;
	dialogue->heard = dialogue->line_ended = dialogue->prompted = false;
}

void ht_dialogue_start(struct ht_dialogue *dialogue, double now)
{
	enter(dialogue, HT_DIALOGUE_GREETING, now);
	dialogue->line_ended = true;
	dialogue->set_up = dialogue->unanswered = false;
}

/** The usual prompt, or a line of one word and a sign, as "ap> " or "uart:~$ ". */
static bool is_prompt(const struct ht_dialogue *dialogue, struct ht_span line)
{
	if (ht_span_ends_with(line, dialogue->prompt))
		return true;
	return line.length >= 2 &&
	       memchr(line.text, ' ', line.length) == line.text + line.length - 1 &&
	       strchr(">#$", line.text[line.length - 2]);
}

static void hear_byte(struct ht_dialogue *dialogue, char byte, double now)
{
	if (byte == '\n' || byte == '\r') {
		dialogue->line_ended = true;
		dialogue->line_length = 0;
		dialogue->in_escape = false;
		return;
	}
	if (byte == '\033' || dialogue->in_escape) {
		dialogue->in_escape = byte == '[' || byte < '@';
		return;
	}
	if (byte == '\0')
		return;
	if (dialogue->line_length == sizeof(dialogue->line))
		memmove(dialogue->line, dialogue->line + 1, --dialogue->line_length);
	dialogue->line[dialogue->line_length++] = byte;

	struct ht_span line = { dialogue->line, dialogue->line_length };
	if (byte == 'x' && ht_span_ends_with(line, "0x"))
		dialogue->last_row = now;
	if (byte == ' ' && dialogue->line_ended && !dialogue->prompted &&
	    is_prompt(dialogue, line)) {
		dialogue->prompted = dialogue->knows_prompt = true;
		dialogue->prompted_at = now;
	}
}

void ht_dialogue_hear(struct ht_dialogue *dialogue, struct ht_span bytes, double now)
{
	if (bytes.length == 0)
		return;
	dialogue->heard = true;
	dialogue->unanswered = false;
	dialogue->last_heard = now;
	for (size_t i = 0; i < bytes.length; i++)
		hear_byte(dialogue, bytes.text[i], now);
}

static double answer_deadline(const struct ht_dialogue *dialogue)
{
	bool greeting = dialogue->state == HT_DIALOGUE_GREETING;

	if (dialogue->prompted)
		return fmin(dialogue->last_heard + settle_seconds,
			    fmax(dialogue->prompted_at, dialogue->last_row) + greeting_seconds);
	if (!dialogue->heard)
		return dialogue->since + (greeting ? greeting_seconds : patience_seconds);
	return fmin(dialogue->last_heard + (dialogue->knows_prompt && !greeting ? patience_seconds :
										  quiet_seconds),
		    dialogue->last_row + chatter_seconds);
}

double ht_dialogue_deadline(const struct ht_dialogue *dialogue)
{
	switch (dialogue->state) {
	case HT_DIALOGUE_TYPING:
		if (dialogue->typed == 0)
			return dialogue->since;
		return dialogue->since + (dialogue->heard ? keystroke_seconds : echo_seconds);
	case HT_DIALOGUE_RESTING:
		if (dialogue->command_count == dialogue->setup_count)
			return INFINITY;
		return dialogue->round_started + dialogue->interval_seconds;
	default:
		return answer_deadline(dialogue);
	}
}

static void begin_command(struct ht_dialogue *dialogue, size_t command, double now)
{
	dialogue->command = command;
	enter(dialogue,
	      command < dialogue->command_count ? HT_DIALOGUE_TYPING : HT_DIALOGUE_RESTING, now);
}

static void end_answer(struct ht_dialogue *dialogue, double now)
{
	dialogue->unanswered = !dialogue->heard;
	if (dialogue->command + 1 == dialogue->setup_count)
		dialogue->set_up = dialogue->heard;
	begin_command(dialogue, dialogue->command + 1, now);
}

static char type_byte(struct ht_dialogue *dialogue, double now)
{
	const char *command = dialogue->commands[dialogue->command];
	size_t length = strlen(command);
	size_t at = dialogue->typed++;
	const char *byte = at < length ? &command[at] : &dialogue->line_end[at - length];

	dialogue->since = now;
	dialogue->heard = false;
	if (at >= length && byte[1] == '\0')
		enter(dialogue, HT_DIALOGUE_AWAITING, now);
	return *byte;
}

bool ht_dialogue_step(struct ht_dialogue *dialogue, double now, char *ret)
{
	if (now < ht_dialogue_deadline(dialogue))
		return false;
	if (dialogue->state == HT_DIALOGUE_TYPING) {
		*ret = type_byte(dialogue, now);
		return true;
	}
	if (dialogue->state == HT_DIALOGUE_AWAITING) {
		end_answer(dialogue, now);
		return false;
	}
	dialogue->round_started = now;
	begin_command(dialogue, dialogue->set_up ? dialogue->setup_count : 0, now);
	return false;
}
