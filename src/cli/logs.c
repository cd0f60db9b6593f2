#include "cli/logs.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "cli/copies.h"
#include "heaptally/base/source.h"
#include "heaptally/rtos/table.h"

enum { SAMPLE_BYTES = 4096 };

/** Files that get mistaken for a log, by how they start. */
static const struct {
	const char *magic;
	const char *what;
} mistakes[] = {
	{ "\177ELF", "an ELF file, not a console log or a core; name the firmware with --elf" },
	{ "PERFILE2", "a perf recording, not a console log; try `heaptally perf top`" },
	{ "PK\3\4", "a zip archive, not a console log; unpack it first" },
	{ "\3757zXZ", "packed with xz; unpack it first, or use gzip or zstd" },
	{ "BZh91AY", "packed with bzip2; unpack it first, or use gzip or zstd" },
};

struct reading {
	struct ht_context *context;
	struct ht_console *console;
	struct ht_source *source;
	struct ht_memory_input *memory;
	struct ht_copies copies;
	/** What the last log seemed to be, for when no dump is found. */
	const char *name;
	bool empty;
	bool binary;
};

/** Serial lines carry noise, so this only words the error for a log with no dump. */
static bool looks_binary(struct ht_span start)
{
	size_t odd = 0;

	for (size_t i = 0; i < start.length; i++) {
		unsigned char c = (unsigned char)start.text[i];
		odd += c < ' ' && c != '\n' && c != '\r' && c != '\t' && c != '\033';
	}
	return odd * 16 > start.length;
}

struct ht_error *ht_log_refuse_other_kinds(struct ht_source *source)
{
	struct ht_span start;

	HT_TRY(ht_source_peek(source, SAMPLE_BYTES, &start));
	for (size_t i = 0; i < HT_COUNT_OF(mistakes); i++) {
		if (ht_span_starts_with(start, mistakes[i].magic))
			return ht_error_input("%s is %s", ht_source_name(source), mistakes[i].what);
	}
	return NULL;
}

static struct ht_error *check_start(struct reading *reading, struct ht_source *source)
{
	struct ht_span start;

	HT_TRY(ht_log_refuse_other_kinds(source));
	HT_TRY(ht_source_peek(source, SAMPLE_BYTES, &start));
	start.length = HT_MIN(start.length, SAMPLE_BYTES);
	reading->empty = start.length == 0;
	reading->binary = looks_binary(start);
	return NULL;
}

static struct ht_error *feed(void *context, struct ht_span bytes)
{
	struct reading *reading = context;

	HT_TRY(ht_console_feed(reading->console, bytes));
	ht_context_progress(reading->context, "reading", reading->name,
			    ht_source_progress(reading->source));
	return NULL;
}

static void exit_on_lost_page(int signal)
{
	static const char message[] =
		"heaptally: error: an input shrank, or its disk failed, while "
		"it was being read\n";

	(void)signal;
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(HT_EXIT_INPUT);
}

static struct ht_error *read_input(struct reading *reading, const char *path)
{
	ht_owned(ht_source) *source = NULL;
	struct ht_span start;
	bool is_copy = false;

	HT_TRY(ht_copies_check(&reading->copies, path, &reading->context->warnings, &is_copy));
	if (is_copy)
		return NULL;
	if (ht_is_stub(path) || ht_is_raw_ram(path)) {
		HT_TRY(ht_console_finish(reading->console));
		return ht_memory_input_add_operand(reading->memory, path);
	}
	HT_TRY(ht_source_open(path, &source));
	HT_TRY(ht_source_peek(source, SAMPLE_BYTES, &start));
	if (ht_is_core(start)) {
		HT_TRY(ht_console_finish(reading->console));
		return ht_memory_input_add_file(reading->memory, source);
	}
	HT_TRY(ht_source_decode_text(source));
	reading->source = source;
	reading->name = ht_source_name(source);
	HT_TRY(check_start(reading, source));
	HT_TRY(ht_console_begin(reading->console, reading->name));
	return ht_source_scan(source, feed, reading);
}

/** Large logs and cores are mapped, and raise SIGBUS if they shrink. */
static struct ht_error *read_inputs(struct reading *reading, const char *const *paths, size_t count)
{
	sighandler_t old_handler = signal(SIGBUS, exit_on_lost_page);
	struct ht_error *error = NULL;

	for (size_t i = 0; i < count && !error; i++)
		error = read_input(reading, paths[i]);
	signal(SIGBUS, old_handler);
	ht_copies_deinit(&reading->copies);
	return error;
}

