#include "view/describe.h"

#include <inttypes.h>
#include <math.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "view/cause.h"

void ht_put_pid(struct ht_result *result, int32_t pid)
{
	ht_put_integer_if(result, pid != HT_PID_UNKNOWN, pid);
}

void ht_put_task(struct ht_result *result, struct ht_label task)
{
	ht_put_pid(result, task.pid);
	ht_put_text(result, task.name);
}

void ht_put_site_label(struct ht_result *result, const struct ht_site *site, bool no_backtrace)
{
	if (no_backtrace)
		ht_put_text(result, "(no backtrace)");
	else if (site->function && site->holder)
		ht_put_textf(result, "%s in %s", site->function, site->holder);
	else
		ht_put_text(result, site->function);
}

void ht_put_place(struct ht_result *result, struct ht_place place)
{
	ht_put_text(result, place.file);
	ht_put_integer_if(result, place.line != 0, (int64_t)place.line);
}

void ht_add_place(struct ht_buffer *text, const char *before, struct ht_place place,
		  const char *after)
{
	place.file = ht_path_tail(place.file, 1);
	ht_buffer_printf(text, "%s" HT_PLACE_FORMAT "%s", before, HT_PLACE_ARGS(place), after);
}

void ht_put_sentences(struct ht_result *result, struct ht_buffer *text)
{
	if (text->count)
		text->items[--text->count] = '\0';
	ht_put_buffer(result, text);
}

const struct ht_column ht_amount_columns[] = {
	{ "blocks", "Blocks", HT_TYPE_COUNT },
	{ "bytes", "Bytes", HT_TYPE_BYTES },
	{ 0 },
};

void ht_put_amount(struct ht_result *result, struct ht_amount amount)
{
	struct ht_result *record = ht_put_child(result);

	ht_put_unsigned(record, amount.count);
	ht_put_unsigned(record, amount.weight);
}

const struct ht_column ht_dump_columns[] = {
	{ "number", NULL, HT_TYPE_ID },
	{ "file", NULL, HT_TYPE_TEXT },
	{ "line", NULL, HT_TYPE_ID },
	{ "kind", NULL, HT_TYPE_TEXT },
	{ "whole", NULL, HT_TYPE_BOOL },
	{ "boot", NULL, HT_TYPE_ID },
	{ 0 },
};

void ht_put_dump(struct ht_result *result, const struct ht_dump *dump)
{
	if (!dump) {
		ht_put_unknown(result);
		return;
	}
	struct ht_result *record = ht_put_child(result);
	ht_put_unsigned(record, dump->index + 1);
	ht_put_place(record, dump->place);
	ht_put_text(record, ht_dump_kind_name(dump->kind));
	ht_put_bool(record, dump->whole);
	ht_put_unsigned(record, dump->boot + 1);
}

void ht_put_dump_sentence(struct ht_result *result, const struct ht_run *run, size_t index)
{
	const struct ht_dump *dump = &run->dumps.items[index];
	ht_scoped(ht_buffer) text = { 0 };
	ht_buffer_printf(&text, "Dump %zu of %zu", index + 1, run->dumps.count);
	ht_add_place(&text, ", at ", dump->place, "");
	if (run->dumps.items[run->dumps.count - 1].boot > 0)
		ht_buffer_printf(&text, " in boot %" PRIu32, dump->boot + 1);
	if (!dump->whole)
		ht_buffer_printf(&text, ", is NOT the whole heap: %s.", dump->shortfall);
	else if (!dump->has_footers)
		ht_buffer_add_text(&text, ", is whole.");
	else if (dump->from_memory)
		ht_buffer_add_text(&text, ", is whole, and the allocator's own records agree.");
	else
		ht_buffer_printf(&text, ", is whole, and its footer%s.",
				 dump->heap_count > 1 ? "s agree" : " agrees");
	if (dump->mended_rows)
		ht_buffer_printf(&text, " %s broken row%s put together again.",
				 ht_grouped((int64_t)dump->mended_rows).text,
				 dump->mended_rows == 1 ? " was" : "s were");
	if (dump->lost_backtraces)
		ht_buffer_printf(&text, " %s block%s lost %s backtrace to damage.",
				 ht_grouped((int64_t)dump->lost_backtraces).text,
				 ht_plural(dump->lost_backtraces),
				 dump->lost_backtraces == 1 ? "its" : "their");
	if (dump->corrupt_blocks)
		ht_buffer_printf(&text, " Impossible values in %s block%s point to a corrupt heap.",
				 ht_grouped((int64_t)dump->corrupt_blocks).text,
				 ht_plural(dump->corrupt_blocks));
	ht_put_buffer(result, &text);
}

