#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli/firmware.h"
#include "cli/naming.h"
#include "heaptally/base/output.h"
#include "heaptally/console/addresses.h"
#include "heaptally/report/text.h"
#include "heaptally/view/reports.h"

enum { WRITE_BYTES = 64 * 1024, FETCH_AHEAD = 8 };

#define STRAY_FORMAT "%s:%" PRIu64 ": '%s' is not a hexadecimal address"
#define STRAY_ARGS(reader) (reader)->name, (reader)->lines + 1, (reader)->stray

static const struct ht_option option_return = {
	.name = "return",
	.help = "they are return addresses: name the call before each",
};

static const struct ht_option option_addresses = {
	.name = "addresses",
	.letter = 'a',
	.help = "print the address before its frames",
};

static const struct ht_option option_functions = {
	.name = "functions",
	.letter = 'f',
	.help = "print function names",
};

static const struct ht_option option_inlines = {
	.name = "inlines",
	.letter = 'i',
	.help = "print the functions that the code was inlined into",
};

static const struct ht_option option_demangle = {
	.name = "demangle",
	.letter = 'C',
	.help = "demangle C++ and Rust names",
};

static const struct ht_option option_basenames = {
	.name = "basenames",
	.letter = 's',
	.help = "print files without their folders",
};

static const struct ht_option option_pretty_print = {
	.name = "pretty-print",
	.help = "print one line for each frame",
};

struct session {
	struct ht_context *context;
	struct ht_firmware *firmware;
	enum ht_address_kind kind;
	struct ht_address_reader input;
	/** Read, and not yet answered. */
	struct ht_addresses addresses;

	struct ht_addr2line_layout layout;
	struct ht_output output;
	struct ht_buffer text;
};

static void session_deinit(struct session *session)
{
	ht_firmware_destroy(session->firmware);
	ht_address_reader_deinit(&session->input);
	ht_vector_deinit(&session->addresses);
	ht_output_deinit(&session->output);
	ht_buffer_deinit(&session->text);
}

/** Any of -a, -f, -i and -C chooses as it does for addr2line; none of them is all of them. */
static bool is_chosen(const struct ht_args *args, const struct ht_option *option)
{
	return ht_args_has(args, option) ||
	       !(ht_args_has(args, &option_addresses) || ht_args_has(args, &option_functions) ||
		 ht_args_has(args, &option_inlines) || ht_args_has(args, &option_demangle));
}

/** addr2line's -p takes no value. Ours would swallow the flags or the address that follow it. */
static struct ht_error *check_prefix_is_meant(const struct ht_args *args)
{
	const char *prefix = ht_args_text(args, &ht_option_prefix, "");
	bool is_flags = *prefix == '-' || (*prefix && !prefix[strspn(prefix, "afiCse")]);
	uint64_t address = 0;

	if (!is_flags && !ht_parse_address(ht_span_of(prefix), &address))
		return NULL;
	return ht_error_usage("-p takes a toolchain prefix here, and '%s' is none; for addr2line's "
			      "-p, write --pretty-print",
			      prefix);
}

static struct ht_error *take_operands(struct session *session)
{
	ht_vector_for_each(operand, &session->context->args.operands) {
		uint64_t address = 0;
		if (ht_span_equals(ht_span_of(*operand), "-"))
			session->input.ended = false;
		else if (ht_parse_address(ht_span_of(*operand), &address))
			HT_TRY(ht_vector_push(&session->addresses, address));
		else
			return ht_error_usage("'%s' is not a hexadecimal address", *operand);
	}
	return NULL;
}

static struct ht_error *write_text(struct session *session)
{
	HT_TRY(ht_buffer_check(&session->text));
	fwrite(ht_buffer_text(&session->text), 1, session->text.count, session->output.stream);
	ht_buffer_clear(&session->text);
	if (fflush(session->output.stream) != 0 || ferror(session->output.stream))
		return ht_error_from_errno(errno, "cannot write %s", session->output.name);
	return NULL;
}

static struct ht_error *answer_batch(struct session *session)
{
	const struct ht_addresses *addresses = &session->addresses;
	ht_cleanup_free struct ht_frames *frames = ht_new_array(struct ht_frames, addresses->count);

	if (!frames)
		return &ht_out_of_memory;
	HT_TRY(ht_program_name(&session->firmware->program, session->kind, addresses->items,
			       addresses->count, frames));
	ht_context_print_warnings(session->context);
	for (size_t i = 0; i < addresses->count; i++) {
		// The frames lie in the order of their addresses, so each would be a cache miss.
		__builtin_prefetch(frames[HT_MIN(i + FETCH_AHEAD, addresses->count - 1)].items);
		ht_addr2line_add(&session->text, &session->layout, addresses->items[i],
				 frames[i].items, frames[i].count);
		if (session->text.count >= WRITE_BYTES)
			HT_TRY(write_text(session));
	}
	// Programs send such a word to find the end of an answer, and expect addr2line's reply.
	if (session->input.stray[0])
		ht_addr2line_add(&session->text, &session->layout, 0, ht_unknown_frames.items, 1);
	session->addresses.count = 0;
	return write_text(session);
}

