/* Gives blocks their types by following declared pointers, starting from the globals. */
#include <inttypes.h>

#include "heaptally/base/sorted.h"
#include "heaptally/program/naming/symbol_names.h"
#include "inspect/scan/state.h"

/** Damaged debug information may nest a type in itself. */
enum { MOST_NESTING = 32 };

/** Offers for this many neighbouring blocks are taken together, while those are in the cache. */
enum { BLOCKS_PER_BATCH = 2048, LOOKAHEAD = 16 };

/** The type that a pointer declares for the block that it leads to. */
struct offer {
	const struct ht_data_type *type;
	uint32_t block;
	enum ht_type_basis basis;
};

struct offers {
	HT_VECTOR_OF(struct offer);
};

/** The nodes that have just got a type, and what their pointers offer in turn. */
struct queue {
	HT_VECTOR_OF(uint32_t);
	struct offers offers;
};

static void queue_deinit(struct queue *queue)
{
	ht_vector_deinit(queue);
	ht_vector_deinit(&queue->offers);
}

struct ht_error *ht_scan_keep_text(struct ht_scan *scan, const char **ret)
{
	HT_TRY(ht_buffer_check(&scan->text));
	*ret = ht_intern_text(&scan->input->program->stacks->strings, ht_buffer_text(&scan->text),
			      scan->text.count);
	ht_buffer_clear(&scan->text);
	return *ret ? NULL : &ht_out_of_memory;
}

bool ht_scan_add_type_name(struct ht_scan *scan, const struct ht_data_type *type)
{
	const struct ht_data_type *layers[MOST_NESTING];
	size_t count = 0;

	for (; type && (type->kind == HT_DATA_POINTER || type->kind == HT_DATA_ARRAY) &&
	       count < MOST_NESTING;
	     type = ht_type_target(scan->types, type))
		layers[count++] = type;
	bool is_void = count && (!type || (type->kind == HT_DATA_OPAQUE && !type->name));
	if (!is_void && (!type || !type->name))
		return false;
	ht_buffer_add_text(&scan->text, is_void ? "void" : type->name);
	for (bool first = true; count-- > 0; first = false) {
		if (layers[count]->kind == HT_DATA_ARRAY)
			ht_buffer_printf(&scan->text, "[%" PRIu64 "]", layers[count]->count);
		else
			ht_buffer_add_text(&scan->text, first ? " *" : "*");
	}
	return true;
}

struct ht_error *ht_scan_member(struct ht_scan *scan, const char *name, uint32_t *ret)
{
	const char *kept = NULL;

	HT_TRY(ht_intern_add(&scan->member_ids, name, strlen(name), ret));
	if (++*ret < scan->graph->members.count)
		return NULL;
	kept = ht_intern_text(&scan->input->program->stacks->strings, name, strlen(name));
	return kept ? ht_vector_push(&scan->graph->members, kept) : &ht_out_of_memory;
}

/** The member of a struct that @p offset lies in, or NULL. */
static const struct ht_member *member_at(struct ht_types *types, const struct ht_data_type *type,
					 uint64_t offset)
{
	const struct ht_member *members = NULL;

	for (size_t i = ht_type_members(types, type, &members); i-- > 0;) {
		const struct ht_data_type *inner = members[i].type;
		bool is_flexible = inner->kind == HT_DATA_ARRAY && inner->count == 0;
		if (offset >= members[i].offset &&
		    (offset - members[i].offset < inner->size_bytes || is_flexible))
			return &members[i];
	}
	return NULL;
}

/** Descends to what lies at the slot's offset, and leaves the way there in the scan's text. */
static void resolve(struct ht_scan *scan, struct ht_slot *slot)
{
	const struct ht_data_type *type = slot->owner;
	uint64_t offset = slot->offset;

	for (size_t depth = 0; type && depth < MOST_NESTING; depth++) {
		if (type->kind == HT_DATA_ARRAY) {
			type = ht_type_target(scan->types, type);
			offset %= type && type->size_bytes ? type->size_bytes : 1;
			ht_buffer_add_text(&scan->text, "[]");
			continue;
		}
		// Nothing tells which member of a union is in use.
		slot->is_pointer = type->kind == HT_DATA_UNION ||
				   (type->kind == HT_DATA_POINTER && offset == 0);
		if (type->kind == HT_DATA_POINTER && offset == 0)
			slot->target = ht_type_target(scan->types, type);
		const struct ht_member *member =
			type->kind == HT_DATA_STRUCT ? member_at(scan->types, type, offset) : NULL;
		if (!member)
			return;
		if (member->name)
			ht_buffer_printf(&scan->text, "%s%s", scan->text.count ? "." : "",
					 member->name);
		offset -= member->offset;
		type = member->type;
	}
}

