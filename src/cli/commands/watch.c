#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/leak_report.h"
#include "cli/logs.h"
#include "cli/watch_view.h"
#include "heaptally/base/output.h"
#include "heaptally/base/patterns.h"
#include "heaptally/rtos/table.h"

enum { USUAL_BAUD = 115200, USUAL_INTERVAL_SECONDS = 10 };

/* A board on a port is mostly running already. An emulator may boot when it is connected to. */
static const double boot_seconds[] = {
	[HT_LINK_SERIAL] = 0.5, [HT_LINK_TCP] = 1.5, [HT_LINK_CHILD] = 3
};

static const struct ht_option option_baud = {
	.name = "baud",
	.letter = 'b',
	.type = HT_OPTION_INTEGER,
	.value_name = "RATE",
	.help = "of a serial device, standard or not; by default 115200",
	.minimum = 1,
};

static const struct ht_option option_dtr = {
	.name = "dtr",
	.type = HT_OPTION_CHOICE,
	.value_name = "on|off",
	.help = "a serial device's DTR line; by default on",
};

static const struct ht_option option_rts = {
	.name = "rts",
	.type = HT_OPTION_CHOICE,
	.value_name = "on|off",
	.help = "its RTS line; by default on",
};

static const struct ht_option option_login = {
	.name = "login",
	.type = HT_OPTION_TEXT,
	.value_name = "NAME",
	.help = "the user, for a console that asks for one",
};

static const struct ht_option option_password = {
	.name = "password",
	.type = HT_OPTION_TEXT,
	.value_name = "TEXT",
	.help = "that user's password",
	.variable = "HEAPTALLY_PASSWORD",
};

static const struct ht_option option_every = {
	.name = "every",
	.type = HT_OPTION_REAL,
	.value_name = "SECONDS",
	.help = "from the start of one dump to that of the next; by default 10",
};

static const struct ht_option option_count = {
	.name = "count",
	.type = HT_OPTION_INTEGER,
	.value_name = "N",
	.help = "end after this many dumps",
	.minimum = 1,
};

static const struct ht_option option_timeout = {
	.name = "timeout",
	.type = HT_OPTION_REAL,
	.value_name = "SECONDS",
	.help = "fail after this long without a dump; by default it waits for ever",
};

static const struct ht_option option_send = {
	.name = "send",
	.type = HT_OPTION_TEXT,
	.value_name = "TEXT",
	.help = "a command to send each time, in place of 'ps' and 'memdump'; may repeat",
	.repeats = true,
};

static const struct ht_option option_setup = {
	.name = "setup",
	.type = HT_OPTION_TEXT,
	.value_name = "TEXT",
	.help = "a command to send once, and again after a reboot; may repeat",
	.repeats = true,
};

static const struct ht_option option_listen = {
	.name = "listen",
	.type = HT_OPTION_FLAG,
	.help = "send nothing: the board prints its dumps by itself",
};

static const struct ht_option option_line_end = {
	.name = "line-end",
	.type = HT_OPTION_CHOICE,
	.value_name = "lf|cr|crlf",
	.help = "what ends a command; by default lf, or cr if the shell refuses that",
};

static const struct ht_option option_log = {
	.name = "log",
	.type = HT_OPTION_OUTPUT_FILE,
	.value_name = "FILE",
	.help = "write every byte received here, at once",
};

/** Each line of each value is a command of its own, whose answer is waited for. */
static struct ht_error *add_commands(struct ht_patterns *script, const struct ht_args *args,
				     const struct ht_option *option)
{
	for (const struct ht_argument *use = NULL; (use = ht_args_next(args, option, use));) {
		const char *rest = use->text;
		do {
			size_t length = strcspn(rest, "\r\n");
			HT_TRY(ht_patterns_add(script, (struct ht_span){ rest, length }));
			rest += length + strspn(rest + length, "\r\n");
		} while (*rest);
	}
	return NULL;
}

static struct ht_error *plan_dialogue(const struct ht_args *args, const struct ht_rtos_shell *shell,
				      struct ht_patterns *script, struct ht_dialogue *ret)
{
	static const char *const line_ends[] = { "\n", "\r", "\r\n" };
	bool listen = ht_args_has(args, &option_listen);

