/* The shell's prompt, and the commands echoed after it. */
#include <ctype.h>
#include <string.h>

#include "rtos/nuttx/reader.h"

bool ht_nuttx_find_prompt(const struct ht_nuttx *nuttx, struct ht_span line, struct ht_span *ret)
{
	struct ht_span rest = ht_span_after_mark(line, "nsh>");

	if (!rest.text && nuttx->shell.prompt)
		rest = ht_span_after_mark(line, nuttx->shell.prompt);
	if (!rest.text)
		return false;
	*ret = ht_span_trim(rest);
	// A paste drops the ESC of the sequence that clears the rest of the line.
	while (ht_span_take_prefix(ret, "nsh>") || ht_span_take_prefix(ret, "[K"))
		ht_span_skip_blanks(ret);
	return true;
}

static bool parse_number(struct ht_span word, uint64_t *ret)
{
	bool hex = ht_span_take_prefix(&word, "0x");

	return (hex ? ht_span_take_hex(&word, ret) : ht_span_take_decimal(&word, ret)) &&
	       word.length == 0;
}

static struct ht_span take_argument(struct ht_span *text)
{
	struct ht_span word = ht_span_take_word(text);

	if (ht_span_starts_with(word, "\"") || ht_span_starts_with(word, "'"))
		word = ht_span_after(word, 1);
	if (ht_span_ends_with(word, "\"") || ht_span_ends_with(word, "'"))
		word.length--;
	return word;
}

/** As the target does, this goes by the first letter. False if no table will follow. */
static bool parse_arguments(struct ht_span text, struct ht_request *ret)
{
	static const enum ht_dump_kind kinds[] = {
		HT_DUMP_USED,	 HT_DUMP_FREE,	 HT_DUMP_LEAK,
		HT_DUMP_BIGGEST, HT_DUMP_ORPHAN, HT_DUMP_MEMPOOL,
	};
	struct ht_span word = take_argument(&text);
	uint64_t pid = 0;

	*ret = (struct ht_request){ .has_kind = true, .kind = HT_DUMP_USED };
	if (word.length == 0 || word.text[0] == '&')
		return true;
	if (ht_span_equals(word, "on") || ht_span_equals(word, "off"))
		return false;
	ret->kind = parse_number(word, &pid) ? HT_DUMP_PID : HT_DUMP_UNKNOWN;
	for (size_t i = 0; i < HT_COUNT_OF(kinds); i++) {
		if (word.text[0] == ht_dump_kind_name(kinds[i])[0])
			ret->kind = kinds[i];
	}
	ret->window.set = parse_number(take_argument(&text), &ret->window.low);
	if (!parse_number(take_argument(&text), &ret->window.high))
		ret->window.high = UINT64_MAX;
	return ret->kind != HT_DUMP_UNKNOWN;
}

/** One command: `memdump 7`, or `echo used > /proc/memdump`. */
static bool parse_request(struct ht_span text, struct ht_request *ret)
{
	const char *file = ht_span_find(text, "/memdump");
	const char *arrow = memchr(text.text, '>', text.length);
	bool first = true;

	if (arrow)
		text.length = (size_t)(arrow - text.text);
	for (struct ht_span word; (word = ht_span_take_word(&text)).length > 0; first = false) {
		bool echo = file && arrow && ht_span_equals(word, "echo");
		if (!echo && !ht_span_equals(word, "memdump"))
			continue;
		ht_span_skip_blanks(&text);
		if (echo)
			(void)ht_span_take_prefix(&text, "-n ");
		if (!parse_arguments(text, ret))
			return false;
		// `echo` may write each word by itself, and `watch` or a loop runs many times.
		ret->once = first && !(echo && ret->window.set);
		return true;
	}
	return false;
}

