#include "view/describe.h"

#include <inttypes.h>
#include <math.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"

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

void ht_add_heap(struct ht_buffer *text, const char *name, uint16_t heap)
{
	if (name)
		ht_buffer_printf(text, "heap %s", name);
	else
		ht_buffer_printf(text, "heap %u", heap + 1);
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
