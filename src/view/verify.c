#include "heaptally/view/verify.h"

#include <inttypes.h>

#include "heaptally/base/number.h"
#include "view/cut.h"
#include "view/describe.h"

static const struct ht_column culprit_columns[] = {
	{ "address", NULL, HT_TYPE_ADDRESS }, { "usable_bytes", NULL, HT_TYPE_BYTES },
	{ "pid", NULL, HT_TYPE_ID },	      { "name", NULL, HT_TYPE_TEXT },
	{ "site", NULL, HT_TYPE_TEXT },	      { 0 },
};

static const struct ht_column problem_columns[] = {
	{ "kind", "Problem", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "address", "At", HT_TYPE_ADDRESS },
	{ "variable", "Global", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ "culprit", NULL, HT_TYPE_RECORD, 0, culprit_columns },
	{ "explanation", "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ "frames", "", HT_TYPE_FRAMES, HT_COLUMN_OPTIONAL },
	{ 0 },
};

static const struct ht_column columns[] = {
	{ "verdict", NULL, HT_TYPE_TEXT },
	{ "summary", "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },
	{ "dump", NULL, HT_TYPE_RECORD, 0, ht_dump_columns },
	{ "problems", "Problems", HT_TYPE_TABLE, HT_COLUMN_CSV | HT_COLUMN_OPTIONAL,
	  problem_columns },
	{ 0 },
};

enum ht_heap_health ht_dump_health(const struct ht_dump *dump)
{
	if (dump->busy)
		return HT_HEAP_BUSY;
	for (size_t i = 0; i < dump->problem_count; i++) {
		if (dump->problems[i].kind != HT_PROBLEM_DANGLING)
			return HT_HEAP_DAMAGED;
	}
	if (dump->problem_count)
		return HT_HEAP_DANGLING;
	return dump->whole ? HT_HEAP_SOUND : HT_HEAP_PARTLY_SEEN;
}

static void put_summary(struct ht_result *result, const struct ht_dump *dump)
{
	static const struct {
		const char *verdict;
		const char *sentence;
	} wording[] = {
		[HT_HEAP_SOUND] = { "sound", "No damage was found." },
		[HT_HEAP_DAMAGED] = { "damaged", "The heap is DAMAGED." },
		[HT_HEAP_DANGLING] = { "dangling", "No damage was found, but a global points into "
						   "freed memory." },
		[HT_HEAP_BUSY] = { "undecided",
				   "The target was halted inside the allocator, so a problem may "
				   "be only apparent. If it crashed there, suspect damage or a "
				   "second free; else capture again." },
		[HT_HEAP_PARTLY_SEEN] = { "undecided",
					  "No damage was found in what could be seen." },
	};
	enum ht_heap_health health = ht_dump_health(dump);
	ht_scoped(ht_buffer) text = { 0 };

	ht_put_text(result, wording[health].verdict);
	ht_buffer_add_text(&text, wording[health].sentence);
	ht_add_amount(&text, " The walk found ", dump->total);
	if (!dump->whole)
		ht_buffer_printf(&text, ", which is not the whole heap: %s.", dump->shortfall);
	else if (dump->has_footers && health != HT_HEAP_DAMAGED && !dump->busy)
		ht_buffer_add_text(&text, ", and the allocator's own records agree.");
	else
		ht_buffer_add_text(&text, ".");
	if (health == HT_HEAP_SOUND)
		ht_buffer_add_text(&text,
				   " A stray write that hit no header or link leaves no trace.");
	ht_put_buffer(result, &text);
}

void ht_problem_describe(struct ht_buffer *text, const struct ht_problem *problem,
			 struct ht_label task)
{
	static const char *const leads[] = {
		[HT_PROBLEM_OVERFLOW] = "Probably a write past the end of the block",
		[HT_PROBLEM_STACK_OVERFLOW] = "Probably a write below the stack",
		[HT_PROBLEM_WRITE_AFTER_FREE] = "Probably a write to the freed block",
		[HT_PROBLEM_DOUBLE_FREE] = "Probably a second free of the block",
		[HT_PROBLEM_INCONSISTENT] = "The block",
	};

	if (!problem->culprit.address) {
		ht_buffer_printf(text, "The culprit is unknown: %s.", problem->evidence);
		return;
	}
	if (problem->kind == HT_PROBLEM_DANGLING) {
		ht_buffer_printf(text, "It is harmless only if it is never used again: %s.",
				 problem->evidence);
		return;
	}
	ht_buffer_printf(text, "%s at 0x%" PRIx64 " (%s bytes", leads[problem->kind],
			 problem->culprit.address,
			 ht_grouped((int64_t)problem->culprit.usable_bytes).text);
	if (task.pid != HT_PID_UNKNOWN) {
		ht_buffer_add_text(text, problem->kind == HT_PROBLEM_STACK_OVERFLOW ?
						 ", of " :
						 ", allocated by ");
		ht_task_describe(text, task);
	}
	ht_buffer_printf(text, "): %s.", problem->evidence);
}

static void put_problem(struct ht_result *rows, const struct ht_stacks *stacks,
			const struct ht_wrappers *wrappers, const struct ht_problem *problem,
			struct ht_label task)
{
	struct ht_site site = ht_site_find(stacks, wrappers, problem->culprit.stack);
	ht_scoped(ht_buffer) text = { 0 };

	ht_put_text(rows, ht_problem_kind_name(problem->kind));
	ht_put_address(rows, problem->address);
	ht_put_text(rows, problem->variable);
	if (problem->culprit.address) {
		struct ht_result *culprit = ht_put_child(rows);
		ht_put_address(culprit, problem->culprit.address);
		ht_put_integer_if(culprit, problem->culprit.usable_bytes != 0,
				  (int64_t)problem->culprit.usable_bytes);
		ht_put_task(culprit, task);
		ht_put_text(culprit, site.function);
	} else {
		ht_put_unknown(rows);
	}
	ht_problem_describe(&text, problem, task);
	ht_put_buffer(rows, &text);
	ht_put_frames(rows, stacks, problem->culprit.stack, site.frame_index);
}

struct ht_error *ht_verify_report(const struct ht_run *run, const struct ht_dump *dump,
				  const struct ht_wrappers *wrappers, size_t top,
				  struct ht_result **ret)
{
	struct ht_cut cut = ht_cut_rows(top, dump->problem_count);
	ht_scoped(ht_snapshot) tasks = { .dump = *dump };

	HT_TRY(ht_run_name_tasks(run, &tasks));
	for (size_t i = 0; i < cut.shown; i++)
		HT_TRY(ht_stacks_want(run->stacks, dump->problems[i].culprit.stack));
	HT_TRY(ht_stacks_name(run->stacks));
	HT_TRY(ht_result_create(columns, ret));
	put_summary(*ret, dump);
	ht_put_dump(*ret, dump);
	struct ht_result *rows = ht_put_child(*ret);
	for (size_t i = 0; i < cut.shown; i++)
		put_problem(rows, run->stacks, wrappers, &dump->problems[i],
			    ht_snapshot_task(&tasks, dump->problems[i].culprit.pid));
	ht_cut_note(&cut, rows, "shows all.", "%" PRIu64 " more", cut.hidden.count);
	return ht_result_check(*ret);
}