/** `ps; memdump used 100 200` */
bool ht_nuttx_parse_command(struct ht_span command, struct ht_request *ret)
{
	bool found = false;

	while (command.length > 0) {
		const char *end = memchr(command.text, ';', command.length);
		struct ht_span part = { command.text,
					end ? (size_t)(end - command.text) : command.length };
		struct ht_request request;
		command = ht_span_after(command, part.length + (end != NULL));
		if (!parse_request(part, &request))
			continue;
		if (found) {
			request.has_kind = ret->has_kind && ret->kind == request.kind &&
					   !ret->window.set && !request.window.set;
			request.once = false;
			request.window = request.window.set ? request.window : ret->window;
		}
		*ret = request;
		found = true;
	}
	return found;
}

/** Whether a command may change the heap. Another task's output after a prompt is no command. */
static bool is_workload(struct ht_span command)
{
	static const char *const lookers[] = { "ps",	   "top",      "free",	 "memdump",
					       "dmesg",	   "uname",    "uptime", "date",
					       "help",	   "ls",       "cd",	 "pwd",
					       "df",	   "sleep",    "usleep", "dumpstack",
					       "coredump", "poweroff", "reboot" };
	struct ht_span arguments = command;
	struct ht_span program = ht_span_take_word(&arguments);

	for (size_t i = 0; i < HT_COUNT_OF(lookers); i++) {
		if (ht_span_equals(program, lookers[i]))
			return false;
	}
	for (size_t i = 0; i < program.length; i++) {
		if (!isalnum((unsigned char)program.text[i]) && !strchr("_-./", program.text[i]))
			return false;
	}
	if (ht_span_equals(program, "echo") || ht_span_equals(program, "cat"))
		return ht_span_find(arguments, "/") && !ht_span_find(arguments, "/proc/");
	return program.length > 0 && !isdigit((unsigned char)program.text[0]);
}

/** `ps` and `ps -heap` list every task; `ps 3`, `ps | grep app` and `top` need not. */
static void note_listing(struct ht_nuttx_status *status, struct ht_span command)
{
	struct ht_span program = ht_span_take_word(&command);
	bool is_top = ht_span_equals(program, "top");

	if (!is_top && !ht_span_equals(program, "ps"))
		return;
	status->ps_asked = true;
	status->ps_is_partial |= is_top;
	for (struct ht_span word; (word = ht_span_take_word(&command)).length > 0;)
		status->ps_is_partial |= word.text[0] != '-';
}

struct ht_error *ht_nuttx_note_command(struct ht_nuttx *nuttx, struct ht_span command)
{
	// `top` may print on in the background, after the prompt is back.
	if (command.length > 0)
		nuttx->status.ps_is_partial = false;
	for (bool more = true; more;) {
		struct ht_span part = command;
		more = ht_span_split(command, ";", &part, &command);
		part = ht_span_trim(part);
		part.length -= ht_span_ends_with(part, "&");
		note_listing(&nuttx->status, part);
		if (is_workload(part))
			HT_TRY(ht_builder_add_command(nuttx->host.builder, part));
	}
	return NULL;
}

/** `nsh> ps`, or `ap> memdump`: a memdump command shows what an unusual prompt is. */
struct ht_error *ht_nuttx_find_command(struct ht_nuttx *nuttx, struct ht_span line,
				       struct ht_span *ret)
{
	struct ht_span rest = line;
	struct ht_span prompt = { 0 };
	struct ht_request request;

	if (ht_nuttx_find_prompt(nuttx, line, ret))
		return NULL;
	*ret = (struct ht_span){ 0 };
	if (!ht_span_find(line, "memdump"))
		return NULL;
	for (struct ht_span word; (word = ht_span_take_word(&rest)).length > 0; prompt = word) {
		if (!ht_span_equals(word, "memdump") && !ht_span_equals(word, "echo"))
			continue;
		struct ht_span command = ht_span_after(line, (size_t)(word.text - line.text));
		if ((prompt.length > 0 && !strchr(">$#", prompt.text[prompt.length - 1])) ||
		    !ht_nuttx_parse_command(command, &request))
			return NULL;
		*ret = ht_span_trim(command);
		if (prompt.length > 2 && isalpha((unsigned char)prompt.text[0]))
			return ht_builder_keep(nuttx->host.builder, prompt, &nuttx->shell.prompt);
		break;
	}
	return NULL;
}
