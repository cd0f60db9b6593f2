#include "heaptally/view/holders.h"

#include <inttypes.h>
#include <string.h>

#include "heaptally/base/number.h"
#include "view/describe.h"
#include "view/lost.h"

/** Where rows are cut at all, people see this much of each holder's tree, and of a long path. */
enum { SHOWN_BRANCHES = 3, SHOWN_DEPTH = 4, NAMED_GROWERS = 3 };

// A column "pid" would make a page take every row for a task.
#define HOLDER_KEYS                                                                        \
	{ "name", NULL, HT_TYPE_TEXT }, { "kind", NULL, HT_TYPE_TEXT },                    \
		{ "type", NULL, HT_TYPE_TEXT }, { "type_is_guess", NULL, HT_TYPE_BOOL },   \
		{ "site", NULL, HT_TYPE_TEXT }, { "task_pid", NULL, HT_TYPE_ID },          \
		{ "address", NULL, HT_TYPE_ADDRESS }, { "bytes", "Bytes", HT_TYPE_BYTES }, \
		{ "blocks", "Blocks", HT_TYPE_COUNT },                                     \
		{ "change_bytes", "Growth", HT_TYPE_BYTES,                                 \
		  HT_COLUMN_SIGNED | HT_COLUMN_OPTIONAL },                                 \
		{ "change_blocks", NULL, HT_TYPE_COUNT },                                  \
	{                                                                                  \
		"series", NULL, HT_TYPE_SERIES                                             \
	}

static const struct ht_column tree_columns[] = {
	HOLDER_KEYS,
	{ NULL, "Holder", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ NULL, "Bytes by image", HT_TYPE_SERIES, HT_COLUMN_OPTIONAL },
	{ "children", "", HT_TYPE_TABLE, HT_COLUMN_TREE, tree_columns },
	{ 0 },
};

static const struct ht_column flat_columns[] = {
	{ "holder", NULL, HT_TYPE_TEXT },
	{ "depth", NULL, HT_TYPE_ID },
	HOLDER_KEYS,
	{ 0 },
};

static const struct ht_column step_columns[] = {
	{ "name", NULL, HT_TYPE_TEXT },
	{ "kind", NULL, HT_TYPE_TEXT },
	{ "type", NULL, HT_TYPE_TEXT },
	{ "type_is_guess", NULL, HT_TYPE_BOOL },
	{ "address", "Address", HT_TYPE_ADDRESS, HT_COLUMN_OPTIONAL },
	{ "bytes", "Bytes", HT_TYPE_BYTES, HT_COLUMN_OPTIONAL },
	{ NULL, "Step", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "member", NULL, HT_TYPE_TEXT },
	{ "offset", NULL, HT_TYPE_BYTES },
	{ "interior", NULL, HT_TYPE_BOOL },
	{ NULL, "Points on through", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ 0 },
};

#define REPORT_COLUMNS(path_flags, rows_flags)                                                     \
	{                                                                                          \
		{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },                    \
			{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE },                               \
			{ "dump", NULL, HT_TYPE_RECORD, 0, ht_dump_columns },                      \
			{ "images", NULL, HT_TYPE_COUNT },                                         \
			{ "lost", NULL, HT_TYPE_RECORD, 0, ht_amount_columns },                    \
			{ "path", "Path", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL | (path_flags),        \
			  step_columns },                                                          \
			{ "holders", "Holders", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, tree_columns }, \
			{ "rows", NULL, HT_TYPE_TABLE, HT_COLUMN_NO_JSON | (rows_flags),           \
			  flat_columns },                                                          \
			{ 0 },                                                                     \
	}

static const struct ht_column report_columns[] = REPORT_COLUMNS(0, HT_COLUMN_CSV);
static const struct ht_column path_report_columns[] = REPORT_COLUMNS(HT_COLUMN_CSV, 0);

static int64_t growth_of(const struct ht_holder *row)
{
	return (int64_t)(row->retained.weight - row->at_first.weight);
}

static void add_root_name(struct ht_buffer *text, unsigned kind, const char *name, bool is_task)
{
	ht_buffer_printf(text, "%s%s",
			 kind == HT_HOLDER_SHARED ? "shared by " :
			 is_task		  ? "task " :
						    "",
			 name);
}

