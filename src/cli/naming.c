#include "cli/naming.h"

const struct ht_option ht_option_prefix = {
	.name = "prefix",
	.letter = 'p',
	.type = HT_OPTION_TEXT,
	.value_name = "PREFIX",
	.help = "the toolchain to fall back on, such as arm-none-eabi-; never required",
};

const struct ht_option ht_option_symbolizer = {
	.name = "symbolizer",
	.type = HT_OPTION_CHOICE,
	.value_name = "dw|bfd|addr2line",
	.help = "what reads the debug information; addr2line runs PREFIXaddr2line",
};

const struct ht_option ht_option_source_root = {
	.name = "source-root",
	.type = HT_OPTION_DIRECTORY,
	.value_name = "DIR",
	.help = "show source files at their place below this folder",
};

const struct ht_option ht_option_prefix_map = {
	.name = "prefix-map",
	.type = HT_OPTION_TEXT,
	.value_name = "OLD=NEW",
	.help = "rewrite source paths that start with OLD; may repeat",
	.repeats = true,
};

const struct ht_option ht_option_debug_dir = {
	.name = "debug-dir",
	.type = HT_OPTION_DIRECTORY,
	.value_name = "DIR",
	.help = "one more folder to look in for separate debug files; may repeat",
	.repeats = true,
};

const struct ht_option ht_option_debuginfod = {
	.name = "debuginfod",
	.type = HT_OPTION_FLAG,
	.help = "ask the servers in DEBUGINFOD_URLS for missing debug files",
};

struct ht_error *ht_args_list(struct ht_arena *arena, const struct ht_args *args,
			      const struct ht_option *option, const char *const **ret,
			      size_t *ret_count)
{
	const char **values = ht_arena_new(arena, const char *, args->given.count + 1);

	*ret = values;
	*ret_count = 0;
	if (!values)
		return &ht_out_of_memory;
	for (const struct ht_argument *use = NULL; (use = ht_args_next(args, option, use));)
		values[(*ret_count)++] = use->text;
	return NULL;
}

struct ht_error *ht_naming_debug_search(struct ht_arena *arena, const struct ht_args *args,
					struct ht_debug_search *search)
{
	search->debuginfod = ht_args_has(args, &ht_option_debuginfod);
	return ht_args_list(arena, args, &ht_option_debug_dir, &search->directories,
			    &search->directory_count);
}

struct ht_error *ht_naming_symbolizer(struct ht_arena *arena, const struct ht_context *context,
				      struct ht_symbolizer_options *options)
{
	const struct ht_args *args = &context->args;

	options->backend = (enum ht_backend)ht_args_integer(args, &ht_option_symbolizer, 0);
	options->tool_prefix = ht_args_text(args, &ht_option_prefix, NULL);
	options->paths.root = ht_args_text(args, &ht_option_source_root, NULL);
	return ht_args_list(arena, args, &ht_option_prefix_map, &options->paths.prefix_maps,
			    &options->paths.prefix_map_count);
}
