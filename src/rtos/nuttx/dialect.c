/* NuttX's struct ht_dialect: the hooks that the console reader calls. */
#include "rtos/nuttx/reader.h"

static void deinit(void *state)
{
	struct ht_nuttx *nuttx = state;

	ht_fast_rows_deinit(&nuttx->fast);
	ht_rejoiner_deinit(&nuttx->rejoiner);
	ht_buffer_deinit(&nuttx->prefix);
	ht_buffer_deinit(&nuttx->title_head);
	ht_stack_cache_deinit(&nuttx->cache);
	ht_vector_deinit(&nuttx->pool_addresses);
	ht_buffer_deinit(&nuttx->status.head);
	ht_buffer_deinit(&nuttx->status.at_edge);
}

static struct ht_error *read_dump(void *state, const struct ht_line *line, bool *taken)
{
	struct ht_nuttx *nuttx = state;

	nuttx->line = line->text;
	nuttx->cut = line->unterminated;
	nuttx->shell.at_prompt = false;
	HT_TRY(ht_nuttx_read_row(nuttx, line->text, taken));
	if (!*taken)
		HT_TRY(ht_nuttx_read_heading(nuttx, line->text, taken));
	if (!nuttx->table.open)
		return NULL;
	// Any other line may be a piece of a row, or of the footer.
	if (!*taken)
		HT_TRY(ht_nuttx_keep_piece(nuttx, line->text));
	if (!*taken && nuttx->table.footer_due && nuttx->rejoiner.count < HT_REJOIN_MOST_PIECES / 8)
		HT_TRY(ht_nuttx_rejoin_footer(nuttx));
	return ht_table_current(nuttx->host.builder)->has_footer ? ht_nuttx_close_table(nuttx) :
								   NULL;
}

static bool starts_shell(struct ht_span program)
{
	static const char *const programs[] = { "nsh", "sh", "telnet", "cu", "login", "nsh_main" };

	for (size_t i = 0; i < HT_COUNT_OF(programs); i++) {
		if (ht_span_equals(program, programs[i]))
			return true;
	}
	return false;
}

static struct ht_error *take_request(struct ht_nuttx *nuttx, struct ht_span command,
				     struct ht_request request)
{
	struct ht_dump_builder *builder = nuttx->host.builder;

	HT_TRY(ht_nuttx_close_table(nuttx));
	HT_TRY(ht_dump_close(builder));
	HT_TRY(ht_builder_keep(builder, command, &request.command));
	ht_builder_set_request(builder, request);
	nuttx->shell.unanswered++;
	return NULL;
}

static struct ht_error *take_command(struct ht_nuttx *nuttx, struct ht_span command)
{
	struct ht_dump_builder *builder = nuttx->host.builder;
	struct ht_request request;
	struct ht_span arguments = command;
	struct ht_span program = ht_span_take_word(&arguments);
	bool replays = ht_span_equals(program, "dmesg");

	nuttx->shell.at_prompt = true;
	HT_TRY(ht_nuttx_end_status(nuttx));
	nuttx->shell.starts_shell = starts_shell(program);
	ht_builder_see_command(builder, replays);
	if (ht_nuttx_parse_command(command, &request))
		return take_request(nuttx, command, request);
	// Where syslog goes to memory, `dmesg` shows the answer to the command before it.
	if (nuttx->shell.unanswered != 1 || (command.length > 0 && !replays))
		ht_builder_set_request(builder, (struct ht_request){ 0 });
	if (!nuttx->table.open)
		return command.length > 0 ? ht_dump_close(builder) : ht_dump_close_if_full(builder);
	// A task in the background may still be printing the table.
	nuttx->table.interrupted = true;
	HT_TRY(ht_nuttx_settle(nuttx));
	if (!nuttx->table.footer_due && !ht_table_current(builder)->has_footer)
		return NULL;
	HT_TRY(ht_nuttx_close_table(nuttx));
	return ht_dump_close(builder);
}

static struct ht_error *read_command(void *state, struct ht_span line)
{
	struct ht_span command;

	HT_TRY(ht_nuttx_find_command(state, line, &command));
	if (!command.text)
		return NULL;
	HT_TRY(take_command(state, command));
	return ht_nuttx_note_command(state, command);
}

static bool is_prompt(const void *state, struct ht_span line)
{
	struct ht_span command;

	return ht_nuttx_find_prompt(state, line, &command) && command.length == 0;
}

static bool take_new_shell(void *state)
{
	struct ht_nuttx *nuttx = state;
	bool started = nuttx->shell.starts_shell;

	nuttx->shell.starts_shell = false;
	return started;
}

static const struct ht_sign signs[] = {
	{ "NuttShell (NSH)", HT_SIGN_SHELL },
	{ 0 },
};

const struct ht_dialect ht_nuttx_dialect = {
	.state_bytes = sizeof(struct ht_nuttx),
	.listings = (const struct ht_dialect *const[]){ &ht_ostest_listing, NULL },
	.marks = (const char *const[]){ "nsh>", "maxused maxfree", NULL },
	.deinit = deinit,
	.read_dump = read_dump,
	.read_command = read_command,
	.read_status = ht_nuttx_read_status,
	.end_boot = ht_nuttx_end_status,
	.read_fast_rows = ht_fast_rows_read,
	.is_prompt = is_prompt,
	.take_new_shell = take_new_shell,
	.find_test_marker = ht_ostest_find_marker,
	.core_start = "Start coredump:",
	.core_end = "Finish coredump",
	.signs = signs,
	.crashes = &ht_nuttx_crashes,
	.backtrace_forms = ht_nuttx_backtrace_forms,
};
