/**
 * @file
 * The man page and the shell completions, made from the commands' own definitions so that they
 * cannot drift from them.
 */
#ifndef HT_CLI_GENERATE_H
#define HT_CLI_GENERATE_H

#include <stdio.h>

#include "heaptally/base/error.h"

struct ht_error *ht_generate_man(FILE *out);
struct ht_error *ht_generate_bash(FILE *out);
struct ht_error *ht_generate_zsh(FILE *out);
struct ht_error *ht_generate_fish(FILE *out);

#endif
