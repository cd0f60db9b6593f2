/*
 * Each member in turn looks for a lead among those before it, and is then filed in a hash table
 * under whatever a later one may look for. So the work is linear in the number of frames.
 */
#include "analyze/cause_merge.h"

#include <string.h>

#include "heaptally/base/hash.h"
#include "heaptally/base/index.h"
#include "heaptally/base/text.h"

/** One call makes no more allocations than this between two that it keeps. */
enum { MOST_SEQUENCES_APART = 6 };

/** What a member is filed under, so that a later one finds it without trying all. */
enum topic {
	/** A lead's call, and the whole way to it from the outermost frame known. */
	TOPIC_WHOLE_WAY,
	/** A lead's call, and any inner part of that way. */
	TOPIC_PART_OF_WAY,
	/** A number of blocks, a sequence number, and a function passed or a resource. */
	TOPIC_MOMENT,
	/** A resource that has a table. */
	TOPIC_TABLE_USER,
	/** A function or resource that some member will seek under TOPIC_MOMENT; has no members. */
	TOPIC_SOUGHT,
};

/** The best two members under a key, of different leads. No search needs more. */
struct bucket {
	uint64_t key;
	struct member *members[2];
};

struct merger {
	const struct ht_stacks *stacks;
	const struct ht_wrappers *wrappers;
	/** The members of one scope, the best leads first. */
	struct member *first;
	struct member *end;
	HT_VECTOR(struct bucket) buckets;
	struct ht_index index;
};

static void merger_deinit(struct merger *merger)
{
	ht_vector_deinit(&merger->buckets);
	ht_index_deinit(&merger->index);
}

bool ht_stack_passes_through(const struct ht_stacks *stacks, uint32_t stack, const char *functions)
{
	ht_frames_for_each(walk, stacks, stack) {
		if (ht_function_is_listed(functions, walk.frame->function))
			return true;
	}
	return false;
}

static uint64_t mix(uint64_t key, uint64_t more)
{
	return ht_hash_bytes((uint64_t[]){ key, more }, 2 * sizeof(key));
}

static uint64_t text_key(const char *text)
{
	return text ? ht_hash_bytes(text, strlen(text)) : 0;
}

static uint64_t function_key(const char *function)
{
	return function ? ht_hash_bytes(function, ht_symbol_stem(function)) : 0;
}

/** Any member may join a proven lead, and only those of its own rank another. */
static uint64_t bucket_key(enum topic topic, uint64_t key, bool proven, unsigned rank)
{
	return mix(key, (proven ? 0 : rank + 1ull) << 8 | topic);
}

static struct bucket *find_bucket(const struct merger *merger, uint64_t key)
{
	ht_index_for_each(i, &merger->index, (uint32_t)key) {
		if (merger->buckets.items[i].key == key)
			return &merger->buckets.items[i];
	}
	return NULL;
}

static struct ht_error *add_bucket(struct merger *merger, uint64_t key, struct member *member)
{
	HT_TRY(ht_vector_push(&merger->buckets, ((struct bucket){ key, { member } })));
	return ht_index_add(&merger->index, (uint32_t)key, merger->buckets.count - 1);
}

/** Of two users of a table, prefers the worse verdict, and then more handles. */
static bool fills_table_more(const struct member *a, const struct member *b)
{
	if (a->part->rank != b->part->rank || a->role != ROLE_COUNTED || b->role != ROLE_COUNTED ||
	    a->part->amount.count == b->part->amount.count)
		return a < b;
	return a->part->amount.count > b->part->amount.count;
}

static struct ht_error *file_under(struct merger *merger, enum topic topic, uint64_t key,
				   struct member *member)
{
	key = bucket_key(topic, key, member->lead->part->is_proven, member->lead->part->rank);

	struct bucket *bucket = find_bucket(merger, key);
	if (!bucket)
		return add_bucket(merger, key, member);
	if (topic == TOPIC_TABLE_USER && fills_table_more(member, bucket->members[0]))
		bucket->members[0] = member;
	else if (!bucket->members[1] && bucket->members[0]->lead != member->lead)
		bucket->members[1] = member;
	return NULL;
}

/** Ends with NULL. Keys are hashes, so the caller checks that each one fits. */
struct candidates {
	struct member *items[5];
};

