#include "cli/options.h"

#include <inttypes.h>
#include <string.h>

#include "heaptally/base/number.h"
#include "heaptally/base/span.h"
#include "heaptally/base/text.h"

static bool parse_signed(const char *text, int64_t *ret)
{
	bool negative = text[0] == '-';
	uint64_t magnitude = 0;

	if (!ht_parse_integer(text + negative, &magnitude) || magnitude > INT64_MAX)
		return false;
	*ret = negative ? -(int64_t)magnitude : (int64_t)magnitude;
	return true;
}

static bool parse_choice(const char *text, const char *choices, int64_t *ret)
{
	for (*ret = 0; *choices; (*ret)++) {
		size_t length = strcspn(choices, "|");
		if (ht_span_equals((struct ht_span){ choices, length }, text))
			return true;
		choices += length + (choices[length] == '|');
	}
	return false;
}

static struct ht_error *convert(struct ht_argument *argument)
{
	const struct ht_option *option = argument->option;
	const char *text = argument->text;
	uint64_t size = 0;

	switch (option->type) {
	case HT_OPTION_CHOICE:
		if (!parse_choice(text, option->value_name, &argument->integer))
			return ht_error_usage("'%s' is not one of %s", text, option->value_name);
		return NULL;
	case HT_OPTION_INTEGER:
		if (!parse_signed(text, &argument->integer))
			return ht_error_usage("'%s' is not a whole number", text);
		break;
	case HT_OPTION_SIZE:
		if (!ht_parse_size(text, &size))
			return ht_error_usage("'%s' is not a size such as 4096 or 96K", text);
		argument->integer = (int64_t)size;
		break;
	case HT_OPTION_REAL:
		if (!ht_parse_real(text, &argument->real))
			return ht_error_usage("'%s' is not a number such as 2 or 0.5", text);
		return NULL;
	case HT_OPTION_INPUT_FILE:
	case HT_OPTION_OUTPUT_FILE:
	case HT_OPTION_DIRECTORY:
		return *text ? NULL : ht_error_usage("the path is empty");
	case HT_OPTION_FLAG:
	case HT_OPTION_TEXT:
		return NULL;
	}
	if (argument->integer < option->minimum)
		return ht_error_usage("%s is too small: the least is %" PRId64, text,
				      option->minimum);
	return NULL;
}

static struct ht_error *add(struct ht_args *args, const struct ht_option *option, const char *text)
{
	struct ht_argument argument = { .option = option, .text = text };

	if (!option->repeats && option->type != HT_OPTION_FLAG && ht_args_has(args, option))
		return ht_error_usage("given twice");
	HT_TRY(convert(&argument));
	return ht_vector_push(&args->given, argument);
}

static struct ht_error *find_long(const struct ht_options *known, struct ht_span name,
				  const struct ht_option **ret)
{
	char typed[64];
	const char *similar = NULL;

	snprintf(typed, sizeof(typed), "%.*s", HT_SPAN_ARGS(name));
	ht_vector_for_each(option, known) {
		const char *candidate = (*option)->name;
		if (ht_span_equals(name, candidate) ||
		    ((*option)->alias && ht_span_equals(name, (*option)->alias))) {
			*ret = *option;
			return NULL;
		}
		if (!similar && (ht_span_starts_with(ht_span_of(candidate), typed) ||
				 ht_text_resembles(typed, candidate)))
			similar = candidate;
	}
	if (similar)
		return ht_error_usage("unknown option --%s; did you mean --%s?", typed, similar);
	return ht_error_usage("unknown option --%s; --help lists them", typed);
}

static struct ht_error *find_short(const struct ht_options *known, const char *word, char letter,
				   const struct ht_option **ret)
{
	ht_vector_for_each(option, known) {
		if ((*option)->letter == letter) {
			*ret = *option;
			return NULL;
		}
	}
	if (letter != word[1])
		return ht_error_usage("unknown option -%c in %s; --help lists them", letter, word);
	return ht_error_usage("unknown option %s; --help lists them", word);
}

