#include "cli/generate.h"

#include <string.h>

#include "cli/command.h"
#include "heaptally/base/output.h"

static struct ht_error *run_generate(struct ht_context *context)
{
	static const struct {
		const char *name;
		struct ht_error *(*write)(FILE *out);
	} kinds[] = {
		{ "man", ht_generate_man },
		{ "bash", ht_generate_bash },
		{ "zsh", ht_generate_zsh },
		{ "fish", ht_generate_fish },
	};
	const char *wanted = context->args.operands.items[0];

	for (size_t i = 0; i < HT_COUNT_OF(kinds); i++) {
		if (strcmp(wanted, kinds[i].name) != 0)
			continue;
		ht_scoped(ht_output) output = { 0 };
		HT_TRY(ht_output_open(&output,
				      ht_args_text(&context->args, &ht_option_output, NULL)));
		HT_TRY(kinds[i].write(output.stream));
		return ht_output_commit(&output);
	}
	return ht_error_usage("'%s' is not one of %s", wanted, context->command->operands);
}

const struct ht_command ht_command_generate = {
	.name = "generate",
	.operands = "man|bash|zsh|fish",
	.summary = "print the man page, or completions for a shell",
	.description = "Prints the man page or a shell's completion script. 'make install' puts all "
		       "four in place.",
	.examples = {
		{ "completions without installing", "generate bash -o ~/.heaptally.bash" },
	},
	.min_operands = 1,
	.max_operands = 1,
	.run = run_generate,
};
