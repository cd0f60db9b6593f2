#include "view/lost.h"

#include <inttypes.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "view/cause.h"
#include "view/describe.h"

const struct ht_column ht_address_list[] = { { "address", NULL, HT_TYPE_ADDRESS }, { 0 } };
const struct ht_column ht_text_list[] = { { "text", NULL, HT_TYPE_TEXT }, { 0 } };

static const char *const shape_names[] = {
	[HT_SHAPE_SINGLE] = "block",
	[HT_SHAPE_LIST] = "list",
	[HT_SHAPE_TREE] = "tree",
	[HT_SHAPE_CYCLE] = "cycle",
};

void ht_add_type(struct ht_buffer *text, const char *type, bool guessed)
{
	ht_buffer_printf(text, "%s%s", guessed ? "probably " : "", type);
}

/** "A list of 30 blocks of 40 bytes, from 0x2000a0c8" */
static void add_shape(struct ht_buffer *text, const struct ht_graph *graph,
		      const struct ht_lost *lost)
{
	bool is_pair = lost->shape == HT_SHAPE_LIST && lost->amount.count <= 2 * lost->structures;
	const char *shape = is_pair ? "structure" : shape_names[lost->shape];
	const struct ht_node *head = &graph->blocks.items[lost->blocks[0]];
	uint64_t count = lost->amount.count;

	if (lost->shape != HT_SHAPE_SINGLE && lost->structures == 1)
		ht_buffer_printf(text, "A %s of ", shape);
	else if (lost->shape != HT_SHAPE_SINGLE)
		ht_buffer_printf(text, "%s structures with ",
				 ht_grouped((int64_t)lost->structures).text);
	ht_buffer_printf(text, "%s block%s of %s", ht_grouped((int64_t)count).text,
			 ht_plural(count), ht_grouped((int64_t)lost->least_bytes).text);
	if (lost->most_bytes > lost->least_bytes)
		ht_buffer_printf(text, " to %s", ht_grouped((int64_t)lost->most_bytes).text);
	ht_buffer_add_text(text, " bytes");
	// Without a site, the size that the program asked for is the way to its code.
	if (lost->most_bytes == lost->least_bytes && !lost->site.function)
		ht_buffer_printf(text, " (%s usable)",
				 ht_grouped((int64_t)head->usable_bytes).text);
	ht_buffer_printf(text, ", %sat 0x%" PRIx64 ".",
			 lost->structures > 1 ? "the first " :
			 count > 1	      ? "starting " :
						"",
			 head->address);
}

static void add_clues(struct ht_buffer *text, const char *start, const char *const *clues,
		      const char *before, const char *after)
{
	for (size_t i = 0; clues[i]; i++)
		ht_buffer_printf(text, "%s%s%s%s%s", i ? ", " : start, before, clues[i], after,
				 clues[i + 1] ? "" : ".");
}

static void add_referrer(struct ht_buffer *text, const struct ht_graph *graph, uint32_t node,
			 const char *them)
{
	const struct ht_root *root = node == HT_NODE_NONE ? NULL : ht_graph_root(graph, node);

	ht_buffer_printf(text, " Only interior pointers lead to %s", them);
	if (root)
		ht_buffer_printf(text, ", as from %s%s", root->is_task ? "the stack of " : "",
				 root->name);
	else if (node != HT_NODE_NONE)
		ht_buffer_printf(text, ", as from the block at 0x%" PRIx64,
				 graph->blocks.items[node].address);
	ht_buffer_add_text(text, ".");
}

/** Adds the sentences that say what the blocks are, and why they count as lost. */
static void add_evidence(struct ht_buffer *text, const struct ht_graph *graph,
			 const struct ht_lost *lost)
{
	static const char *const grounds[] = {
		[HT_BASIS_VTABLE] = "by its vtable",
		[HT_BASIS_LIKENESS] = "by its likeness to held blocks",
		[HT_BASIS_TEXT] = "as it starts with text",
	};
	const char *them = lost->structures > 1 ? "them" : "it";

	add_shape(text, graph, lost);
	if (lost->reach == HT_REACH_INTERIOR)
		add_referrer(text, graph, lost->referrer, them);
	else if (!lost->proven)
		ht_buffer_printf(text, " Nothing that could be read points to %s.", them);
	if (lost->type && lost->basis != HT_BASIS_POINTER)
		ht_buffer_printf(text, " Probably %s, %s.", lost->type, grounds[lost->basis]);
	if (lost->magic && lost->structures > 1)
		ht_buffer_printf(text, " Each starts with 0x%08" PRIx32 ".", lost->magic);
	add_clues(text, "\nPoints to ", lost->clues[HT_CLUE_FUNCTION], "", "()");
	add_clues(text, lost->clues[HT_CLUE_FUNCTION][0] ? " Also to " : "\nPoints to ",
		  lost->clues[HT_CLUE_GLOBAL], "", "");
	add_clues(text, "\nText: ", lost->clues[HT_CLUE_STRING], "\"", "\"");
}