static struct ht_error *answer_in_text(struct session *session)
{
	struct ht_context *context = session->context;
	const struct ht_args *args = &context->args;
	bool saw_address = false;

	session->layout = (struct ht_addr2line_layout){
		.addresses = is_chosen(args, &option_addresses),
		.functions = is_chosen(args, &option_functions),
		.inlines = is_chosen(args, &option_inlines),
		.base_names = ht_args_has(args, &option_basenames),
		.pretty = ht_args_has(args, &option_pretty_print),
		.address_digits = session->firmware->program.images.items[0].elf->address_bits / 4,
	};
	HT_TRY(ht_output_open(&session->output, ht_args_text(args, &ht_option_output, NULL)));
	do {
		if (!session->input.ended && session->addresses.count == 0)
			HT_TRY(ht_address_reader_next(&session->input, &session->addresses));
		if (session->input.stray[0] && !ht_warnings_find(&context->warnings, "bad-address"))
			HT_TRY(ht_warn(&context->warnings, "bad-address",
				       STRAY_FORMAT "; every such word is answered with ??",
				       STRAY_ARGS(&session->input)));
		saw_address |= session->addresses.count > 0;
		HT_TRY(answer_batch(session));
	} while (!session->input.ended);

	if (!saw_address && ht_warnings_find(&context->warnings, "bad-address"))
		return ht_error_input("%s holds no address", session->input.name);
	return ht_output_commit(&session->output);
}

static struct ht_error *answer_in_report(struct session *session)
{
	ht_owned(ht_result) *result = NULL;

	while (!session->input.ended) {
		HT_TRY(ht_address_reader_next(&session->input, &session->addresses));
		if (session->input.stray[0])
			return ht_error_input(STRAY_FORMAT, STRAY_ARGS(&session->input));
	}
	HT_TRY(ht_addresses_report(
		session->firmware->stacks, session->kind, session->addresses.items,
		HT_MIN(session->addresses.count, ht_context_top(session->context, SIZE_MAX)),
		session->context->format->write == ht_write_csv, &result));
	return ht_context_emit(session->context, (struct ht_report){ .result = result });
}

static struct ht_error *run_symbolize(struct ht_context *context)
{
	const struct ht_args *args = &context->args;
	bool is_text = context->format->write == ht_write_text;
	bool demangles = !is_text || is_chosen(args, &option_demangle);
	ht_scoped(session) session = {
		.context = context,
		.kind = ht_args_has(args, &option_return) ? HT_ADDRESS_RETURN : HT_ADDRESS_EXACT,
		.input = { STDIN_FILENO, "standard input", .ended = args->operands.count > 0 },
	};

	HT_TRY(check_prefix_is_meant(args));
	if (!ht_args_has(args, &ht_option_elf))
		return ht_error_usage("name the ELF that the addresses are in, with -e FILE");
	HT_TRY(take_operands(&session));
	if (!session.input.ended) {
		HT_TRY(ht_context_protect(context, "-"));
		HT_TRY(ht_output_check_loop(ht_args_text(args, &ht_option_output, NULL), "-"));
	}
	HT_TRY(ht_firmware_open_styled(context, &ht_option_elf,
				       demangles ? HT_NAMES_FULL : HT_NAMES_MANGLED,
				       &session.firmware));
	return is_text ? answer_in_text(&session) : answer_in_report(&session);
}

const struct ht_command ht_command_symbolize = {
	.name = "symbolize",
	.operands = "[ADDRESS...]",
	.summary = "name addresses, like addr2line",
	.description = "Prints the function, file, line and inline chain of each ADDRESS, as "
		       "'addr2line -afiC' does; giving some of those four flags prints only what they "
		       "ask for. Addresses are hexadecimal, with or without 0x. If there are none, they "
		       "are read from standard input and answered as they arrive.",
	.examples = {
		{ "the instruction that faulted", "symbolize -e nuttx 0x8001a2c" },
		{ "the calls of a backtrace", "symbolize -e nuttx --return 8001a2d 8000f11" },
		{ "a list of addresses, for a script", "symbolize -e nuttx --format json <addresses.txt" },
	},
	.options = HT_OPTIONS(&option_return, &option_addresses, &option_functions, &option_inlines,
			      &option_demangle, &option_basenames, &option_pretty_print),
	.groups = HT_OPTION_GROUPS(&ht_firmware_options),
	.max_operands = HT_ANY_NUMBER,
	.formats = HT_FORMATS_RESULT,
	.run = run_symbolize,
};