/** The members filed under a key whose leads @p member may join. */
static struct candidates look_up(const struct merger *merger, enum topic topic, uint64_t key,
				 const struct member *member)
{
	struct candidates found = { 0 };
	size_t count = 0;

	for (int proven = 0; proven < 2; proven++) {
		const struct bucket *bucket =
			find_bucket(merger, bucket_key(topic, key, proven, member->part->rank));
		for (size_t i = 0; bucket && i < 2 && bucket->members[i]; i++)
			found.items[count++] = bucket->members[i];
	}
	return found;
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

/** The keys of a call: by its line, and by the resource that it makes or fills, if any. */
static size_t call_keys(const struct member *member, uint64_t ret[2])
{
	const struct ht_site *caller = &member->call.caller;
	uint64_t function = mix(text_key(caller->function), text_key(caller->file));

	ret[0] = mix(function, caller->line ?: text_key(member->call.callee));
	ret[1] = mix(function, member->resource ? text_key(member->resource->kind) : 0);
	return member->resource ? 2 : 1;
}

static struct ht_error *file_call(struct merger *merger, struct member *lead)
{
	struct ht_stack stack = ht_stacks_get(merger->stacks, lead->part->stack);
	uint64_t keys[2];

	for (size_t k = call_keys(lead, keys); k-- > 0;) {
		uint64_t key = keys[k];
		for (size_t i = lead->call.caller.location_index + 1; i < stack.depth; i++) {
			HT_TRY(file_under(merger, TOPIC_PART_OF_WAY, key, lead));
			key = mix(key, stack.locations[i]);
		}
		HT_TRY(file_under(merger, TOPIC_WHOLE_WAY, key, lead));
	}
	return NULL;
}

static struct member *earliest_same_call(const struct merger *merger, const struct member *member,
					 enum topic topic, uint64_t key, struct member *best)
{
	struct candidates found = look_up(merger, topic, key, member);

	for (struct member **other = found.items; *other; other++) {
		if ((!best || *other < best) && same_call(merger, member, *other))
			best = *other;
	}
	return best;
}

/** A lead's backtrace may end before this one, with it or after it. */
static struct member *find_same_call(const struct merger *merger, const struct member *member)
{
	struct ht_stack stack = ht_stacks_get(merger->stacks, member->part->stack);
	struct member *best = NULL;
	uint64_t keys[2];

	for (size_t k = call_keys(member, keys); k-- > 0;) {
		uint64_t key = keys[k];
		for (size_t i = member->call.caller.location_index + 1; i < stack.depth; i++) {
			best = earliest_same_call(merger, member, TOPIC_WHOLE_WAY, key, best);
			key = mix(key, stack.locations[i]);
		}
		best = earliest_same_call(merger, member, TOPIC_WHOLE_WAY, key, best);
		best = earliest_same_call(merger, member, TOPIC_PART_OF_WAY, key, best);
	}
	return best;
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
	       ht_stack_passes_through(merger->stacks, other->part->stack,
				       member->call.ends_inside);
}

/** What a member must share with the rest of its call; returns how many, 0 if it is complete. */
static size_t sought_keys(const struct member *member, uint64_t ret[2])
{
	size_t count = 0;

	if (member->role == ROLE_CONTENTS)
		ret[count++] = text_key(member->resource->kind);
	if (member->call.ends_inside && (member->is_cut || count))
		ret[count++] = function_key(member->call.ends_inside);
	return count;
}

static uint64_t moment_key(uint64_t shared, const struct member *member, uint64_t sequence)
{
	return mix(mix(shared, member->part->amount.count), sequence);
}

static struct ht_error *file_moment(struct merger *merger, uint64_t shared, struct member *member)
{
	if (!find_bucket(merger, mix(shared, TOPIC_SOUGHT)))
		return NULL;
	return file_under(merger, TOPIC_MOMENT, moment_key(shared, member, member->part->sequence),
			  member);
}

struct choice {
	struct member *lead;
	size_t score;
	bool is_ambiguous;
};

static void weigh_moment(const struct merger *merger, const struct member *member, uint64_t shared,
			 uint64_t theirs, struct choice *best)
{
	struct candidates found =
		look_up(merger, TOPIC_MOMENT, moment_key(shared, member, theirs), member);
	uint64_t mine = member->part->sequence;
	uint64_t apart = mine > theirs ? mine - theirs : theirs - mine;

	for (struct member **other = found.items; *other; other++) {
		size_t kin = kinship(merger, member, *other);
		if (!kin)
			continue;
		best->is_ambiguous |= !mine && best->lead && best->lead != (*other)->lead;
		// A call makes its handle first, so of two that are as near, the earlier one wins.
		size_t score = kin * 4 * MOST_SEQUENCES_APART - 2 * apart + (theirs < mine);
		if (score > best->score) {
			best->lead = (*other)->lead;
			best->score = score;
		}
	}
}

/**
 * A backtrace that ends before the application, or what is written to a resource, belongs to a call
 * that went the same way, has left as many blocks, and allocated at the same moment. Without
 * sequence numbers, only one may fit.
 */
static struct member *find_rest_of_call(const struct merger *merger, const struct member *member)
{
	uint64_t mine = member->part->sequence;
	uint64_t before = HT_MIN(mine, (uint64_t)MOST_SEQUENCES_APART);
	struct choice best = { 0 };
	uint64_t keys[2];

	for (size_t k = sought_keys(member, keys); k-- > 0;) {
		for (uint64_t i = 0; i <= before + MOST_SEQUENCES_APART; i++)
			weigh_moment(merger, member, keys[k], mine - before + i, &best);
	}
	return best.is_ambiguous ? NULL : best.lead;
}

/** A table is enlarged by whichever call finds it full, so it goes to what fills it most. */
static struct member *find_table_user(const struct merger *merger, const struct member *table)
{
	const struct member *best = NULL;

	ht_vector_for_each(type, &merger->wrappers->resources) {
		if (!ht_function_is_listed((*type)->table, table->part->site.function))
			continue;
		struct candidates found =
			look_up(merger, TOPIC_TABLE_USER, text_key((*type)->kind), table);
		for (struct member **other = found.items; *other; other++)
			best = !best || fills_table_more(*other, best) ? *other : best;
	}
	return best ? best->lead : NULL;
}

static struct ht_error *file_member(struct merger *merger, struct member *member, bool any_sought)
{
	uint64_t resource = member->resource ? text_key(member->resource->kind) : 0;

	if (member->lead == member && member->call.callee)
		HT_TRY(file_call(merger, member));
	if (member->role == ROLE_COUNTED || member->role == ROLE_TABLE)
		HT_TRY(file_under(merger, TOPIC_TABLE_USER, resource, member));
	if (!any_sought)
		return NULL;
	ht_frames_for_each(walk, merger->stacks, member->part->stack)
		HT_TRY(file_moment(merger, function_key(walk.frame->function), member));
	return file_moment(merger, resource, member);
}

static struct ht_error *note_what_is_sought(struct merger *merger)
{
	for (struct member *member = merger->first; member < merger->end; member++) {
		uint64_t keys[2];
		for (size_t k = sought_keys(member, keys); k-- > 0;) {
			if (!find_bucket(merger, mix(keys[k], TOPIC_SOUGHT)))
				HT_TRY(add_bucket(merger, mix(keys[k], TOPIC_SOUGHT), NULL));
		}
	}
	return NULL;
}

static struct ht_error *merge_scope(struct merger *merger)
{
	merger->buckets.count = 0;
	ht_index_clear(&merger->index);
	HT_TRY(note_what_is_sought(merger));

	bool any_sought = merger->buckets.count > 0;
	for (struct member *member = merger->first; member < merger->end; member++) {
		struct member *lead = NULL;
		if (member->role == ROLE_TABLE)
			lead = find_table_user(merger, member);
		if (!lead && member->call.callee)
			lead = find_same_call(merger, member);
		lead = lead ?: find_rest_of_call(merger, member);
		member->lead = lead ?: member;
		if (lead) {
			member->next = lead->next;
			lead->next = member;
		}
		HT_TRY(file_member(merger, member, any_sought));
	}
	return NULL;
}

static bool same_scope(const struct member *a, const struct member *b)
{
	return memcmp(a->part->scope, b->part->scope, sizeof(a->part->scope)) == 0;
}

struct ht_error *ht_cause_merge(const struct ht_stacks *stacks, const struct ht_wrappers *wrappers,
				struct member *members, size_t count)
{
	ht_scoped(merger) merger = { stacks, wrappers, members, members };

	for (; merger.first < members + count; merger.first = merger.end) {
		while (merger.end < members + count && same_scope(merger.first, merger.end))
			merger.end++;
		HT_TRY(merge_scope(&merger));
	}
	return NULL;
}
