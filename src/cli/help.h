/**
 * @file
 * The text of --help and --version.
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

#endif