/** How to get the owners, addresses or backtraces that the blocks lack; NULL if there is no way. */
static const char *firmware_advice(const struct ht_dump *dump, bool has_backtraces)
{
	if (!dump->rtos || !dump->total.count)
		return NULL;
	if (dump->from_memory && !dump->has_owners)
		return "The allocator keeps no owners. `heap --by type` and `holders` name the "
		       "blocks by the pointers to them.";
	if (!dump->has_owners && !has_backtraces)
		return dump->rtos->advice.bare_rows;
	if (!dump->has_addresses)
		return dump->rtos->advice.addresses;
	return has_backtraces ? NULL : dump->rtos->advice.backtraces;
}

void ht_dump_add_advice(struct ht_buffer *text, const struct ht_run *run, size_t index)
{
	const struct ht_dump *dump = &run->dumps.items[index];
	bool has_backtraces = dump->blocks_with_backtrace || dump->lost_backtraces;
	const char *advice = firmware_advice(dump, has_backtraces);
	const char *list_tasks = dump->rtos ? dump->rtos->shell.list_tasks : NULL;

	if (advice)
		ht_buffer_printf(text, "%s\n", advice);
	else if (has_backtraces && !run->stacks->namer)
		ht_buffer_add_text(text, "For function names, give the firmware's ELF with -e.\n");
	if (dump->has_owners && run->listings.count == 0 && list_tasks)
		ht_buffer_printf(text, "For task names, run '%s' in the same capture.\n",
				 list_tasks);
	const char *task_names = ht_run_task_name_advice(run);
	if (dump->has_owners && task_names)
		ht_buffer_printf(text, "%s\n", task_names);
}

const char *ht_leak_verdict_name(enum ht_leak_verdict verdict)
{
	static const char *const names[] = {
		[HT_LEAK_GROWING] = "growing",
		[HT_LEAK_ORPHANED] = "orphaned",
		[HT_LEAK_UNDECIDED] = "undecided",
		[HT_LEAK_SETTLED] = "settled",
		[HT_LEAK_ALREADY_ORPHANED] = "already-orphaned",
	};
	return names[verdict];
}

bool ht_has_several_boots(const struct ht_run *run)
{
	return run->dumps.count &&
	       run->dumps.items[0].boot != run->dumps.items[run->dumps.count - 1].boot;
}

void ht_add_task_list(struct ht_buffer *text, const struct ht_run *run, const char *before,
		      const char *after)
{
	const char *command = ht_run_rtos(run)->shell.list_tasks;

	ht_buffer_printf(text, command ? "%s'%s'%s" : "%s%s%s", before, command ?: "task list",
			 after);
}

void ht_add_amount(struct ht_buffer *text, const char *before, struct ht_amount amount)
{
	ht_buffer_printf(text, "%s%s bytes in %s block%s", before,
			 ht_grouped((int64_t)amount.weight).text,
			 ht_grouped((int64_t)amount.count).text, ht_plural(amount.count));
}

static void add_growth(struct ht_buffer *text, const struct ht_leak *leak)
{
	const struct ht_trend *trend = &leak->trend;
	size_t first = leak->timeline->dumps[trend->first] + 1;
	int64_t from = (int64_t)leak->blocks_series[trend->first - (trend->first > 0)];
	int64_t to = (int64_t)leak->blocks_series[leak->timeline->point_count - 1];

	if (trend->by_size)
		ht_buffer_printf(text, "%s got larger %zu times since dump %zu.",
				 to == 1 ? "One buffer that" : "Its blocks", trend->rises, first);
	else
		ht_buffer_printf(text, "Went from %s to %s blocks in %zu step%s since dump %zu%s.",
				 ht_grouped(from).text, ht_grouped(to).text, trend->rises,
				 ht_plural(trend->rises), first,
				 leak->has_freed ? ", among others that come and go" :
						   "; none was freed");
	if (leak->reason == HT_REASON_SITE_TREND)
		ht_buffer_add_text(text, " The backtraces differ; the newest is shown.");
}

