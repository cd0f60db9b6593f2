#include <errno.h>
#include <inttypes.h>

#include "cli/decode_crashes.h"
#include "heaptally/base/number.h"
#include "heaptally/base/output.h"
#include "heaptally/base/source.h"
#include "heaptally/console/backtraces.h"
#include "heaptally/report/text.h"
#include "heaptally/rtos/table.h"

enum {
	READ_BYTES = 1 << 16,
	/** Before the end, the ELF is not judged on fewer distinct frames than this. */
	FEWEST_TO_JUDGE = 8,
	/** A live console that is silent for this long has ended its crash report. */
	SILENT_MILLISECONDS = 1000,
};

static const struct ht_column backtrace_columns[] = {
	{ "line", "Line", HT_TYPE_ID },
	{ "frames", "", HT_TYPE_FRAMES },
	{ 0 },
};

static const struct ht_column report_columns[] = {
	{ "backtraces", "Backtraces", HT_TYPE_TABLE, HT_COLUMN_CSV, backtrace_columns },
	{ 0 },
};

struct decoder {
	struct ht_context *context;
	struct ht_firmware *firmware;
	struct ht_backtraces reader;
	/** Where the console is passed on to; without a stream, a report is made at the end. */
	struct ht_pen pen;
	size_t judged_locations;
	struct ht_crash_notes notes;
	/** Whether the last line that was written has no line end yet. */
	bool in_line;
};

static void decoder_deinit(struct decoder *decoder)
{
	ht_backtraces_deinit(&decoder->reader);
	ht_crash_notes_deinit(&decoder->notes);
}

static struct ht_error *note_threads(struct decoder *decoder)
{
	const struct ht_backtraces *reader = &decoder->reader;

	ht_vector_for_each(piece, &reader->pieces) {
		for (size_t i = 0; piece->of_thread && i < piece->location_count; i++)
			HT_TRY(ht_calibration_note_thread(
				&decoder->firmware->program.calibration,
				reader->locations.items[piece->first_location + i],
				piece->frames_before + i == 0));
	}
	return NULL;
}

/** Judging looks at every frame so far, so it waits until they have grown by an eighth. */
static struct ht_error *name_pieces(struct decoder *decoder)
{
	struct ht_stacks *stacks = decoder->firmware->stacks;
	size_t known = stacks->locations.count;

	if (known >= FEWEST_TO_JUDGE && known > decoder->judged_locations + known / 8) {
		decoder->judged_locations = known;
		HT_TRY(ht_firmware_check(decoder->firmware, decoder->context));
	}
	ht_vector_for_each(location, &decoder->reader.locations)
		HT_TRY(ht_stacks_want_location(stacks, *location));
	return ht_stacks_name(stacks);
}

static void pass_on(const struct decoder *decoder, struct ht_span bytes)
{
	const struct ht_backtraces *reader = &decoder->reader;
	const struct ht_location *locations = reader->stacks->locations.items;
	size_t written = 0;

	ht_vector_for_each(piece, &reader->pieces) {
		if (!reader->stacks->namer)
			break;
		fwrite(bytes.text + written, 1, piece->end - written, decoder->pen.out);
		written = piece->end;
		fputs(*piece->line_end ? "" : "\n", decoder->pen.out);
		for (size_t i = 0; i < piece->location_count; i++)
			ht_annotation_write(
				&decoder->pen,
				&locations[reader->locations.items[piece->first_location + i]],
				piece->frames_before + i,
				*piece->line_end ? piece->line_end : "\n");
	}
	fwrite(bytes.text + written, 1, bytes.length - written, decoder->pen.out);
}

/** No bytes end the input. */
static struct ht_error *decode_bytes(struct decoder *decoder, struct ht_span bytes,
				     const char *name)
{
	struct ht_error *error = ht_backtraces_feed(&decoder->reader, bytes);

	if (error)
		return ht_error_wrap(error, "%s", name);
	HT_TRY(note_threads(decoder));
	if (!decoder->pen.out)
		return NULL;
	HT_TRY(name_pieces(decoder));
	pass_on(decoder, bytes);
	if (bytes.length > 0)
		decoder->in_line = bytes.text[bytes.length - 1] != '\n';
	else if (decoder->reader.pieces.count && decoder->reader.stacks->namer)
		decoder->in_line = false;
	return NULL;
}

static void write_notes(struct decoder *decoder)
{
	if (decoder->notes.text.count == 0)
		return;
	fprintf(decoder->pen.out, "%s%s", decoder->in_line ? "\n" : "",
		ht_buffer_text(&decoder->notes.text));
	ht_buffer_clear(&decoder->notes.text);
	decoder->in_line = false;
}

/** Passes on the bytes, with an explanation after each crash. What is not written stays. */
static struct ht_error *decode_with_crashes(struct decoder *decoder, struct ht_span *bytes)
{
	struct ht_span unread = *bytes;
	bool at_end = bytes->length == 0;

	do {
		size_t held = bytes->length - unread.length;
		size_t before = 0;

		HT_TRY(ht_crash_notes_feed(&decoder->notes, &unread, &before));
		if (held + before > 0 || at_end)
			HT_TRY(decode_bytes(decoder, (struct ht_span){ bytes->text, held + before },
					    decoder->notes.name));
		*bytes = ht_span_after(*bytes, held + before);
		write_notes(decoder);
	} while (unread.length > 0);
	return bytes->length > 0 ? decode_bytes(decoder, *bytes, decoder->notes.name) : NULL;
}

static struct ht_error *pass_through(struct decoder *decoder, struct ht_source *source,
				     struct ht_span bytes)
{
	struct ht_error *error = decode_with_crashes(decoder, &bytes);