static struct ht_error *explain_no_dump(const struct reading *reading, size_t log_count,
					const char *advice)
{
	if (log_count > 1)
		return ht_error_input("no heap dump in %s or the logs before it; %s", reading->name,
				      advice);
	if (reading->empty)
		return ht_error_input("%s is empty", reading->name);
	if (reading->binary)
		return ht_error_input(
			"%s is a binary file, not a console log (or the baud rate "
			"was wrong); if it is raw RAM, give its address too, as in %s@0x20000000",
			reading->name, reading->name);
	return ht_error_input("no heap dump in %s; %s", reading->name, advice);
}

static struct ht_error *refuse_without_dump(const struct reading *reading, size_t log_count,
					    const struct ht_run *run,
					    const struct ht_console_options *options)
{
	const struct ht_rtos *rtos = ht_run_rtos(run);
	ht_scoped(ht_buffer) advice = { 0 };

	if (run->crashes.count) {
		ht_buffer_add_text(&advice, "`heaptally crashes` explains its crash");
	} else if (ht_run_has_only_totals(run)) {
		ht_buffer_printf(&advice,
				 "`heaptally leaks` and `frag` read its totals, and for more, %s",
				 rtos->advice.dump ?: HT_ADVICE_FOR_ANY_RTOS);
	} else {
		ht_buffer_add_text(&advice, rtos->advice.dump ?: HT_ADVICE_FOR_ANY_RTOS);
		ht_buffer_add_text(
			&advice, options->totals_suffice ?
					 "; --figure reads free bytes that the application prints" :
					 "");
	}
	HT_TRY(ht_buffer_check(&advice));
	return explain_no_dump(reading, log_count, ht_buffer_text(&advice));
}

static struct ht_error *check_figure(struct ht_context *context, const struct ht_run *run)
{
	const char *regex = ht_args_text(&context->args, &ht_option_figure, NULL);
	const struct ht_place *unreadable = NULL;

	if (run->dumps.count)
		return ht_warn(&context->warnings, "figure-unused",
			       "the log has dumps, so they are judged and not --figure");
	ht_vector_for_each(reading, &run->readings) {
		if (reading->label && !reading->damaged)
			return NULL;
		if (reading->label && !unreadable)
			unreadable = &reading->stat.place;
	}
	if (!unreadable)
		return ht_error_input("no line of the log matches --figure '%s'", regex);
	return ht_error_input("%s:%" PRIu64 ": --figure '%s' matches, but gives no free bytes; put "
			      "( ) around their number",
			      unreadable->file, unreadable->line, regex);
}

struct ht_error *ht_logs_read(struct ht_context *context, const char *const *paths, size_t count,
			      struct ht_firmware *firmware,
			      const struct ht_console_options *options, struct ht_run **ret)
{
	ht_scoped(ht_marker) figure = { 0 };
	ht_owned(ht_run) *run = NULL;
	ht_owned(ht_console) *console = NULL;
	struct ht_console_options with_jobs = *options;

	with_jobs.jobs = context->jobs;
	HT_TRY(ht_figure_prepare(&context->args, &figure, &with_jobs));
	HT_TRY(ht_run_create(firmware->stacks, ht_rtos_table, &run));
	ht_scoped(ht_memory_input) memory = { context, firmware, run, options };
	with_jobs.on_core = ht_memory_input_add_printed;
	with_jobs.core_context = &memory;
	HT_TRY(ht_console_create(run, &context->warnings, &with_jobs, &console));
	struct reading reading = { .context = context, .console = console, .memory = &memory };
	HT_TRY(read_inputs(&reading, paths, count));
	HT_TRY(ht_console_finish(console));
	HT_TRY(ht_memory_input_finish(&memory));
	if (with_jobs.figure)
		HT_TRY(check_figure(context, run));
	if (run->dumps.count == 0 && !(options->totals_suffice && ht_run_has_only_totals(run)) &&
	    !(options->crash_suffices && run->crashes.count) &&
	    !(options->failure_suffices && ht_run_count_events(run, HT_EVENT_ALLOCATION_FAILED)))
		return refuse_without_dump(&reading, count, run, options);
	*ret = ht_take(run);
	return NULL;
}

struct ht_error *ht_input_read(struct ht_context *context, const struct ht_console_options *options,
			       struct ht_input *ret)
{
	HT_TRY(ht_firmware_open(context, &ht_option_elf, &ret->firmware));
	return ht_logs_read(context, context->args.operands.items, context->args.operands.count,
			    ret->firmware, options, &ret->run);
}

void ht_input_deinit(struct ht_input *input)
{
	ht_run_destroy(input->run);
	ht_firmware_destroy(input->firmware);
}
