#include "heaptally/analyze/cause.h"

#include <string.h>

#include "heaptally/base/text.h"

/** One call makes no more allocations than this between two that it keeps. */
enum { MOST_SEQUENCES_APART = 6 };

/** What a part's blocks are to a resource. */
enum role { ROLE_COUNTED, ROLE_CONTENTS, ROLE_TABLE, ROLE_NONE };

struct member {
	struct ht_leak_part *part;
	struct ht_call call;
	bool is_cut;
	enum role role;
	const struct ht_resource_type *resource;
	/** The member that stands for its call, which may be itself. */
	struct member *lead;
	/** Links a lead's members, from the lead on. */
	struct member *next;
};

struct merger {
	const struct ht_stacks *stacks;
	const struct ht_wrappers *wrappers;
	/** The members of one scope, the best leads first. */
	struct member *first;
	struct member *end;
};

static bool passes_through(const struct ht_stacks *stacks, uint32_t stack, const char *functions)
{
	ht_frames_for_each(walk, stacks, stack) {
		if (ht_function_is_listed(functions, walk.frame->function))
			return true;
	}
	return false;
}

static void find_role(const struct merger *merger, struct member *member)
{
	const char *site = member->part->site.function;

	member->role = ROLE_NONE;
	ht_vector_for_each(row, &merger->wrappers->resources) {
		const struct ht_resource_type *type = *row;
		enum role role = ht_function_is_listed(type->sites, site)    ? ROLE_COUNTED :
				 ht_function_is_listed(type->contents, site) ? ROLE_CONTENTS :
				 ht_function_is_listed(type->table, site)    ? ROLE_TABLE :
									       ROLE_NONE;
		if (role == ROLE_NONE ||
		    (role == ROLE_COUNTED && type->within &&
		     !passes_through(merger->stacks, member->part->stack, type->within)))
			continue;
		member->role = role;
		member->resource = type;
		return;
	}
}

static bool same_scope(const struct member *a, const struct member *b)
{
	return memcmp(a->part->scope, b->part->scope, sizeof(a->part->scope)) == 0;
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left;
	const struct member *b = right;

	return memcmp(a->part->scope, b->part->scope, sizeof(a->part->scope))	      ?:
		       HT_COMPARE(a->part->rank, b->part->rank)			      ?:
		       HT_COMPARE(a->role == ROLE_TABLE, b->role == ROLE_TABLE)	      ?:
		       HT_COMPARE(!a->call.caller.function, !b->call.caller.function) ?:
		       HT_COMPARE(a->role, b->role)				      ?:
		       HT_COMPARE(b->part->amount.weight, a->part->amount.weight)     ?:
		       HT_COMPARE(a->part, b->part);
}

static bool may_join(const struct member *member, const struct member *lead)
{
	return lead->part->rank == member->part->rank || lead->part->is_proven;
}

/** Whether the backtraces agree outside the calling functions, as far as both go. */
static bool same_way_there(const struct merger *merger, const struct member *a,
			   const struct member *b)
{
	struct ht_stack x = ht_stacks_get(merger->stacks, a->part->stack);
	struct ht_stack y = ht_stacks_get(merger->stacks, b->part->stack);

	for (size_t i = a->call.caller.location_index + 1, j = b->call.caller.location_index + 1;
	     i < x.depth && j < y.depth; i++, j++) {
		if (x.locations[i] != y.locations[j])
			return false;
	}
	return true;
}

/** The same line of the same function; or, for what is written to a resource, any line of it. */
static bool same_call(const struct merger *merger, const struct member *member,
		      const struct member *lead)
{
	const struct ht_site *a = &member->call.caller;
	const struct ht_site *b = &lead->call.caller;
	bool fills = member->role == ROLE_CONTENTS && member->resource == lead->resource;

	if (!lead->call.callee || strcmp(a->function, b->function) != 0 ||
	    ht_text_compare(a->file, b->file) != 0)
		return false;
	return (fills || (a->line == b->line &&
			  (a->line || strcmp(member->call.callee, lead->call.callee) == 0))) &&
	       same_way_there(merger, member, lead);
}

static struct member *find_same_call(const struct merger *merger, const struct member *member)
{
	for (struct member *other = merger->first; other < member; other++) {
		if (other->lead == other && may_join(member, other) &&
		    same_call(merger, member, other))
			return other;
	}
	return NULL;
}

/** How many addresses at the end of a cut backtrace the other has too, in a row. */
static size_t count_overlap(const struct merger *merger, const struct member *cut,
			    const struct member *other)
{
	struct ht_stack x = ht_stacks_get(merger->stacks, cut->part->stack);
	struct ht_stack y = ht_stacks_get(merger->stacks, other->part->stack);
	size_t end = y.depth;
	size_t count = 0;

	while (end > other->part->site.location_index &&
	       y.locations[end - 1] != x.locations[x.depth - 1])
		end--;
	while (end - count > other->part->site.location_index && count < x.depth &&
	       y.locations[end - count - 1] == x.locations[x.depth - count - 1])
		count++;
	return count;
}

/** How strongly the backtraces suggest that two parts come from one call; 0 for not at all. */
static size_t kinship(const struct merger *merger, const struct member *member,
		      const struct member *other)
{
	bool fills = member->role == ROLE_CONTENTS && member->resource == other->resource;

	if (!member->call.ends_inside)
		return fills;
	return fills + count_overlap(merger, member, other) +
	       passes_through(merger->stacks, other->part->stack, member->call.ends_inside);
}

