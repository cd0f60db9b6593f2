#include "cli/generate.h"

#include <string.h>

#include "cli/command.h"
#include "config.h"
#include "heaptally/base/output.h"
#include "heaptally/base/resource.h"
#include "heaptally/base/span.h"

/** Copies a template, with each "@name@" in it replaced. */
static struct ht_error *fill_in(FILE *out, const char *template, struct ht_error *(*body)(FILE *))
{
	struct ht_span rest = ht_span_of(ht_resource_find(template)->text);

	for (struct ht_span text; ht_span_split(rest, "@", &text, &rest);) {
		fwrite(text.text, 1, text.length, out);
		if (ht_span_take_prefix(&rest, "body@\n"))
			HT_TRY(body(out));
		else if (ht_span_take_prefix(&rest, "version@"))
			fputs(HT_VERSION, out);
		else if (ht_span_take_prefix(&rest, "commands@"))
			ht_generate_names(out, false);
		else if (ht_span_take_prefix(&rest, "perf_commands@"))
			ht_generate_names(out, true);
		else
			fputc('@', out);
	}
	fputs(rest.text, out);
	return NULL;
}

static struct ht_error *run_generate(struct ht_context *context)
{
	static const struct {
		const char *name;
		const char *template;
		struct ht_error *(*body)(FILE *out);
	} kinds[] = {
		{ "man", "data/templates/man.in", ht_generate_man },
		{ "bash", "data/templates/bash.in", ht_generate_bash },
		{ "zsh", "data/templates/zsh.in", ht_generate_zsh },
		{ "fish", "data/templates/fish.in", ht_generate_fish },
	};
	const char *wanted = context->args.operands.items[0];

	for (size_t i = 0; i < HT_COUNT_OF(kinds); i++) {
		if (strcmp(wanted, kinds[i].name) != 0)
			continue;
		ht_scoped(ht_output) output = { 0 };
		HT_TRY(ht_output_open(&output,
				      ht_args_text(&context->args, &ht_option_output, NULL)));
		HT_TRY(fill_in(output.stream, kinds[i].template, kinds[i].body));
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
