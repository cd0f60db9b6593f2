#include "heaptally/capture/perf.h"

#include <ctype.h>
#include <string.h>

static const char blanks[] = " \t\r\n";

static bool is_assignment(const char *word)
{
	size_t length = 0;

	while (isalnum((unsigned char)word[length]) || word[length] == '_')
		length++;
	return length && !isdigit((unsigned char)word[0]) && word[length] == '=';
}

/** Copies one word without its quotes, and moves both cursors past it. */
static struct ht_error *take_word(const char **text, char **out)
{
	const char *at = *text;
	char quote = 0;

	for (; *at && (quote || !strchr(blanks, *at)); at++) {
		if (*at == quote)
			quote = 0;
		else if (!quote && strchr("'\"", *at))
			quote = *at;
		else if (!quote && strchr("|&;<>`$", *at))
			return ht_error_usage("'%c' needs a shell; quote it, or use sh -c '...'",
					      *at);
		else if (*at == '\\' && at[1] &&
			 (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
			*(*out)++ = *++at;
		else
			*(*out)++ = *at;
	}
	*(*out)++ = '\0';
	*text = at;
	return quote ? ht_error_usage("a %c is not closed", quote) : NULL;
}

struct ht_error *ht_command_words_split(const char *text, struct ht_arena *arena,
					struct ht_command_words *ret)
{
	size_t room = strlen(text) + 1;
	char *out = ht_arena_alloc(arena, room, 1);
	size_t variable_count = 0;
	size_t word_count = 0;

	ret->variables = ht_arena_new(arena, const char *, room);
	ret->argv = ht_arena_new(arena, const char *, room);
	if (!out || !ret->variables || !ret->argv)
		return &ht_out_of_memory;
	while (*(text += strspn(text, blanks))) {
		if (word_count == 0 && is_assignment(text))
			ret->variables[variable_count++] = out;
		else
			ret->argv[word_count++] = out;
		HT_TRY(take_word(&text, &out));
	}
	return word_count ? NULL : ht_error_usage("it names no program");
}
