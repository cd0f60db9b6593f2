/* Follows the globals that are typed as pointers, to freed blocks and to the culprits of damage. */
#include <inttypes.h>

#include "heaptally/base/buffer.h"
#include "heaptally/base/sorted.h"
#include "inspect/steps.h"

enum { MOST_DEPTH = 16, MOST_STEPS = 1 << 22 };

/** The way from a variable down to one of its parts. */
struct path {
	const struct path *outer;
	/** NULL for an array's element. */
	const char *name;
	uint64_t index;
	unsigned depth;
};

struct search {
	struct ht_walker *walker;
	/** The problems that the walk itself found. */
	size_t damage_count;
	uint64_t steps_left;
};

// NOLINTNEXTLINE(misc-no-recursion): MOST_DEPTH bounds it
static void add_path(struct ht_buffer *text, const struct path *path)
{
	if (path->outer)
		add_path(text, path->outer);
	if (!path->name)
		ht_buffer_printf(text, "[%" PRIu64 "]", path->index);
	else if (*path->name)
		ht_buffer_printf(text, "%s%s", path->outer ? "." : "", path->name);
}

static void name_variable(struct ht_walker *walker, struct ht_problem *problem,
			  const struct path *path)
{
	ht_scoped(ht_buffer) text = { 0 };

	if (problem->variable)
		return;
	add_path(&text, path);
	problem->variable = ht_arena_printf(&walker->walk->arena, "%s", ht_buffer_text(&text));
	ht_walker_fail(walker, problem->variable ? ht_buffer_check(&text) : &ht_out_of_memory);
}

static bool is_root(const struct ht_walk *walk, uint64_t address)
{
	const struct ht_range *root =
		ht_last_up_to(walk->roots.items, walk->roots.count, sizeof(*root), address);

	return root && ht_range_has(*root, address);
}

static void visit_pointer(const struct search *search, struct ht_object pointer,
			  const struct path *path)
{
	struct ht_walker *walker = search->walker;
	struct ht_walk *walk = walker->walk;
	uint64_t value = is_root(walk, pointer.address) ? ht_object_value(walker, pointer) : 0;
	const struct ht_chunk *chunk = value ? ht_walker_chunk_at(walker, value) : NULL;
	size_t count = walk->problems.count;

	// Some boards give the heap a region that also holds the program's constants.
	struct ht_memory constants = { walker->constants.items, walker->constants.count };
	if (!chunk || value < chunk->payload || ht_memory_at(&constants, value).bytes)
		return;
	for (size_t i = 0; i < search->damage_count; i++) {
		if (walk->problems.items[i].culprit.address == chunk->payload) {
			name_variable(walker, &walk->problems.items[i], path);
			return;
		}
	}
	if (chunk->state != HT_CHUNK_FREE && chunk->state != HT_CHUNK_DELAYED)
		return;
	// Once merged with its neighbours, a block has lost its start and size.
	struct ht_chunk freed = { .payload = value, .pid = HT_PID_UNKNOWN };
	ht_walker_report(walker, HT_PROBLEM_DANGLING, value,
			 chunk->state == HT_CHUNK_DELAYED ? chunk : &freed,
			 "the pointer at 0x%" PRIx64 " leads into freed memory", pointer.address);
	if (walk->problems.count > count)
		name_variable(walker, &walk->problems.items[count], path);
}

/** Unions are left out: nothing tells which member is in use. */
// NOLINTNEXTLINE(misc-no-recursion): MOST_DEPTH bounds it
static void visit(struct search *search, struct ht_object object, const struct path *path)
{
	struct ht_walker *walker = search->walker;
	const struct ht_member *members = NULL;
	struct path inner = { path, .depth = path->depth + 1 };

	if (!object.type || path->depth > MOST_DEPTH || search->steps_left == 0)
		return;
	search->steps_left--;
	if (object.type->kind == HT_DATA_POINTER) {
		visit_pointer(search, object, path);
	} else if (object.type->kind == HT_DATA_STRUCT) {
		size_t count = ht_type_members(walker->types, object.type, &members);
		for (size_t i = 0; i < count; i++) {
			inner.name = members[i].name ?: "";
			visit(search,
			      (struct ht_object){ object.address + members[i].offset,
						  members[i].type },
			      &inner);
		}
	} else if (object.type->kind == HT_DATA_ARRAY &&
		   ht_type_target(walker->types, object.type)->kind != HT_DATA_NUMBER) {
		uint64_t count = HT_MIN(object.type->count, MOST_STEPS);
		for (; inner.index < count && search->steps_left; inner.index++)
			visit(search, ht_object_element(walker, object, inner.index), &inner);
	}
}

void ht_walker_find_dangling(struct ht_walker *walker)
{
	struct search search = { walker, walker->walk->problems.count, MOST_STEPS };

	for (size_t i = 0; i < ht_types_variable_count(walker->types); i++) {
		const struct ht_variable *variable = ht_types_variable(walker->types, i);
		if (is_root(walker->walk, variable->address))
			visit(&search,
			      (struct ht_object){ variable->address,
						  ht_variable_type(walker->types, variable) },
			      &(struct path){ .name = variable->name });
	}
}