	if (listen && (ht_args_has(args, &option_send) || ht_args_has(args, &option_setup)))
		return ht_error_usage("--listen sends nothing, so it goes with neither --send nor "
				      "--setup");
	if (listen && ht_args_has(args, &option_login))
		return ht_error_usage("--listen sends nothing, so it cannot log in");
	ret->user = ht_args_text(args, &option_login, NULL);
	ret->password = ht_args_text(args, &option_password, "");
	HT_TRY(add_commands(script, args, &option_setup));
	ret->setup_count = script->count;
	HT_TRY(add_commands(script, args, &option_send));
	if (!listen && script->count == ret->setup_count) {
		HT_TRY(ht_vector_push(script, shell->list_tasks));
		HT_TRY(ht_vector_push(script, shell->dump_used));
	}
	ret->commands = script->items;
	ret->command_count = script->count;
	ret->prompt = shell->prompt;
	ret->line_end = line_ends[ht_args_integer(args, &option_line_end, 0)];
	ret->other_line_end = ht_args_has(args, &option_line_end) ? NULL : "\r";
	ret->interval_seconds = ht_args_real(args, &option_every, USUAL_INTERVAL_SECONDS);
	return NULL;
}

static struct ht_error *choose_link(const struct ht_context *context, struct ht_link *ret)
{
	const struct ht_args *args = &context->args;
	int64_t baud = ht_args_integer(args, &option_baud, USUAL_BAUD);
	struct ht_port_settings port = { (uint32_t)baud, ht_args_integer(args, &option_dtr, 0),
					 ht_args_integer(args, &option_rts, 0) };

	if (baud > UINT32_MAX)
		return ht_error_usage("--baud %s is beyond any serial port",
				      ht_args_text(args, &option_baud, ""));
	if (!args->child) {
		ht_link_init(ret, args->operands.items[0], port);
		return NULL;
	}
	for (const char *const *word = args->child; *word; word++)
		HT_TRY(ht_context_protect(context, *word));
	*ret = (struct ht_link){ HT_LINK_CHILD, args->child[0], .argv = args->child };
	return NULL;
}

/** Hours of watching must not end in a report that has nowhere to go. */
static struct ht_error *try_output(const struct ht_args *args)
{
	const char *path = ht_args_text(args, &ht_option_output, NULL);
	ht_scoped(ht_output) output = { 0 };
	struct stat status;

	if (!path || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
		return NULL;
	return ht_output_open(&output, path);
}

static struct ht_error *watch_console(struct ht_watch_view *view, struct ht_console *console,
				      struct ht_error **ret_cause)
{
	const struct ht_args *args = &view->context->args;
	ht_scoped(ht_patterns) script = { 0 };
	ht_scoped(ht_link) link = { 0 };
	struct ht_dialogue dialogue = { 0 };
	double timeout = ht_args_real(args, &option_timeout, 0);
	const struct ht_watch watch = {
		.link = &link,
		.dialogue = &dialogue,
		.console = console,
		.run = view->run,
		.display = &view->display,
		.log_path = ht_args_text(args, &option_log, NULL),
		.most_dumps = (size_t)ht_args_integer(args, &option_count, INT64_MAX),
		.timeout_seconds = timeout > 0 ? timeout : INFINITY,
	};

	if (watch.log_path && strcmp(watch.log_path, "-") == 0)
		return ht_error_usage("--log needs a file: standard output is for the report");
	HT_TRY(plan_dialogue(args, &ht_run_rtos(view->run)->shell, &script, &dialogue));
	HT_TRY(choose_link(view->context, &link));
	dialogue.boot_seconds = boot_seconds[link.kind];
	HT_TRY(try_output(args));
	view->source = link.name;
	HT_TRY(ht_console_begin(console, watch.log_path ? watch.log_path : link.name));
	return ht_watch_run(&watch, ret_cause);
}

struct probe {
	struct ht_memory_input memory;
	struct ht_stub *stub;
};

static void probe_deinit(struct probe *probe)
{
	ht_stub_destroy(probe->stub);
	ht_memory_input_deinit(&probe->memory);
}

static struct ht_error *take_dump(void *context, double seconds)
{
	struct probe *probe = context;

