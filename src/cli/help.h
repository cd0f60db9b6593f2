/**
 * @file
 * The text of --help and --version, the man page and the shell completions. All are made from the
 * commands' own definitions, so that they cannot drift from them.
 */
#ifndef HT_CLI_HELP_H
#define HT_CLI_HELP_H

#include "cli/command.h"
#include "heaptally/base/buffer.h"

/** Lists the commands whose names start with @p prefix. */
void ht_help_overview(FILE *out, const char *prefix);
struct ht_error *ht_help_command(FILE *out, const struct ht_command *command);
void ht_help_version(FILE *out);

/** Adds the names of the formats that @p command offers, with @p separator between them. */
void ht_help_add_formats(struct ht_buffer *buffer, const struct ht_command *command,
			 const char *separator);

/** Writes the names of the commands of one word, or the words that may follow "perf". */
void ht_generate_names(FILE *out, bool after_perf);

/** Each writes the part of its template in data/templates/ that describes the commands. */
struct ht_error *ht_generate_man(FILE *out);
/** For "bash", "zsh" or "fish". */
struct ht_error *ht_generate_completions(FILE *out, const char *shell_name);

#endif
