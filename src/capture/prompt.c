#include "heaptally/capture/prompt.h"

#include <stdio.h>
#include <string.h>

static struct ht_span current_line(const struct ht_prompt_finder *finder)
{
	return (struct ht_span){ finder->line, finder->line_length };
}

/** "login: ", "gateway login: " or "Password: ", but not "Last login: ". */
static enum ht_prompt login_prompt(struct ht_span line)
{
	struct ht_span first = ht_span_take_word(&line);
	struct ht_span last = ht_span_equals(line, " ") ? first : ht_span_take_word(&line);

	if (!ht_span_equals(line, " ") || ht_span_equals(first, "Last"))
		return HT_PROMPT_NONE;
	if (ht_span_equals_any_case(last, "login:") || ht_span_equals_any_case(last, "username:"))
		return HT_PROMPT_USER;
	return ht_span_equals_any_case(last, "password:") ? HT_PROMPT_PASSWORD : HT_PROMPT_NONE;
}

enum ht_prompt ht_prompt_on_line(const struct ht_prompt_finder *finder)
{
	struct ht_span line = current_line(finder);

	if (!finder->line_ended || line.length < 2)
		return HT_PROMPT_NONE;
	// One word and a sign, as "ap> " or "uart:~$ ".
	if (memchr(line.text, ' ', line.length) == line.text + line.length - 1 &&
	    strchr(">#$", line.text[line.length - 2]))
		return HT_PROMPT_SHELL;
	// Another task's output may stand before it.
	if (ht_span_ends_with(line, "login: ") && !ht_span_ends_with(line, "Last login: "))
		return HT_PROMPT_USER;
	return login_prompt(line);
}

void ht_prompt_learn(struct ht_prompt_finder *finder)
{
	snprintf(finder->known, sizeof(finder->known), "%.*s", HT_SPAN_ARGS(current_line(finder)));
}

static void hear_escape(struct ht_prompt_finder *finder, char byte)
{
	if (finder->escape_length < sizeof(finder->escape))
		finder->escape[finder->escape_length++] = byte;
	if (byte == '[' || byte < '@')
		return;
	// A line editor asks where the cursor is, and waits for the answer. Any row will do.
	if (ht_span_equals((struct ht_span){ finder->escape, finder->escape_length }, "\033[6n"))
		snprintf(finder->reply, sizeof(finder->reply), "\033[24;%uR",
			 (unsigned char)finder->line_length + 1u);
	finder->escape_length = 0;
}

static void look_for_prompt(struct ht_prompt_finder *finder, double now)
{
	struct ht_span line = current_line(finder);
	enum ht_prompt prompt = ht_prompt_on_line(finder);

	if (ht_span_ends_with(line, finder->usual)) {
		snprintf(finder->known, sizeof(finder->known), "%s", finder->usual);
		prompt = HT_PROMPT_SHELL;
	} else if (*finder->known && ht_span_ends_with(line, finder->known)) {
		prompt = HT_PROMPT_SHELL;
	} else if (prompt == HT_PROMPT_SHELL) {
		// A command's output may start in the same way. It is a prompt if nothing follows.
		return;
	}
	if (prompt != HT_PROMPT_NONE && prompt != finder->seen) {
		finder->seen = prompt;
		finder->seen_at = now;
	}
}

void ht_prompt_hear(struct ht_prompt_finder *finder, char byte, double now)
{
	if (byte == '\n' || byte == '\r') {
		finder->line_ended = true;
		finder->line_length = finder->escape_length = 0;
		return;
	}
	if (byte == '\033')
		finder->escape_length = 0;
	if (byte == '\033' || finder->escape_length) {
		hear_escape(finder, byte);
		return;
	}
	if (byte == '\a')
		return;
	if (finder->line_length == sizeof(finder->line))
		memmove(finder->line, finder->line + 1, --finder->line_length);
	finder->line[finder->line_length++] = byte;

	if (byte == 'x' && ht_span_ends_with(current_line(finder), "0x"))
		finder->last_row = now;
	if (byte == ' ')
		look_for_prompt(finder, now);
}