struct ht_error *ht_scan_slot(struct ht_scan *scan, const struct ht_data_type *type,
			      uint64_t offset, struct ht_slot *ret)
{
	const struct ht_data_type *element =
		type->kind == HT_DATA_ARRAY ? ht_type_target(scan->types, type) : NULL;

	offset %= element && element->size_bytes ? element->size_bytes : UINT64_MAX;
	uint32_t hash = ht_index_hash(type->id, offset);
	ht_index_for_each(i, &scan->slot_index, hash) {
		*ret = scan->slots.items[i];
		if (ret->owner == type && ret->offset == offset)
			return NULL;
	}
	*ret = (struct ht_slot){ type, offset };
	resolve(scan, ret);
	HT_TRY(ht_buffer_check(&scan->text));
	if (scan->text.count)
		HT_TRY(ht_scan_member(scan, ht_buffer_text(&scan->text), &ret->member));
	ht_buffer_clear(&scan->text);
	HT_TRY(ht_index_add(&scan->slot_index, hash, scan->slots.count));
	return ht_vector_push(&scan->slots, *ret);
}

static bool is_record(const struct ht_data_type *type)
{
	return type->kind == HT_DATA_STRUCT || type->kind == HT_DATA_UNION;
}

/** A pointer to a number or a pointer is taken to lead to an array of them. */
static struct ht_error *set_type(struct ht_scan *scan, uint32_t block,
				 const struct ht_data_type *type, enum ht_type_basis basis)
{
	while (scan->block_names.count <= type->id)
		HT_TRY(ht_vector_push(&scan->block_names, NULL));

	const char **name = &scan->block_names.items[type->id];
	if (!*name && ht_scan_add_type_name(scan, type)) {
		if (type->kind == HT_DATA_NUMBER || type->kind == HT_DATA_POINTER)
			ht_buffer_add_text(&scan->text, "[]");
		HT_TRY(ht_scan_keep_text(scan, name));
	}
	scan->node_types.items[block] = type;
	scan->graph->blocks.items[block].type = *name;
	scan->graph->blocks.items[block].basis = basis;
	return NULL;
}

/**
 * Offers @p block the type that a pointer declares. Of several the largest wins, as the smaller
 * ones are its list link or its base class.
 */
static struct ht_error *offer(struct ht_scan *scan, uint32_t block, const struct ht_data_type *type,
			      enum ht_type_basis basis, struct queue *queue)
{
	struct ht_node *node = &scan->graph->blocks.items[block];
	const struct ht_data_type *old = scan->node_types.items[block];

	if (type->size_bytes > node->usable_bytes || type->kind == HT_DATA_FUNCTION ||
	    (type->kind == HT_DATA_OPAQUE && !type->name))
		return NULL;
	if (basis != HT_BASIS_POINTER ?
		    old || node->type :
		    node->basis == HT_BASIS_POINTER && old->size_bytes >= type->size_bytes)
		return NULL;
	HT_TRY(set_type(scan, block, type, basis));
	return ht_vector_push(queue, block);
}

/** A block is an array of its type if every pointer in it lies where that would have one. */
static struct ht_error *find_stride(struct ht_scan *scan, uint32_t block, uint64_t *ret)
{
	const struct ht_data_type *type = scan->node_types.items[block];
	struct ht_slot slot;

	*ret = UINT64_MAX;
	if (!type->size_bytes ||
	    scan->graph->blocks.items[block].usable_bytes / 2 < type->size_bytes)
		return NULL;
	ht_edges_for_each(edge, scan->graph, block) {
		if (edge->offset < type->size_bytes || edge->interior ||
		    edge->member == HT_MEMBER_DOUBTFUL)
			continue;
		HT_TRY(ht_scan_slot(scan, type, edge->offset % type->size_bytes, &slot));
		// A type that points to its own kind is a link at the start of something larger.
		if (!slot.is_pointer || slot.target == type)
			return NULL;
	}
	*ret = type->size_bytes;
	return NULL;
}