static void add_trend(struct ht_buffer *text, const struct ht_leak *leak)
{
	const struct ht_trend *trend = &leak->trend;
	size_t first = leak->timeline->dumps[trend->first] + 1;
	size_t last = leak->timeline->dumps[trend->last] + 1;
	int64_t gain = (int64_t)(leak->bytes_series[leak->timeline->point_count - 1] -
				 leak->bytes_series[trend->first - (trend->first > 0)]);

	if (leak->verdict == HT_LEAK_GROWING) {
		add_growth(text, leak);
		return;
	}
	ht_buffer_add_text(
		text,
		leak->reason == HT_REASON_SPREAD ?
			"No one stack is to blame (the newest is shown), but together they grew" :
			"Grew");
	if (gain > 0)
		ht_buffer_printf(text, " by %s bytes", ht_grouped(gain).text);
	if (first == last)
		ht_buffer_printf(text, " at dump %zu", last);
	else
		ht_buffer_printf(text, " from dump %zu to dump %zu", first, last);
	if (leak->verdict == HT_LEAK_UNDECIDED)
		ht_buffer_printf(text, ". %s more dump%s without growth would settle it.",
				 ht_grouped((int64_t)leak->dumps_needed).text,
				 ht_plural(leak->dumps_needed));
	else if (trend->kind == HT_TREND_DIED_DOWN)
		ht_buffer_add_text(text, ", less and less, and stopped.");
	else
		ht_buffer_add_text(text, ", and then rested at least as long.");
}

static void add_exit(struct ht_buffer *text, const struct ht_run *run, const struct ht_leak *leak)
{
	if (leak->task_count > 1)
		ht_buffer_printf(text, "Left by %s tasks that have exited",
				 ht_grouped((int64_t)leak->task_count).text);
	else
		ht_buffer_add_text(text, "Left by a task that has exited");
	if (leak->in_leak_table)
		ht_buffer_add_text(text, ", says the table of leaks.");
	else
		ht_add_task_list(text, run, ", says ", ".");
}

void ht_leak_add_evidence(struct ht_buffer *text, const struct ht_run *run,
			  const struct ht_leak *leak)
{
	// Where there are two parts, the name of the task list goes between them.
	static const char *const sentences[][2] = {
		[HT_REASON_EXITED_AT_START] = { "There from the first dump on; its owner has "
						"exited." },
		[HT_REASON_EXITED_AFTER_DUMPS] = { "Its owner is gone by a ",
						   " after the last dump; dump once more." },
		[HT_REASON_NOT_LISTED] = { "Its owner has exited, or started after the last ",
					   ", or lost its row there; list the tasks and dump "
					   "again." },
		[HT_REASON_MAYBE_TASK] = { "Its owner has exited, but may have started a task with "
					   "it; run ",
					   "." },
		[HT_REASON_HANDED_ON] = { "Its owner has exited, but what earlier ones left was "
					  "freed; dump once more." },
		[HT_REASON_ONE_TRACE] = { "Allocated during the only trace, and not freed by its "
					  "end." },
	};
	const char *const *parts = sentences[leak->reason];

	if (parts[1])
		ht_add_task_list(text, run, parts[0], parts[1]);
	else if (parts[0])
		ht_buffer_add_text(text, parts[0]);
	else if (leak->reason == HT_REASON_EXITED)
		add_exit(text, run, leak);
	else
		add_trend(text, leak);
}

void ht_add_heap(struct ht_buffer *text, const char *name, uint16_t heap)
{
	if (name)
		ht_buffer_printf(text, "heap %s", name);
	else
		ht_buffer_printf(text, "heap %u", heap + 1);
}

bool ht_leak_is_for_good(const struct ht_leak *leak)
{
	return leak->verdict <= HT_LEAK_LAST_SUSPECT && !leak->has_freed;
}

void ht_leak_add_explanation(struct ht_buffer *text, const struct ht_run *run,
			     const struct ht_leak *leak)
{
	ht_cause_add_sentences(text, run, leak->cause, ht_leak_is_for_good(leak));
	ht_leak_add_evidence(text, run, leak);
	if (run->dumps.items[leak->oldest->first_dump].heap_count > 1) {
		ht_buffer_add_text(text, " In ");
		ht_add_heap(text, leak->heap_name, leak->heap);
		ht_buffer_add_text(text, ".");
	}
	if (leak->boot_count > 1)
		ht_buffer_printf(text, " That is boot %" PRIu32 ", one of %zu that show it.",
				 leak->timeline->boot + 1, leak->boot_count);
	else if (ht_has_several_boots(run) && leak->verdict <= HT_LEAK_LAST_SUSPECT)
		ht_buffer_printf(text, " In boot %" PRIu32 ".", leak->timeline->boot + 1);
}

void ht_add_duration(struct ht_buffer *text, double seconds)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "year", 365.25 * 86400 },
		      { "day", 86400 },
		      { "hour", 3600 },
		      { "minute", 60 },
		      { "second", 1 } };
	size_t unit = 0;

	while (unit + 1 < HT_COUNT_OF(units) && seconds < 2 * units[unit].seconds)
		unit++;
	double count = rint(seconds / units[unit].seconds);
	ht_buffer_printf(text, "%.0f %s%s", count, units[unit].name, count == 1 ? "" : "s");
}

struct ht_number_text ht_rounded(double value)
{
	return ht_grouped(llround(fmin(value, 0x1p62)));
}
