#include "heaptally/analyze/cause.h"

#include <string.h>

#include "analyze/cause_merge.h"

static void find_role(const struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
		      struct member *member)
{
	const char *site = member->part->site.function;

	member->role = ROLE_NONE;
	ht_vector_for_each(row, &wrappers->resources) {
		const struct ht_resource_type *type = *row;
		enum role role = ht_function_is_listed(type->sites, site)    ? ROLE_COUNTED :
				 ht_function_is_listed(type->contents, site) ? ROLE_CONTENTS :
				 ht_function_is_listed(type->table, site)    ? ROLE_TABLE :
									       ROLE_NONE;
		if (role == ROLE_NONE ||
		    (role == ROLE_COUNTED && type->within &&
		     !ht_stack_passes_through(stacks, member->part->stack, type->within)))
			continue;
		member->role = role;
		member->resource = type;
		return;
	}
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
	size_t count = 1;

	for (const struct member *member = lead->next; member; member = member->next)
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
		// A part with a milder verdict is the call's one-time set-up, not its leak.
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
		find_role(stacks, wrappers, member);
	}
	qsort(members, count, sizeof(*members), compare_members);
	HT_TRY(ht_cause_merge(stacks, wrappers, members, count));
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