/** "sensors[]: 6 x struct sensor" */
static void add_label(struct ht_buffer *text, const struct ht_holder *row, bool with_count)
{
	if (row->depth == 0)
		return add_root_name(text, row->kind, row->name, row->is_task);
	if (row->name && row->name[0] != '(' && strcmp(row->name, "[]") != 0)
		ht_buffer_printf(text, "%s: ", row->name);
	if (with_count && row->own.count > 1)
		ht_buffer_printf(text, "%s x ", ht_grouped((int64_t)row->own.count).text);
	if (row->type)
		ht_add_type(text, row->type, row->guessed);
	else if (row->site.function)
		ht_buffer_printf(text, "block from %s", row->site.function);
	else
		ht_buffer_add_text(text, "untyped block");
}

static void put_keys(struct ht_result *table, const struct ht_holders *holders,
		     const struct ht_holder *row)
{
	bool compared = holders->images > 1;

	ht_put_text(table, row->name);
	ht_put_text(table, ht_holder_kind_name(row->kind));
	ht_put_text(table, row->type);
	if (row->type)
		ht_put_bool(table, row->guessed);
	ht_put_text(ht_skip_to(table, "site"), row->site.function);
	ht_put_pid(table, row->pid);
	if (row->address)
		ht_put_address(table, row->address);
	ht_put_unsigned(ht_skip_to(table, "bytes"), row->retained.weight);
	ht_put_unsigned(table, row->retained.count);
	ht_put_integer_if(table, compared, growth_of(row));
	ht_put_integer_if(table, compared, (int64_t)(row->retained.count - row->at_first.count));
	if (row->depth == 0)
		ht_put_series(table, row->series.items, row->series.count);
	else
		ht_put_unknown(table);
}

static const struct ht_holder *top_of(const struct ht_holders *holders, const struct ht_holder *row)
{
	while (row->depth)
		row = &holders->items[row->parent];
	return row;
}

/** With a path, only the holder that retains its block is shown. */
static bool is_wanted(const struct ht_holders_query *query, const struct ht_holder *row)
{
	const struct ht_holders *holders = query->holders;

	if (!query->path)
		return true;

	uint32_t own = holders->rows[query->path->items[query->path->count - 1].node];
	return own != HT_NODE_NONE && top_of(holders, &holders->items[own]) == top_of(holders, row);
}

static void put_tree(struct ht_result *report, const struct ht_holders_query *query)
{
	const struct ht_holders *holders = query->holders;
	struct ht_result *tables[HT_HOLDERS_MAX_DEPTH + 2] = { ht_put_child(report) };
	struct ht_cut cuts[HT_HOLDERS_MAX_DEPTH + 2] = { { query->top } };
	bool shows_all = query->top == SIZE_MAX || query->folds;
	bool pruned = false;
	uint32_t deepest = 0;
	ht_scoped(ht_buffer) label = { 0 };

	ht_vector_for_each(index, &holders->order) {
		const struct ht_holder *row = &holders->items[*index];
		struct ht_result *table = tables[row->depth];
		if (row->depth > deepest || !is_wanted(query, row))
			continue;
		deepest = row->depth;
		if (!ht_cut_shows(&cuts[row->depth], row->retained.weight)) {
			pruned |= row->depth > 0;
			continue;
		}
		put_keys(table, holders, row);
		ht_buffer_clear(&label);
		add_label(&label, row, true);
		ht_put_buffer(table, &label);
		ht_put_series(table, row->series.items,
			      holders->images > 2 && growth_of(row) ? row->series.count : 0);
		tables[++deepest] = ht_put_child(table);
		cuts[deepest] = (struct ht_cut){ shows_all	       ? SIZE_MAX :
						 deepest > SHOWN_DEPTH ? 0 :
									 SHOWN_BRANCHES };
	}
	ht_cut_note_bytes(&cuts[0], tables[0]);
	if (pruned && !cuts[0].hidden.count)
		ht_result_set_note(tables[0], "small branches are left out; --top 0 shows all");
}

static void put_flat(struct ht_result *table, const struct ht_holders_query *query)
{
	const struct ht_holders *holders = query->holders;
	size_t tops = 0;

	ht_vector_for_each(index, &holders->order) {
		const struct ht_holder *row = &holders->items[*index];
		tops += row->depth == 0;
		if (tops > query->top)
			break;
		ht_put_text(table, top_of(holders, row)->name);
		ht_put_unsigned(table, row->depth);
		put_keys(table, holders, row);
	}
}