static struct ht_error *follow(struct ht_scan *scan, uint32_t node, enum ht_type_basis basis,
			       struct queue *queue)
{
	const struct ht_data_type *type = scan->node_types.items[node];
	uint64_t stride = UINT64_MAX;
	struct ht_slot slot;

	if (node < scan->graph->blocks.count)
		HT_TRY(find_stride(scan, node, &stride));
	ht_edges_for_each(edge, scan->graph, node) {
		// Past the first element, an array is only a guess unless its elements are
		// pointers.
		bool is_sure = edge->offset < stride || type->kind == HT_DATA_POINTER;
		HT_TRY(ht_scan_slot(scan, type,
				    edge->offset < stride ? edge->offset : edge->offset % stride,
				    &slot));
		if (edge->member == HT_MEMBER_DOUBTFUL && !(slot.is_pointer && is_sure))
			continue;
		edge->member = slot.member;
		struct offer next = { slot.target, edge->to, is_sure ? basis : HT_BASIS_LIKENESS };
		if (!edge->interior && next.type)
			HT_TRY(ht_vector_push(&queue->offers, next));
	}
	return NULL;
}

/** Sorts many offers by batch: in a large tangle, jumping about would take most of the time. */
static struct ht_error *sort_offers(struct offers *offers, size_t block_count)
{
	size_t batches = block_count / BLOCKS_PER_BATCH + 1;

	if (offers->count < BLOCKS_PER_BATCH || offers->count < batches)
		return NULL;

	ht_cleanup_free size_t *starts = ht_new_array(size_t, batches + 1);
	ht_cleanup_free struct offers sorted = { .count = offers->count };
	if (!starts)
		return &ht_out_of_memory;
	HT_TRY(ht_vector_reserve(&sorted, offers->count));
	ht_vector_for_each(next, offers)
		starts[next->block / BLOCKS_PER_BATCH + 1]++;
	for (size_t i = 1; i < batches; i++)
		starts[i] += starts[i - 1];
	ht_vector_for_each(next, offers)
		sorted.items[starts[next->block / BLOCKS_PER_BATCH]++] = *next;
	HT_SWAP(*offers, sorted);
	return NULL;
}

/** Even in order, the nodes of one round lie too far apart for the CPU to load them ahead. */
__attribute__((always_inline)) static inline void prefetch(const struct ht_scan *scan,
							   uint32_t node)
{
	if (node >= scan->graph->blocks.count)
		return;
	__builtin_prefetch(&scan->node_types.items[node]);
	__builtin_prefetch(&scan->graph->blocks.items[node].usable_bytes);
	__builtin_prefetch(&scan->graph->blocks.items[node].magic);
}

/** Follows the pointers of the queued nodes, and of all that get a type that way. */
static struct ht_error *drain(struct ht_scan *scan, struct queue *queue)
{
	const struct ht_graph *graph = scan->graph;

	while (queue->count) {
		queue->count = ht_graph_sort_queue(graph, queue->items, queue->count);
		ht_vector_for_each(node, queue) {
			if (node - queue->items + LOOKAHEAD < (ptrdiff_t)queue->count) {
				prefetch(scan, node[LOOKAHEAD]);
				__builtin_prefetch(&graph->first_edges.items[node[LOOKAHEAD]]);
				__builtin_prefetch(ht_graph_first_edge(graph, node[LOOKAHEAD / 2]));
			}
			bool is_sure = *node >= graph->blocks.count ||
				       graph->blocks.items[*node].basis == HT_BASIS_POINTER;
			HT_TRY(follow(scan, *node, is_sure ? HT_BASIS_POINTER : HT_BASIS_LIKENESS,
				      queue));
		}
		queue->count = 0;
		HT_TRY(sort_offers(&queue->offers, graph->blocks.count));
		ht_vector_for_each(next, &queue->offers) {
			if (next - queue->offers.items + LOOKAHEAD < (ptrdiff_t)queue->offers.count)
				prefetch(scan, next[LOOKAHEAD].block);
			HT_TRY(offer(scan, next->block, next->type, next->basis, queue));
		}
		queue->offers.count = 0;
	}
	return NULL;
}