static void put_texts(struct ht_result *table, const char *const *texts)
{
	for (struct ht_result *list = ht_put_child(table); *texts; texts++)
		ht_put_text(list, *texts);
}

static void put_keys(struct ht_result *table, const struct ht_run *run,
		     const struct ht_graph *graph, const struct ht_lost *lost,
		     const struct ht_buffer *evidence)
{
	ht_put_text(table, lost->proven ? "lost" : "possibly-lost");
	ht_put_task(table, lost->task);
	ht_put_text(table, lost->site.function);
	ht_put_unsigned(table, lost->amount.count);
	ht_put_unsigned(table, lost->amount.weight);
	ht_put_unsigned(ht_skip_to(table, "boot"), run->dumps.items[graph->dump].boot + 1);
	ht_put_buffer(ht_skip_to(table, "evidence"), evidence);
	ht_put_frames(ht_skip_to(table, "frames"), run->stacks, lost->stack,
		      lost->site.frame_index);
	ht_put_cause(ht_skip_to(table, "caller"), run, lost->cause, lost->proven);
}

static void put_own_keys(struct ht_result *table, const struct ht_graph *graph,
			 const struct ht_lost *lost)
{
	ht_put_text(ht_skip_to(table, "type"), lost->type);
	if (lost->type)
		ht_put_bool(table, lost->basis != HT_BASIS_POINTER);
	ht_put_text(ht_skip_to(table, "shape"), shape_names[lost->shape]);
	ht_put_unsigned(table, lost->structures);
	for (enum ht_clue_kind kind = 0; kind < HT_CLUE_KINDS; kind++)
		put_texts(table, lost->clues[kind]);

	struct ht_result *addresses = ht_put_child(table);
	for (size_t i = 0; i < lost->amount.count; i++)
		ht_put_address(addresses, graph->blocks.items[lost->blocks[i]].address);
}

static void put_row(struct ht_result *table, const struct ht_run *run, const struct ht_graph *graph,
		    const struct ht_lost *lost)
{
	ht_scoped(ht_buffer) evidence = { 0 };
	ht_scoped(ht_buffer) text = { 0 };

	add_evidence(&evidence, graph, lost);
	put_keys(table, run, graph, lost, &evidence);
	if (lost->task.name || lost->task.pid != HT_PID_UNKNOWN)
		ht_task_describe(&text, lost->task);
	ht_put_buffer(ht_skip_to(table, "Task"), &text);
	ht_put_site_label(table, ht_cause_culprit(lost->cause, &lost->site), false);
	ht_buffer_clear(&text);
	ht_cause_add_sentences(&text, run, lost->cause, lost->proven);
	ht_buffer_add_text(&text, ht_buffer_text(&evidence));
	ht_put_buffer(table, &text);
	ht_put_frames(ht_skip_to(table, "Backtrace"), run->stacks, lost->stack,
		      lost->site.frame_index);
	put_own_keys(table, graph, lost);

	ht_buffer_clear(&text);
	ht_buffer_add_text(&text, lost->proven ? "lost" : "");
	if (lost->type) {
		ht_buffer_add_text(&text, lost->proven ? ", " : "");
		ht_add_type(&text, lost->type, lost->basis != HT_BASIS_POINTER);
	}
	ht_put_buffer(table, &text);
}

void ht_lost_put_rows(struct ht_result *table, const struct ht_run *run,
		      const struct ht_lost_findings *findings, bool proven, struct ht_cut *cut)
{
	ht_vector_for_each(lost, findings) {
		if (lost->proven == proven && ht_cut_shows(cut, lost->amount.weight))
			put_row(table, run, findings->graph, lost);
	}
}

void ht_lost_put_possible(struct ht_result *report, const struct ht_run *run,
			  const struct ht_lost_findings *findings, size_t top)
{
	struct ht_cut cut = { top };

	if (!findings->graph)
		return ht_put_unknown(report);

	struct ht_result *table = ht_put_child(report);
	ht_lost_put_rows(table, run, findings, false, &cut);
	ht_cut_note_bytes(&cut, table);
}

void ht_lost_put_headline(struct ht_result *report, const struct ht_leak_findings *leaks)
{
	const struct ht_lost_findings *findings = &leaks->lost;
	size_t undecided = leaks->counts[HT_LEAK_UNDECIDED];
	ht_scoped(ht_buffer) text = { 0 };

	if (findings->proven.count)
		ht_add_amount(&text, "Lost: nothing points to ", findings->proven);
	else
		ht_buffer_add_text(&text, "No block is provably lost");
	if (findings->possible.count)
		ht_add_amount(&text, "; possibly lost: ", findings->possible);
	if (leaks->suspect_count)
		ht_buffer_printf(&text, "; %zu suspect%s by the trend of the dumps",
				 leaks->suspect_count, ht_plural(leaks->suspect_count));
	if (undecided)
		ht_buffer_printf(&text, "; %zu undecided", undecided);
	ht_put_buffer(report, &text);
}