/** Takes the flags that a word such as -afie starts with, and gives its last option and value. */
static struct ht_error *take_bundle(struct ht_args *args, const struct ht_options *known,
				    const char *word, const struct ht_option **ret,
				    const char **ret_value)
{
	for (const char *letter = word + 1;; letter++) {
		HT_TRY(find_short(known, word, *letter, ret));
		if ((*ret)->type != HT_OPTION_FLAG || letter[1] == '\0' || letter[1] == '=') {
			*ret_value = letter[1] ? letter + 1 + (letter[1] == '=') : NULL;
			return NULL;
		}
		HT_TRY(add(args, *ret, ""));
	}
}

/** Takes the option at **@p cursor, and moves the cursor on to its value if that is apart. */
static struct ht_error *take_option(struct ht_args *args, const struct ht_options *known,
				    const char *const **cursor)
{
	const char *word = **cursor;
	const struct ht_option *option = NULL;
	const char *value = NULL;

	if (word[1] == '-') {
		size_t length = strcspn(word, "=");
		HT_TRY(find_long(known, (struct ht_span){ word + 2, length - 2 }, &option));
		value = word[length] ? word + length + 1 : NULL;
	} else {
		HT_TRY(take_bundle(args, known, word, &option, &value));
	}

	if (option->type == HT_OPTION_FLAG && value)
		return ht_error_usage("--%s takes no value", option->name);
	if (option->type != HT_OPTION_FLAG && !value && !(value = *++*cursor))
		return ht_error_usage("%s needs a value: %s", word, option->value_name);
	struct ht_error *error = add(args, option, value ? value : "");
	return error ? ht_error_wrap(error, "--%s", option->name) : NULL;
}

static struct ht_error *take_environment(struct ht_args *args, const struct ht_option *option)
{
	const char *value = option->variable ? getenv(option->variable) : NULL;

	if (!value || !*value || ht_args_has(args, option))
		return NULL;
	struct ht_error *error = add(args, option, value);
	return error ? ht_error_wrap(error, "%s in the environment", option->variable) : NULL;
}

struct ht_error *ht_args_parse(struct ht_args *args, const struct ht_options *known,
			       const char *const argv[], bool takes_child)
{
	bool options_ended = false;

	for (; *argv && !args->child; argv++) {
		const char *word = *argv;
		if (options_ended || word[0] != '-' || word[1] == '\0')
			HT_TRY(ht_vector_push(&args->operands, word));
		else if (strcmp(word, "--") != 0)
			HT_TRY(take_option(args, known, &argv));
		else if (!takes_child)
			options_ended = true;
		else if (argv[1])
			args->child = argv + 1;
		else
			return ht_error_usage("a command must follow --");
	}
	ht_vector_for_each(option, known)
		HT_TRY(take_environment(args, *option));
	return NULL;
}

void ht_args_deinit(struct ht_args *args)
{
	ht_vector_deinit(&args->given);
	ht_vector_deinit(&args->operands);
}

const struct ht_argument *ht_args_next(const struct ht_args *args, const struct ht_option *option,
				       const struct ht_argument *previous)
{
	size_t start = previous ? (size_t)(previous - args->given.items) + 1 : 0;

	for (size_t i = start; i < args->given.count; i++) {
		if (args->given.items[i].option == option)
			return &args->given.items[i];
	}
	return NULL;
}

bool ht_args_has(const struct ht_args *args, const struct ht_option *option)
{
	return ht_args_next(args, option, NULL) != NULL;
}

const char *ht_args_text(const struct ht_args *args, const struct ht_option *option,
			 const char *otherwise)
{
	const struct ht_argument *argument = ht_args_next(args, option, NULL);
	return argument ? argument->text : otherwise;
}

int64_t ht_args_integer(const struct ht_args *args, const struct ht_option *option,
			int64_t otherwise)
{
	const struct ht_argument *argument = ht_args_next(args, option, NULL);
	return argument ? argument->integer : otherwise;
}

double ht_args_real(const struct ht_args *args, const struct ht_option *option, double otherwise)
{
	const struct ht_argument *argument = ht_args_next(args, option, NULL);
	return argument ? argument->real : otherwise;
}
