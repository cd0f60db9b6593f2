/**
 * @file
 * What compilers and linkers add to a function's name.
 */
#ifndef HT_BASE_SYMBOL_NAME_H
#define HT_BASE_SYMBOL_NAME_H

#include <stddef.h>

/**
 * The length of @p name without its symbol version (`@GLIBC_2.2.5`, but not `@plt`) and clone
 * suffixes (`.isra.0`, `.part.1`, `.cold`, ` [clone .constprop.0]`).
 */
size_t ht_symbol_stem(const char *name);

#endif
