#include "cli/help.h"

#include <string.h>

#include "config.h"
#include "heaptally/base/output.h"
#include "heaptally/base/resource.h"
#include "heaptally/base/span.h"

/** Copies a template, with each "@name@" in it replaced. */
static struct ht_error *fill_in(FILE *out, const char *template, const char *kind)
{
	struct ht_span rest = ht_span_of(template);

	for (struct ht_span text; ht_span_split(rest, "@", &text, &rest);) {
		fwrite(text.text, 1, text.length, out);
		if (ht_span_take_prefix(&rest, "body@\n"))
			HT_TRY(strcmp(kind, "man") == 0 ? ht_generate_man(out) :
							  ht_generate_completions(out, kind));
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
	const char *kind = context->args.operands.items[0];
	ht_scoped(ht_output) output = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "data/templates/%s.in", kind);
	const struct ht_resource *template = ht_resource_find(path);
	if (!template)
		return ht_error_usage("'%s' is not one of %s", kind, context->command->operands);
	HT_TRY(ht_output_open(&output, ht_args_text(&context->args, &ht_option_output, NULL)));
	HT_TRY(fill_in(output.stream, template->text, kind));
	return ht_output_commit(&output);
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
