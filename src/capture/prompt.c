#include "heaptally/capture/prompt.h"

#include <stdio.h>
#include <string.h>

static struct ht_span current_line(const struct ht_prompt_finder *finder)
{
	return (struct ht_span){ finder->line, finder->line_length };
}

/** "login: ", "gateway login: ", "User name:" or "Password: ", but not "Last login: ". */
static enum ht_prompt login_prompt(struct ht_span line)
{
	line = ht_span_trim(line);
	if (ht_span_equals_any_case(line, "user name:"))
		return HT_PROMPT_USER;

	struct ht_span first = ht_span_take_word(&line);
	struct ht_span last = line.length ? ht_span_take_word(&line) : first;
	if (line.length || ht_span_equals(first, "Last"))
		return HT_PROMPT_NONE;
	if (ht_span_equals_any_case(last, "login:") || ht_span_equals_any_case(last, "username:"))
		return HT_PROMPT_USER;
	return ht_span_equals_any_case(last, "password:") ? HT_PROMPT_PASSWORD : HT_PROMPT_NONE;
}

static bool is_prompt_sign(char c)
{
	return c == '>' || c == '#' || c == '$';
}

enum ht_prompt ht_prompt_on_line(const struct ht_prompt_finder *finder)
{
	struct ht_span line = current_line(finder);

	if (!finder->line_ended || line.length < 2)
		return HT_PROMPT_NONE;
	// One word and a sign, as "ap> " or "uart:~$ ".
	if (memchr(line.text, ' ', line.length) == line.text + line.length - 1 &&
	    is_prompt_sign(line.text[line.length - 2]))
		return HT_PROMPT_SHELL;
	// Another task's output may stand before it.
	if (ht_span_ends_with(line, "login: ") && !ht_span_ends_with(line, "Last login: "))
		return HT_PROMPT_USER;
	return login_prompt(line);
}

bool ht_prompt_is_repeated(const struct ht_prompt_finder *finder)
{
	struct ht_span words = ht_span_trim(current_line(finder));

	return words.length && is_prompt_sign(words.text[words.length - 1]) &&
	       ht_span_equals(current_line(finder), finder->previous);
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

/** Other output may stand before a prompt, unless that is a bare sign, as any "->" has it. */
static bool shows_known_prompt(const struct ht_prompt_finder *finder)
{
	struct ht_span line = current_line(finder);

	if (ht_span_trim(ht_span_of(finder->known)).length < 2)
		return ht_span_equals(line, finder->known);
	return ht_span_ends_with(line, finder->known);
}

/** "136 0x" or "(@ 0x", as in a table of blocks. Other tasks print addresses too. */
static bool ends_like_row(struct ht_span line)
{
	if (!ht_span_ends_with(line, " 0x"))
		return false;
	line.length -= strlen("0x");
	line = ht_span_trim(line);
	return line.length && strchr("0123456789@", line.text[line.length - 1]);
}

static void look_for_prompt(struct ht_prompt_finder *finder, double now)
{
	struct ht_span line = current_line(finder);
	enum ht_prompt prompt = ht_prompt_on_line(finder);

	if (ht_span_ends_with(line, finder->usual)) {
		snprintf(finder->known, sizeof(finder->known), "%s", finder->usual);
		prompt = HT_PROMPT_SHELL;
	} else if (shows_known_prompt(finder)) {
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
		if (finder->line_length)
			snprintf(finder->previous, sizeof(finder->previous), "%.*s",
				 HT_SPAN_ARGS(current_line(finder)));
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

	if (byte == 'x' && ends_like_row(current_line(finder)))
		finder->last_row = now;
	if (byte == ' ' || byte == ':' || is_prompt_sign(byte))
		look_for_prompt(finder, now);
}