static void put_step(struct ht_result *table, const struct ht_graph *graph, struct ht_step step)
{
	const struct ht_root *root = ht_graph_root(graph, step.node);
	const struct ht_node *block = root ? NULL : &graph->blocks.items[step.node];
	ht_scoped(ht_buffer) text = { 0 };

	ht_put_text(table, root ? root->name : NULL);
	ht_put_text(table, root ? ht_holder_kind_name(root->kind) : "block");
	ht_put_text(table, root ? root->type : block->type);
	if (root ? root->type : block->type)
		ht_put_bool(table, block && block->basis > HT_BASIS_POINTER);
	if (block || root->address)
		ht_put_address(ht_skip_to(table, "address"), root ? root->address : block->address);
	if (block)
		ht_put_unsigned(table, block->size_bytes);
	if (root)
		add_root_name(&text, root->kind, root->name, root->is_task);
	else
		ht_add_type(&text, block->type ?: "untyped block",
			    block->type && block->basis > HT_BASIS_POINTER);
	ht_put_buffer(ht_skip_to(table, "Step"), &text);
	if (!step.edge) {
		ht_skip_to(table, NULL);
		return;
	}

	const char *member = graph->members.items[step.edge->member];
	ht_put_text(table, member);
	ht_put_unsigned(table, step.edge->offset);
	ht_put_bool(table, step.edge->interior);
	if (member && member[0] == '(')
		ht_put_text(table, member);
	else
		ht_put_textf(table, "%s%s+%" PRIu32 "%s", member ?: "", member ? " at " : "offset ",
			     step.edge->offset, step.edge->interior ? ", to the interior" : "");
}

/** People see the two ends of a long path. */
static void put_path(struct ht_result *table, const struct ht_holders_query *query)
{
	const struct ht_path *path = query->path;
	struct ht_cut cut = ht_cut_rows(HT_MAX(query->top, 2), path->count);

	for (size_t i = 0; i < path->count; i++) {
		if (i < cut.shown / 2 || i >= cut.shown / 2 + cut.hidden.count)
			put_step(table, query->holders->graph, path->items[i]);
	}
	ht_cut_note(&cut, table, NULL, "%s steps after the first %zu are left out",
		    ht_grouped((int64_t)cut.hidden.count).text, cut.shown / 2);
}

static void add_path_headline(struct ht_buffer *text, const struct ht_graph *graph,
			      const struct ht_path *path)
{
	const struct ht_root *root = ht_graph_root(graph, path->items[0].node);
	uint32_t block = path->items[path->count - 1].node;

	ht_buffer_printf(text, "The block at 0x%" PRIx64, graph->blocks.items[block].address);
	if (!root) {
		ht_buffer_printf(text, " is %slost: no root leads to it",
				 graph->unseen ? "possibly " : "");
		return;
	}
	ht_buffer_add_text(text, " is reached from ");
	add_root_name(text, root->kind, root->name, root->is_task);
	if (graph->reach[block] == HT_REACH_INTERIOR)
		ht_buffer_add_text(text, ", but only through an interior pointer");
}

/** Names the holders that grew most, since the tree is in order of size. */
static void add_growers(struct ht_buffer *text, const struct ht_holders *holders)
{
	const struct ht_holder *best[NAMED_GROWERS + 1] = { 0 };

	ht_vector_for_each(row, holders) {
		if (row->depth || growth_of(row) <= 0)
			continue;
		best[NAMED_GROWERS] = row;
		for (size_t i = NAMED_GROWERS;
		     i > 0 && (!best[i - 1] || growth_of(best[i - 1]) < growth_of(row)); i--)
			HT_SWAP(best[i - 1], best[i]);
	}
	ht_buffer_printf(text, "Over %zu images, %s", holders->images,
			 best[0] ? "" : "no holder grew");
	for (size_t i = 0; i < NAMED_GROWERS && best[i]; i++) {
		ht_buffer_add_text(text, i ? "; " : "");
		if (best[i]->kind == HT_HOLDER_SHARED)
			ht_buffer_printf(text, "what %s share", best[i]->name);
		else
			add_label(text, best[i], false);
		ht_buffer_printf(text, i ? " by %s" : " grew by %s bytes",
				 ht_grouped(growth_of(best[i])).text);
	}
}