	return ht_memory_input_add_live(&probe->memory, probe->stub, seconds);
}

static struct ht_error *watch_stub(struct ht_watch_view *view, struct ht_memory_input memory,
				   struct ht_error **ret_cause)
{
	const struct ht_args *args = &view->context->args;
	ht_scoped(probe) probe = { memory };
	const struct ht_halt_watch watch = {
		.take_dump = take_dump,
		.context = &probe,
		.run = view->run,
		.display = &view->display,
		.interval_seconds = ht_args_real(args, &option_every, USUAL_INTERVAL_SECONDS),
		.most_dumps = (size_t)ht_args_integer(args, &option_count, INT64_MAX),
		.timeout_seconds = ht_args_real(args, &option_timeout, 0) ?: INFINITY,
	};

	for (const struct ht_option *const *option =
		     HT_OPTIONS(&option_baud, &option_dtr, &option_rts, &option_login, &option_send,
				&option_setup, &option_listen, &option_line_end, &option_log);
	     *option; option++) {
		if (ht_args_has(args, *option))
			return ht_error_usage("--%s is for a console, not for a GDB stub",
					      (*option)->name);
	}
	HT_TRY(try_output(args));
	view->source = args->operands.items[0];
	HT_TRY(ht_memory_input_open_stub(&probe.memory, view->source, &probe.stub));
	return ht_watch_halts(&watch, ret_cause);
}

static struct ht_error *run_watch(struct ht_context *context)
{
	ht_owned(ht_firmware) *firmware = NULL;
	ht_owned(ht_leaks) *leaks = NULL;
	ht_owned(ht_run) *run = NULL;
	ht_owned(ht_console) *console = NULL;
	ht_owned(ht_error) *cause = NULL;

	HT_TRY(ht_firmware_open(context, &ht_option_elf, &firmware));
	HT_TRY(ht_leaks_create(&leaks));
	HT_TRY(ht_run_create(firmware->stacks, ht_rtos_table, &run));
	struct ht_console_options reading = {
		HT_DETAIL_BLOCKS | HT_DETAIL_REPAIRS | HT_DETAIL_GRAPH, ht_leaks_offer, leaks
	};
	HT_TRY(ht_console_create(run, &context->warnings, &reading, &console));

	struct ht_watch_view view = { ht_watch_view_display, context, firmware, run, leaks };
	struct ht_memory_input memory = { context, firmware, run, &reading };
	bool is_stub = !context->args.child && ht_is_stub(context->args.operands.items[0]);
	struct ht_error *error =
		is_stub ? watch_stub(&view, memory, &cause) : watch_console(&view, console, &cause);
	ht_watch_view_deinit(&view);
	HT_TRY(error);
	HT_TRY(ht_leak_report_emit(context, firmware, leaks, run));
	return ht_take(cause);
}

const struct ht_command ht_command_watch = {
	.name = "watch",
	.operands = "DEVICE | {tcp|gdb}:HOST:PORT | -- COMMAND...",
	.summary = "hunt leaks live, over a console or a debug probe",
	.description = "Asks a running board for a heap dump at intervals, and shows its tasks, their "
		       "growth and the suspects on standard error. It waits out an unplugged device, "
		       "a reboot and a silent board. Ctrl-C, --count or the end of COMMAND ends it, "
		       "with the report that 'leaks' gives for the --log file. With gdb:, it halts "
		       "the target for each dump, and reads the heap from its memory.",
	.examples = {
		{ "a board on a serial port", "watch /dev/ttyACM0 -e nuttx --log console.log" },
		{ "the simulator, with a workload started first",
		  "watch -e nuttx --setup 'myapp &' --every 2 --count 10 -- ./nuttx" },
		{ "through ser2net, with 'free' to learn how long the heap lasts",
		  "watch tcp:lab:4000 -e nuttx --send ps --send free --send memdump" },
		{ "firmware with no shell, through a debug probe", "watch gdb:localhost:3333 -e nuttx --every 60" },
	},
	.options = HT_OPTIONS(&option_baud, &option_dtr, &option_rts, &option_login,
			      &option_password, &option_every, &option_count, &option_timeout,
			      &option_send, &option_setup, &option_listen, &option_line_end,
			      &option_log),
	.groups = HT_OPTION_GROUPS(&ht_firmware_options, &ht_memory_options),
	.min_operands = 1,
	.max_operands = 1,
	.takes_child = true,
	.formats = HT_FORMATS_RESULT | HT_FORMATS_PROFILE,
	.run = run_watch,
};
