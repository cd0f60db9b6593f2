/**
 * @file
 * The man page and the shell completions, made from the commands' own definitions so that they
 * cannot drift from them. Their fixed text is in data/templates/.
 */
#ifndef HT_CLI_GENERATE_H
#define HT_CLI_GENERATE_H

#include <stdbool.h>
#include <stdio.h>

#include "heaptally/base/error.h"

/** Writes the names of the commands of one word, or the words that may follow "perf". */
void ht_generate_names(FILE *out, bool after_perf);

/** Each writes the part of its template that describes the commands. */
struct ht_error *ht_generate_man(FILE *out);
struct ht_error *ht_generate_bash(FILE *out);
struct ht_error *ht_generate_zsh(FILE *out);
struct ht_error *ht_generate_fish(FILE *out);

#endif