void ht_graph_add_summary(struct ht_buffer *text, const struct ht_run *run,
			  const struct ht_graph *graph)
{
	const struct ht_dump *dump = &run->dumps.items[graph->dump];
	struct ht_amount held = ht_graph_amount(graph, HT_REACH_HELD);

	ht_add_place(text, "In ", dump->place, "");
	if (run->dumps.count > 1)
		ht_buffer_printf(text, " (dump %zu of %zu)", dump->index + 1, run->dumps.count);
	ht_buffer_printf(text, ", pointers lead to %s of %s blocks, with %s bytes.",
			 ht_grouped((int64_t)held.count).text,
			 ht_grouped((int64_t)graph->blocks.count).text,
			 ht_grouped((int64_t)held.weight).text);
	if (graph->unseen)
		ht_buffer_printf(text, "\nNothing can be proven lost, as %s.", graph->unseen);
	if (!graph->has_registers)
		ht_buffer_add_text(text, "\nThe image has no registers: a block that only the "
					 "running code's registers point to would look lost.");
}

void ht_lost_add_advice(struct ht_buffer *text, const struct ht_lost_findings *findings)
{
	if (findings->possible.count && !findings->graph->unseen)
		ht_buffer_add_text(text,
				   "Intrusive lists and pools are held by interior pointers "
				   "as a rule; 'heaptally holders --address' shows the way to "
				   "a block.\n");
	ht_buffer_add_text(text,
			   "A block that something points to may still leak: the pointer may be "
			   "stale, or its list may grow for ever. 'heaptally holders' on two "
			   "images shows what grows.\n");
}

static void describe_finding(struct ht_buffer *title, struct ht_buffer *text,
			     const struct ht_graph *graph, const struct ht_outcome *outcome)
{
	const struct ht_lost *lost = outcome->lost.finding;
	const struct ht_suppression *suppression = outcome->lost.suppression;

	if (lost->task.name)
		ht_buffer_printf(title, "%s: ", lost->task.name);
	if (lost->site.function)
		ht_buffer_add_text(title, ht_cause_culprit(lost->cause, &lost->site)->function);
	else if (lost->type)
		ht_add_type(title, lost->type, lost->basis != HT_BASIS_POINTER);
	else if (lost->least_bytes == lost->most_bytes)
		ht_buffer_printf(title, "%" PRIu64 "-byte blocks", lost->least_bytes);
	else
		ht_buffer_add_text(title, "blocks of several sizes");
	ht_buffer_printf(text, "Nothing points to these %s bytes. ",
			 ht_grouped((int64_t)lost->amount.weight).text);
	add_evidence(text, graph, lost);
	if (suppression) {
		ht_buffer_printf(text, " Suppressed by '%s'", suppression->text);
		ht_add_place(text, " (", suppression->place, ").");
	}
}

void ht_lost_describe_outcome(struct ht_buffer *title, struct ht_buffer *text,
			      const struct ht_outcomes *outcomes, const struct ht_outcome *outcome)
{
	const struct ht_lost_findings *findings = &outcomes->findings.lost;
	const struct ht_graph *graph = findings->graph;

	ht_cause_add_sentences(text, outcomes->run, outcome->cause, true);
	if (outcome->kind == HT_OUTCOME_LOST)
		return describe_finding(title, text, graph, outcome);
	if (outcome->kind == HT_OUTCOME_LOST_UNPROVEN)
		ht_buffer_printf(text, "Lost blocks can be neither proven nor ruled out: %s.",
				 graph->unseen ?: "part of the heap could not be walked");
	else
		ht_buffer_printf(text,
				 "No %sblock of %s is provably lost. That does not rule out a leak "
				 "that something still points to.",
				 findings->proven_count ? "other " : "",
				 ht_grouped((int64_t)graph->blocks.count).text);
	if (findings->possible.count) {
		ht_add_amount(text, " 'heaptally leaks' lists ", findings->possible);
		ht_buffer_add_text(text, " as possibly lost.");
	}
}

void ht_damage_describe_outcome(struct ht_buffer *title, struct ht_buffer *text,
				const struct ht_outcome *outcome)
{
	const struct ht_problem *problem = outcome->damage.problem;
	const struct ht_dump *dump = outcome->damage.dump;

	ht_buffer_printf(title, ": %s", ht_problem_kind_name(problem->kind));
	ht_buffer_printf(text, "At 0x%" PRIx64 " in %s, %s.", problem->address,
			 ht_path_tail(dump->place.file, 1), problem->evidence);
	if (problem->culprit.address)
		ht_buffer_printf(text, " The probable culprit is the block at 0x%" PRIx64 ".",
				 problem->culprit.address);
	ht_buffer_add_text(text, dump->busy ? " The allocator was in the middle of a call, which "
					      "can look like this; capture again." :
					      " 'heaptally verify' tells more.");
}
