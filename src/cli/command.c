#include "cli/command.h"

#include <string.h>

const struct ht_option ht_option_format = {
	.name = "format",
	.type = HT_OPTION_TEXT,
	.value_name = "FORMAT",
	.help = "the output format; by default the ending of -o chooses it",
};

const struct ht_option ht_option_output = {
	.name = "output",
	.letter = 'o',
	.type = HT_OPTION_OUTPUT_FILE,
	.value_name = "FILE",
	.help = "write the report here, whole or not at all",
};

const struct ht_option ht_option_top = {
	.name = "top",
	.type = HT_OPTION_INTEGER,
	.value_name = "N",
	.help = "rows to show; 0 is all, as JSON and exports have by default",
};

const struct ht_option ht_option_jobs = {
	.name = "jobs",
	.alias = "ncpu",
	.letter = 'j',
	.type = HT_OPTION_INTEGER,
	.value_name = "N",
	.help = "worker threads; by default one for each core",
};

const struct ht_option ht_option_dump = {
	.name = "dump",
	.type = HT_OPTION_INTEGER,
	.value_name = "N",
	.help = "the dump to go by, as 'dumps' numbers them",
	.minimum = 1,
};

const struct ht_option ht_option_help = {
	.name = "help",
	.letter = 'h',
	.type = HT_OPTION_FLAG,
	.help = "show this help",
};

const struct ht_option_group ht_common_options = {
	"Common",
	HT_OPTIONS(&ht_option_format, &ht_option_output, &ht_option_top, &ht_option_jobs,
		   &ht_option_help),
};

static struct ht_error *add_unless_hidden(struct ht_options *all,
					  const struct ht_option *const *options)
{
	for (; options && *options; options++) {
		bool hidden = false;
		ht_vector_for_each(earlier, all)
			hidden |= strcmp((*earlier)->name, (*options)->name) == 0;
		if (!hidden)
			HT_TRY(ht_vector_push(all, *options));
	}
	return NULL;
}

struct ht_error *ht_command_options(const struct ht_command *command, struct ht_options *ret)
{
	HT_TRY(add_unless_hidden(ret, command->options));
	for (size_t i = 0; command->groups && command->groups[i]; i++)
		HT_TRY(add_unless_hidden(ret, command->groups[i]->options));
	return add_unless_hidden(ret, ht_common_options.options);
}
