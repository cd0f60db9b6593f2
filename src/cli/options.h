/**
 * @file
 * Options as data, from which parsing, help, the man page and the completions all derive.
 *
 * An option is known by the address of its definition. Values are checked as they are parsed, so
 * reading one cannot fail. Ownership: values point into argv or the environment.
 */
#ifndef HT_CLI_OPTIONS_H
#define HT_CLI_OPTIONS_H

#include <stdbool.h>

#include "heaptally/base/vector.h"

enum ht_option_type {
	HT_OPTION_FLAG,
	HT_OPTION_TEXT,
	/** One of the words in the option's value_name, which '|' separates. */
	HT_OPTION_CHOICE,
	/** Whole, from the option's minimum up. */
	HT_OPTION_INTEGER,
	/** Bytes, with K, M or G if wanted. */
	HT_OPTION_SIZE,
	/** Not negative. */
	HT_OPTION_REAL,
	HT_OPTION_INPUT_FILE,
	/** Refused if it is one of the command's inputs or other outputs. */
	HT_OPTION_OUTPUT_FILE,
	HT_OPTION_DIRECTORY,
};

struct ht_option {
	const char *name;
	/** A second long name, as parsememdump.py has it; or NULL. */
	const char *alias;
	/** 0 if there is no short form. */
	char letter;
	enum ht_option_type type;
	const char *value_name;
	const char *help;
	int64_t minimum;
	/** Whether it may be given again; otherwise that is an error. */
	bool repeats;
	/** The environment variable that stands in when the option is not given, or NULL. */
	const char *variable;
	/** For an output file: the only kind of file that it may replace, or NULL for any. */
	const char *replaces_only;
};

struct ht_argument {
	const struct ht_option *option;
	const char *text;
	int64_t integer;
	double real;
};

struct ht_args {
	HT_VECTOR(struct ht_argument) given;
	HT_VECTOR(const char *) operands;
	/** What follows "--" for a command that runs one, ended by NULL; else NULL. */
	const char *const *child;
};

struct ht_options {
	HT_VECTOR_OF(const struct ht_option *);
};

/** @p argv ends with NULL. With @p takes_child, all after "--" is the child's command line. */
struct ht_error *ht_args_parse(struct ht_args *args, const struct ht_options *known,
			       const char *const argv[], bool takes_child);
void ht_args_deinit(struct ht_args *args);

/** The use of a repeating option after @p previous, or the first for NULL; NULL at the end. */
const struct ht_argument *ht_args_next(const struct ht_args *args, const struct ht_option *option,
				       const struct ht_argument *previous);
bool ht_args_has(const struct ht_args *args, const struct ht_option *option);
const char *ht_args_text(const struct ht_args *args, const struct ht_option *option,
			 const char *otherwise);
/** The value of an integer or a size, or the index of a choice. */
int64_t ht_args_integer(const struct ht_args *args, const struct ht_option *option,
			int64_t otherwise);
double ht_args_real(const struct ht_args *args, const struct ht_option *option, double otherwise);

#endif
