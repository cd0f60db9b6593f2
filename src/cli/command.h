/**
 * @file
 * A command: its help, its options, and the function that wires the other layers together.
 *
 * Each is defined in a file of its own, and has a row in commands.c.
 */
#ifndef HT_CLI_COMMAND_H
#define HT_CLI_COMMAND_H

#include "cli/context.h"

#define HT_ANY_NUMBER SIZE_MAX

/** A list that ends with NULL, for a command's options or option groups. */
#define HT_OPTIONS(...) ((const struct ht_option *const[]){ __VA_ARGS__, NULL })
#define HT_OPTION_GROUPS(...) ((const struct ht_option_group *const[]){ __VA_ARGS__, NULL })

/** Options that several commands share. */
struct ht_option_group {
	const char *title;
	const struct ht_option *const *options;
};

struct ht_example {
	const char *purpose;
	/** All that follows "heaptally ". */
	const char *arguments;
};

struct ht_command {
	/** One or two words; "" for the classic mode. */
	const char *name;
	const char *operands;
	/** Up to 60 characters, with no full stop. */
	const char *summary;
	const char *description;
	struct ht_example examples[4];
	/** One of these hides a shared option of the same name. May be NULL. */
	const struct ht_option *const *options;
	/** Besides ht_common_options, which every command has. May be NULL. */
	const struct ht_option_group *const *groups;
	size_t min_operands;
	size_t max_operands;
	/** Whether "-- COMMAND..." may stand in for its operands. */
	bool takes_child;
	/** Of enum ht_format_class; 0 if it has only its own text. */
	unsigned formats;
	/** NULL for text. */
	const char *default_format;
	struct ht_error *(*run)(struct ht_context *context);
};

/** In the order of the help, ended by NULL. */
extern const struct ht_command *const ht_commands[];

/** Every option that @p command takes, each name once. */
struct ht_error *ht_command_options(const struct ht_command *command, struct ht_options *ret);

extern const struct ht_option_group ht_common_options;
extern const struct ht_option ht_option_format;
extern const struct ht_option ht_option_output;
extern const struct ht_option ht_option_top;
extern const struct ht_option ht_option_jobs;
extern const struct ht_option ht_option_help;
/** Not common, but the same in each command that takes it. */
extern const struct ht_option ht_option_dump;

#endif