	// A tool that fails costs the names, not what the console has said.
	if (error) {
		fwrite(bytes.text, 1, bytes.length, decoder->pen.out);
		return error;
	}
	if (fflush(decoder->pen.out) == 0 && ht_crash_reader_in_report(decoder->notes.reader) &&
	    ht_source_is_silent(source, SILENT_MILLISECONDS)) {
		HT_TRY(ht_crash_reader_end_report(decoder->notes.reader));
		write_notes(decoder);
	}
	if (ferror(decoder->pen.out) || fflush(decoder->pen.out) != 0)
		return ht_error_from_errno(errno, "cannot write the decoded console");
	ht_context_print_warnings(decoder->context);
	return NULL;
}

static struct ht_error *read_console(struct decoder *decoder, struct ht_source *source)
{
	char room[READ_BYTES];
	struct ht_span bytes = { room, 0 };

	do {
		HT_TRY(ht_source_read(source, room, sizeof(room), &bytes.length));
		HT_TRY(decoder->pen.out ? pass_through(decoder, source, bytes) :
					  decode_bytes(decoder, bytes, ht_source_name(source)));
	} while (bytes.length > 0);

	if (decoder->reader.damaged_lines)
		HT_TRY(ht_warn(&decoder->context->warnings, "damaged-backtraces",
			       "%s: a cut or garbled frame ends the backtrace on %" PRIu64
			       " line%s, the first being line %" PRIu64,
			       ht_source_name(source), decoder->reader.damaged_lines,
			       ht_plural(decoder->reader.damaged_lines),
			       decoder->reader.first_damaged_line));
	return ht_firmware_check(decoder->firmware, decoder->context);
}

static struct ht_error *decode_to_text(struct decoder *decoder, struct ht_source *source)
{
	struct ht_context *context = decoder->context;
	ht_scoped(ht_output) output = { 0 };

	if (decoder->firmware->program.images.count == 0)
		HT_TRY(ht_warn(
			&context->warnings, "no-elf",
			"without the firmware's ELF nothing is named; give it with -e FILE"));
	HT_TRY(ht_output_open(&output, ht_args_text(&context->args, &ht_option_output, NULL)));
	HT_TRY(ht_crash_notes_init(&decoder->notes, decoder->firmware, context,
				   ht_source_name(source)));
	decoder->pen = (struct ht_pen){ output.stream, ht_style_for(output.stream) };
	ht_context_print_warnings(context);
	HT_TRY(read_console(decoder, source));
	return ht_output_commit(&output);
}

static struct ht_error *decode_to_report(struct decoder *decoder, struct ht_source *source)
{
	struct ht_stacks *stacks = decoder->firmware->stacks;
	size_t top = ht_context_top(decoder->context, SIZE_MAX);
	ht_cleanup_free struct ht_backtrace_list list = { 0 };
	ht_owned(ht_result) *result = NULL;

	decoder->reader.list = &list;
	struct ht_error *error = read_console(decoder, source);
	decoder->reader.list = NULL;
	HT_TRY(error);
	HT_TRY(ht_result_create(report_columns, &result));

	struct ht_result *table = ht_put_child(result);
	for (size_t i = 0; i < list.count && i < top; i++) {
		HT_TRY(ht_stacks_want(stacks, list.items[i].stack));
		ht_put_unsigned(table, list.items[i].line);
		ht_put_frames(table, stacks, list.items[i].stack, 0);
	}
	HT_TRY(ht_stacks_name(stacks));
	return ht_context_emit(decoder->context, (struct ht_report){ .result = result });
}

static struct ht_error *run_decode(struct ht_context *context)
{
	const char *path = context->args.operands.count ? context->args.operands.items[0] : "-";
	ht_owned(ht_firmware) *firmware = NULL;
	ht_owned(ht_source) *source = NULL;

	HT_TRY(ht_context_protect(context, path));
	HT_TRY(ht_output_check_loop(ht_args_text(&context->args, &ht_option_output, NULL), path));
	HT_TRY(ht_firmware_open(context, &ht_option_elf, &firmware));
	HT_TRY(ht_source_open(path, &source));
	// UTF-16 has to be converted; the mark of UTF-8 passes through like any other bytes.
	struct ht_span start;
	HT_TRY(ht_source_peek(source, 1, &start));
	if (!ht_span_starts_with(start, "\xef"))
		HT_TRY(ht_source_decode_text(source));

	// Ctrl-C is how a live console ends, and a file or a report is only complete then.
	bool is_text = context->format->write == ht_write_text;
	if (!is_text || ht_args_has(&context->args, &ht_option_output))
		HT_TRY(ht_source_end_on_interrupt(source));

	ht_scoped(decoder) decoder = { context, firmware,
				       .reader = { ht_rtos_table, firmware->stacks } };
	return is_text ? decode_to_text(&decoder, source) : decode_to_report(&decoder, source);
}

const struct ht_command ht_command_decode = {
	.name = "decode",
	.operands = "[LOG]",
	.summary = "pass a console through, with names under every backtrace",
	.description = "Copies a console to the output as it arrives, and adds functions, files and "
		       "lines under each backtrace: memdump rows, NuttX's dumpstack and crash "
		       "output, and ESP-IDF's. Under a crash it adds what 'crashes' would say. It reads "
		       "standard input if there is no LOG. Formats other than text list the backtraces alone.",
	.examples = {
		{ "a saved crash", "decode crash.log -e nuttx" },
		{ "a console as it arrives", "decode -e nuttx < console.fifo" },
		{ "the backtraces, for a script", "decode crash.log -e nuttx --format json" },
	},
	.groups = HT_OPTION_GROUPS(&ht_firmware_options),
	.max_operands = 1,
	.formats = HT_FORMATS_RESULT,
	.run = run_decode,
};