/**
 * A backtrace that ends before the application, or what is written to a resource, belongs to a call
 * that went the same way, has left as many blocks, and allocated at the same moment. Without
 * sequence numbers, only one may fit.
 */
static struct member *find_rest_of_call(const struct merger *merger, const struct member *member)
{
	struct member *best = NULL;
	size_t best_score = 0;

	for (struct member *other = merger->first; other < member; other++) {
		if (other->part->amount.count != member->part->amount.count ||
		    !may_join(member, other->lead))
			continue;
		uint64_t mine = member->part->sequence;
		uint64_t theirs = other->part->sequence;
		uint64_t apart = mine > theirs ? mine - theirs : theirs - mine;
		size_t kin = apart <= MOST_SEQUENCES_APART ? kinship(merger, member, other) : 0;
		if (!kin)
			continue;
		if (!mine && best && best != other->lead)
			return NULL;
		// A call makes its handle first, so of two that are as near, the earlier one wins.
		size_t score = kin * 4 * MOST_SEQUENCES_APART - 2 * apart + (theirs < mine);
		if (score > best_score) {
			best = other->lead;
			best_score = score;
		}
	}
	return best;
}

/** A table is enlarged by whichever call finds it full, so it goes to what fills it most. */
static struct member *find_table_user(const struct merger *merger, const struct member *table)
{
	const struct member *best = NULL;

	for (const struct member *other = merger->first; other < table; other++) {
		bool uses = other->role == ROLE_COUNTED || other->role == ROLE_TABLE;
		if (!uses || !may_join(table, other->lead) ||
		    !ht_function_is_listed(other->resource->table, table->part->site.function))
			continue;
		if (!best ||
		    (other->role == ROLE_COUNTED && other->part->rank == best->part->rank &&
		     other->part->amount.count > best->part->amount.count))
			best = other;
	}
	return best ? best->lead : NULL;
}

static void merge_scope(const struct merger *merger)
{
	for (struct member *member = merger->first; member < merger->end; member++) {
		struct member *lead = NULL;
		if (member->role == ROLE_TABLE)
			lead = find_table_user(merger, member);
		if (!lead && member->call.callee)
			lead = find_same_call(merger, member);
		if (!lead && (member->is_cut || member->role == ROLE_CONTENTS))
			lead = find_rest_of_call(merger, member);
		member->lead = lead ?: member;
		if (lead) {
			member->next = lead->next;
			lead->next = member;
		}
	}
}

static void count_resource(struct ht_cause *cause, const struct ht_resource_type *type,
			   uint64_t count)
{
	struct ht_resource_count *entry = cause->resources;

	while (entry->type && entry->type != type)
		entry++;
	if (entry < cause->resources + HT_CAUSE_MAX_RESOURCES)
		*entry = (struct ht_resource_count){ type, entry->count + count };
}

static struct ht_error *make_cause(struct ht_arena *arena, const struct member *lead)
{
	struct ht_cause *cause = ht_arena_new(arena, struct ht_cause, 1);
	size_t count = 0;

	for (const struct member *member = lead; member; member = member->next)
		count++;
	if (!cause || !(cause->parts = ht_arena_new(arena, struct ht_leak_part, count)))
		return &ht_out_of_memory;
	cause->call = lead->call;
	cause->is_cut = lead->is_cut;
	cause->part_count = count;
	lead->part->cause = cause;
	// The list has the lead, and then the latest to join.
	for (const struct member *member = lead; member; member = member->next)
		cause->parts[member == lead ? 0 : --count] = *member->part;
	for (const struct member *member = lead; member; member = member->next) {
		// What the call set up once, and is therefore less grave, has not leaked.
		if (member->role == ROLE_COUNTED && member->part->rank == lead->part->rank)
			count_resource(cause, member->resource, member->part->amount.count);
	}
	if (lead->role == ROLE_TABLE)
		count_resource(cause, lead->resource, 0);
	return NULL;
}

struct ht_error *ht_causes_find(const struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
				struct ht_arena *arena, struct ht_leak_part *parts, size_t count)
{
	ht_cleanup_free struct member *members = ht_new_array(struct member, count);
	struct merger merger = { stacks, wrappers, members, members };
	size_t deepest = ht_stacks_max_depth(stacks);

	if (!members)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++) {
		struct member *member = &members[i];
		member->part = &parts[i];
		parts[i].site = ht_site_find(stacks, wrappers, parts[i].stack);
		member->call = ht_call_find(stacks, wrappers, parts[i].stack);
		member->is_cut = member->call.ends_inside &&
				 ht_stacks_get(stacks, parts[i].stack).depth == deepest;
		find_role(&merger, member);
	}
	qsort(members, count, sizeof(*members), compare_members);
	for (; merger.first < members + count; merger.first = merger.end) {
		while (merger.end < members + count && same_scope(merger.first, merger.end))
			merger.end++;
		merge_scope(&merger);
	}
	for (size_t i = 0; i < count; i++)
		members[i].part->lead = (size_t)(members[i].lead->part - parts);
	for (size_t i = 0; i < count; i++) {
		if (members[i].lead == &members[i])
			HT_TRY(make_cause(arena, &members[i]));
	}
	return NULL;
}

const struct ht_site *ht_cause_culprit(const struct ht_cause *cause, const struct ht_site *site)
{
	return cause && cause->call.caller.function ? &cause->call.caller : site;
}

size_t ht_cause_first_frame(const struct ht_cause *cause, const struct ht_site *site)
{
	if (cause && cause->resources->count && cause->call.callee)
		return cause->call.caller.frame_index - 1;
	return site->frame_index;
}