struct ht_error *ht_scan_assume_type(struct ht_scan *scan, uint32_t block,
				     const struct ht_data_type *type)
{
	ht_scoped(queue) queue = { 0 };

	HT_TRY(offer(scan, block, type, HT_BASIS_LIKENESS, &queue));
	return drain(scan, &queue);
}

struct vtable {
	struct ht_range range;
	const char *symbol;
	/** Of its class, once a block points to it. */
	const char *name;
	const struct ht_data_type *type;
};

/** "_ZTVN3geo6CircleE" demangles to "vtable for geo::Circle", whose tag is "Circle". */
static struct ht_error *name_class(struct ht_scan *scan, struct vtable *vtable)
{
	const char *name = ht_demangle(&scan->graph->arena, vtable->symbol, HT_NAMES_FULL);

	if (!name)
		return &ht_out_of_memory;

	struct ht_span rest = ht_span_of(name);
	ht_span_take_prefix(&rest, "vtable for ");
	const char *colon = memrchr(rest.text, ':', strcspn(rest.text, "<"));
	vtable->type = ht_types_find(scan->types, colon ? colon + 1 : rest.text);
	ht_buffer_add_text(&scan->text, rest.text);
	return ht_scan_keep_text(scan, &vtable->name);
}

/** An object's vtable tells its class, where a pointer to it may declare only a base class. */
static struct ht_error *apply_vtable(struct ht_scan *scan, uint32_t block, struct vtable *vtable,
				     struct queue *queue)
{
	struct ht_node *node = &scan->graph->blocks.items[block];
	const struct ht_data_type *declared = scan->node_types.items[block];

	if (declared && !is_record(declared))
		return NULL;
	if (!vtable->name)
		HT_TRY(name_class(scan, vtable));
	if (vtable->type && vtable->type->size_bytes > node->usable_bytes)
		return NULL;
	node->type = vtable->name;
	node->basis = node->basis == HT_BASIS_POINTER ? HT_BASIS_POINTER : HT_BASIS_VTABLE;
	if (!vtable->type)
		return NULL;
	scan->node_types.items[block] = vtable->type;
	return ht_vector_push(queue, block);
}

static struct ht_error *read_vtables(struct ht_scan *scan, struct queue *queue)
{
	ht_scoped_vector(struct vtable) vtables = { 0 };
	uint64_t word = 0;

	ht_vector_for_each(image, &scan->input->program->images) {
		ht_vector_for_each(symbol, &image->elf->data) {
			uint64_t start = symbol->address + image->offset;
			struct vtable vtable = { { start, start + symbol->size_bytes },
						 symbol->name };
			if (strncmp(symbol->name, "_ZTV", strlen("_ZTV")) == 0)
				HT_TRY(ht_vector_push(&vtables, vtable));
		}
	}
	ht_vector_sort(&vtables, ht_compare_uint64);
	for (uint32_t block = 0; vtables.count && block < scan->graph->blocks.count; block++) {
		if (!ht_memory_number(scan->input->memory, scan->payloads[block],
				      scan->walk->word_bytes, &word))
			continue;
		// The pointer skips the table's header, so it lies past the symbol's start.
		size_t below =
			ht_count_below(vtables.items, vtables.count, sizeof(*vtables.items), word);
		if (below && word < vtables.items[below - 1].range.end)
			HT_TRY(apply_vtable(scan, block, &vtables.items[below - 1], queue));
	}
	return NULL;
}

struct ht_error *ht_scan_follow_types(struct ht_scan *scan)
{
	ht_scoped(queue) queue = { 0 };

	for (uint32_t node = (uint32_t)scan->graph->blocks.count;
	     node < ht_graph_node_count(scan->graph); node++) {
		if (scan->node_types.items[node])
			HT_TRY(ht_vector_push(&queue, node));
	}
	HT_TRY(drain(scan, &queue));
	HT_TRY(read_vtables(scan, &queue));
	return drain(scan, &queue);
}
