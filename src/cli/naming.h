/**
 * @file
 * The options on finding and reading debug information, which the heap and perf commands share.
 *
 * Ownership: the lists that are filled in go into the given arena.
 */
#ifndef HT_CLI_NAMING_H
#define HT_CLI_NAMING_H

#include "cli/context.h"
#include "heaptally/program/naming/symbolizer.h"

extern const struct ht_option ht_option_prefix;
extern const struct ht_option ht_option_symbolizer;
extern const struct ht_option ht_option_source_root;
extern const struct ht_option ht_option_prefix_map;
extern const struct ht_option ht_option_debug_dir;
extern const struct ht_option ht_option_debuginfod;

/** Every value of a repeating option. */
struct ht_error *ht_args_list(struct ht_arena *arena, const struct ht_args *args,
			      const struct ht_option *option, const char *const **ret,
			      size_t *ret_count);

/** These fill in what the options above say, and leave the rest. */
struct ht_error *ht_naming_debug_search(struct ht_arena *arena, const struct ht_args *args,
					struct ht_debug_search *search);
struct ht_error *ht_naming_symbolizer(struct ht_arena *arena, const struct ht_context *context,
				      struct ht_symbolizer_options *options);

#endif
