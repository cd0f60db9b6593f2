/* A tree of callers as compact text. */
#include <string.h>

#include "heaptally/base/text.h"
#include "view/perf/parts.h"

enum { LINE_WIDTH = 100, LONGEST_NAME = 80, SHARE_WIDTH = 7, INDENT = 2 };

void ht_hotspot_add_brief(struct ht_buffer *text, const char *name, size_t most)
{
	ht_scoped(ht_buffer) bare = { 0 };
	size_t depth = 0;

	for (const char *at = strlen(name) > most ? name : ""; *at; at++) {
		depth -= depth && *at == '>' && at[-1] != '-';
		if (depth == 0)
			ht_buffer_add(&bare, at, 1);
		// A bracket that opens a Rust name holds its type, not its arguments.
		if (*at == '<' && at != name && depth++ == 0)
			ht_buffer_add_text(&bare, "..");
	}
	text->failed |= bare.failed;
	// With operator< the brackets do not pair.
	ht_text_add_short(text, bare.count && depth == 0 ? ht_buffer_text(&bare) : name, most);
}

struct drawing {
	struct ht_buffer *text;
	const struct ht_recording *recording;
	const struct ht_call_tree *tree;
	/** Nodes this deep are left out. */
	unsigned depth_limit;
	size_t line_start;
};

static void start_line(struct drawing *drawing, int indent)
{
	ht_buffer_add_text(drawing->text, drawing->text->count ? "\n" : "");
	drawing->line_start = drawing->text->count;
	ht_buffer_printf(drawing->text, "%*s", indent, "");
}

static void add_name(struct ht_buffer *text, const struct ht_call_node *node)
{
	if (node->name) {
		ht_hotspot_add_brief(text, node->name, LONGEST_NAME);
	} else {
		ht_buffer_add_text(text, node->dso ? "(unnamed in " : "(unnamed");
		ht_text_add_short(text, node->dso ? node->dso : "", LONGEST_NAME);
		ht_buffer_add_text(text, ")");
	}
	ht_buffer_add_text(text, node->inlined ? " (inlined)" : "");
}

/** The index past all that is below the node at @p index. */
static size_t past_subtree(const struct ht_call_tree *tree, size_t index)
{
	size_t past = index + 1;

	while (past < tree->count && tree->items[past].depth > tree->items[index].depth)
		past++;
	return past;
}

/** What lies beyond is the same in every program. @p node must have a caller. */
static bool is_called_by_runtime(const struct ht_call_node *node)
{
	return (node->name && strcmp(node->name, "main") == 0) ||
	       (node[1].name && strstr(node[1].name, "__rust_begin_short_backtrace") &&
		node[1].amount.weight == node->amount.weight);
}

static void draw_branches(struct drawing *drawing, size_t first, size_t past, int indent);

static void draw_branch(struct drawing *drawing, size_t index, size_t past, int indent)
{
	const struct ht_call_node *node = &drawing->tree->items[index];

	start_line(drawing, indent);
	ht_buffer_printf(drawing->text, "%5.1f%% ",
			 ht_recording_percent(drawing->recording, node->amount.weight));
	for (add_name(drawing->text, node); ++index < past; add_name(drawing->text, ++node)) {
		if (is_called_by_runtime(node))
			return;
		if (node[1].depth >= drawing->depth_limit) {
			ht_buffer_add_text(drawing->text, " <- ...");
			return;
		}
		if (node[1].amount.weight != node->amount.weight) {
			draw_branches(drawing, index, past, indent + INDENT);
			return;
		}
		size_t length = node[1].name ? HT_MIN(strlen(node[1].name), LONGEST_NAME) : 0;
		if (drawing->text->count - drawing->line_start + length > LINE_WIDTH)
			start_line(drawing, indent + SHARE_WIDTH);
		ht_buffer_add_text(drawing->text, " <- ");
	}
}

static void draw_branches(struct drawing *drawing, size_t first, size_t past, int indent)
{
	while (first < past) {
		size_t next = past_subtree(drawing->tree, first);

		draw_branch(drawing, first, next, indent);
		first = next;
	}
}

void ht_hotspot_draw_callers(struct ht_buffer *text, const struct ht_recording *recording,
			     const struct ht_call_tree *tree, size_t room_bytes)
{
	struct drawing drawing = { text, recording, tree, .depth_limit = 1 };

	ht_vector_for_each(node, tree)
		drawing.depth_limit = HT_MAX(drawing.depth_limit, node->depth + 1);
	for (;; drawing.depth_limit -= HT_MAX(drawing.depth_limit / 8, 1)) {
		ht_buffer_clear(text);
		draw_branches(&drawing, 0, tree->count, 0);
		if (text->count <= room_bytes || drawing.depth_limit == 1)
			return;
	}
}