static void put_headline(struct ht_result *report, const struct ht_holders_query *query)
{
	const struct ht_holders *holders = query->holders;
	ht_scoped(ht_buffer) text = { 0 };

	if (query->path) {
		add_path_headline(&text, holders->graph, query->path);
	} else if (holders->images > 1) {
		add_growers(&text, holders);
	} else if (holders->order.count) {
		const struct ht_holder *largest = &holders->items[holders->order.items[0]];
		ht_buffer_add_text(&text, "Largest holder: ");
		add_label(&text, largest, false);
		ht_add_amount(&text, ", with ", largest->retained);
	} else {
		ht_buffer_add_text(&text, "Nothing holds any block");
	}
	ht_put_buffer(report, &text);
}

static void add_legend(struct ht_buffer *text, const struct ht_graph *graph, struct ht_amount lost)
{
	struct ht_amount interior = ht_graph_amount(graph, HT_REACH_INTERIOR);

	ht_buffer_add_text(text, "\nA holder's bytes are those that only it keeps alive.");
	if (interior.count)
		ht_add_amount(text,
			      " That includes what only interior pointers lead to: ", interior);
	ht_buffer_add_text(text, interior.count ? "." : "");
	if (lost.count)
		ht_add_amount(text, " No root leads to ", lost);
	ht_buffer_add_text(text, lost.count ? ": see 'heaptally leaks'." : "");
}

struct ht_error *ht_holders_report(const struct ht_holders_query *query, struct ht_result **ret)
{
	const struct ht_graph *graph = query->holders->graph;
	struct ht_amount lost = ht_graph_amount(graph, HT_REACH_LOST);
	ht_scoped(ht_buffer) text = { 0 };

	HT_TRY(ht_result_create(query->path ? path_report_columns : report_columns, ret));
	put_headline(*ret, query);
	ht_graph_add_summary(&text, query->run, graph);
	if (query->path)
		ht_buffer_add_text(
			&text,
			"\nAny word that has a block's address counts, so a step may be stale.");
	else
		add_legend(&text, graph, lost);
	ht_put_buffer(*ret, &text);
	ht_put_dump(*ret, &query->run->dumps.items[graph->dump]);
	ht_put_unsigned(*ret, query->holders->images);
	if (!graph->unseen)
		ht_put_amount(*ret, lost);
	if (query->path)
		put_path(ht_put_child(ht_skip_to(*ret, "path")), query);
	put_tree(ht_skip_to(*ret, "holders"), query);
	put_flat(ht_put_child(*ret), query);
	return ht_result_check(*ret);
}

struct ht_error *ht_holders_profile(const struct ht_holders *holders, struct ht_stacks *stacks,
				    struct ht_profile **ret)
{
	// A stack runs from its innermost frame, so the holder is the last here.
	uint32_t locations[HT_HOLDERS_MAX_DEPTH + 1];
	ht_scoped(ht_buffer) text = { 0 };
	uint32_t label = 0;

	HT_TRY(ht_profile_create(stacks, HT_UNIT_BYTES, ret));
	HT_TRY(ht_profile_label(*ret, (struct ht_label){ HT_PID_UNKNOWN }, &label));
	ht_vector_for_each(index, &holders->order) {
		const struct ht_holder *row = &holders->items[*index];
		uint32_t *innermost = &locations[HT_HOLDERS_MAX_DEPTH - row->depth];
		uint32_t stack = 0;
		ht_buffer_clear(&text);
		add_label(&text, row, false);
		HT_TRY(ht_buffer_check(&text));
		struct ht_location like = { .frames = &(struct ht_frame){ ht_buffer_text(&text) },
					    .frame_count = 1,
					    .kind = HT_ADDRESS_NONE };
		HT_TRY(ht_stacks_add_named(stacks, &like, innermost));
		if (!row->own.count)
			continue;
		HT_TRY(ht_stacks_add(stacks, innermost, row->depth + 1, &stack));
		HT_TRY(ht_profile_add(*ret, stack, label, row->own));
	}
	return NULL;
}
