#include "heaptally/model/stacks.h"

#include <string.h>

#include "config.h"
#include "heaptally/base/text.h"

static const struct ht_frame unknown_frame = { 0 };

struct ht_error *ht_stacks_create(struct ht_stacks **ret)
{
	ht_owned(ht_stacks) *stacks = calloc(1, sizeof(*stacks));
	uint32_t first = 0;

	if (!stacks)
		return &ht_out_of_memory;
	HT_TRY(ht_stacks_add(stacks, NULL, 0, &first));
	HT_TRY(ht_stacks_add_image(stacks, NULL, 0, &first));
	*ret = ht_take(stacks);
	return NULL;
}

void ht_stacks_destroy(struct ht_stacks *stacks)
{
	if (!stacks)
		return;
	ht_vector_deinit(&stacks->locations);
	ht_vector_deinit(&stacks->images);
	ht_vector_deinit(&stacks->stamps);
	ht_vector_deinit(&stacks->unnamed);
	ht_intern_deinit(&stacks->strings);
	ht_index_deinit(&stacks->location_index);
	ht_intern_deinit(&stacks->named_keys);
	ht_vector_deinit(&stacks->named_locations);
	ht_intern_deinit(&stacks->image_ids);
	ht_intern_deinit(&stacks->stack_ids);
	ht_arena_deinit(&stacks->arena);
	free(stacks);
}

struct ht_error *ht_stacks_add_image(struct ht_stacks *stacks, const char *path, size_t length,
				     uint32_t *ret)
{
	HT_TRY(ht_intern_add(&stacks->image_ids, path, length, ret));
	if (*ret < stacks->images.count)
		return NULL;
	struct ht_image image = { .path = length ? ht_intern_key(&stacks->image_ids, *ret) : NULL };
	return ht_vector_push(&stacks->images, image);
}

struct ht_error *ht_stacks_add_location(struct ht_stacks *stacks, uint32_t image,
					enum ht_address_kind kind, uint64_t address, uint32_t *ret)
{
	uint32_t hash = ht_index_hash(address, (uint64_t)image << 32 | kind);

	ht_index_for_each(i, &stacks->location_index, hash) {
		const struct ht_location *known = &stacks->locations.items[i];
		if (known->address == address && known->image == image && known->kind == kind) {
			*ret = i;
			return NULL;
		}
	}
	struct ht_location location = { address, &unknown_frame, 1, image, kind, false };
	*ret = (uint32_t)stacks->locations.count;
	HT_TRY(ht_vector_push(&stacks->locations, location));
	return ht_index_add(&stacks->location_index, hash, *ret);
}

static struct ht_error *intern_name(struct ht_stacks *stacks, const char **name)
{
	if (!*name)
		return NULL;
	*name = ht_intern_text(&stacks->strings, *name, strlen(*name));
	return *name ? NULL : &ht_out_of_memory;
}

struct ht_error *ht_stacks_add_named(struct ht_stacks *stacks, const struct ht_location *like,
				     uint32_t *ret)
{
	const uint64_t head[] = { like->address, (uint64_t)like->image << 32 | like->kind };
	ht_scoped(ht_buffer) key = { 0 };
	uint32_t id = 0;

	if (like->frame_count == 0)
		return ht_stacks_add_location(stacks, like->image, like->kind, like->address, ret);
	ht_buffer_add(&key, head, sizeof(head));
	for (uint32_t i = 0; i < like->frame_count; i++) {
		// Zeroed first, so that equal frames have equal padding.
		struct ht_frame frame;
		memset(&frame, 0, sizeof(frame));
		frame.function = like->frames[i].function;
		frame.file = like->frames[i].file;
		frame.line = like->frames[i].line;
		frame.inlined = like->frames[i].inlined;
		HT_TRY(intern_name(stacks, &frame.function));
		HT_TRY(intern_name(stacks, &frame.file));
		ht_buffer_add(&key, &frame, sizeof(frame));
	}
	HT_TRY(ht_buffer_check(&key));
	HT_TRY(ht_intern_add(&stacks->named_keys, key.items, key.count, &id));
	if (id == stacks->named_locations.count) {
		struct ht_location location = *like;
		const uint64_t *stored = ht_intern_key(&stacks->named_keys, id);
		location.frames = (const struct ht_frame *)(stored + HT_COUNT_OF(head));
		location.wanted = location.names_given = true;
		HT_TRY(ht_vector_push(&stacks->named_locations, (uint32_t)stacks->locations.count));
		HT_TRY(ht_vector_push(&stacks->locations, location));
	}
	*ret = stacks->named_locations.items[id];
	return NULL;
}

struct ht_error *ht_stacks_add_stamp(struct ht_stacks *stacks, struct ht_span version,
				     struct ht_span elf_digest, struct ht_build_stamp *ret)
{
	// A log of more builds than this is judged by its first ones.
	enum { MOST_STAMPS = 64 };
	struct ht_build_stamp stamp = { 0 };

	if (version.length)
		stamp.version = ht_intern_text(&stacks->strings, version.text, version.length);
	if (elf_digest.length)
		stamp.elf_digest =
			ht_intern_text(&stacks->strings, elf_digest.text, elf_digest.length);
	if ((version.length && !stamp.version) || (elf_digest.length && !stamp.elf_digest))
		return &ht_out_of_memory;
	*ret = stamp;
	if (stacks->stamps.count == MOST_STAMPS)
		return NULL;
	ht_vector_for_each(known, &stacks->stamps) {
		if (known->version == stamp.version && known->elf_digest == stamp.elf_digest)
			return NULL;
	}
	return ht_vector_push(&stacks->stamps, stamp);
}

static struct ht_error *check_depth(size_t depth)
{
	if (depth > CONFIG_MAX_FRAMES)
		return ht_error_input("a backtrace is over the limit of %d frames",
				      CONFIG_MAX_FRAMES);
	return NULL;
}

struct ht_error *ht_stacks_add(struct ht_stacks *stacks, const uint32_t *locations, size_t depth,
			       uint32_t *ret)
{
	HT_TRY(check_depth(depth));
	HT_TRY(ht_intern_add(&stacks->stack_ids, locations, depth * sizeof(*locations), ret));
	if (*ret > CONFIG_MAX_STACKS)
		return ht_error_input("over the limit of %d distinct backtraces",
				      CONFIG_MAX_STACKS);
	return NULL;
}

struct ht_error *ht_stacks_add_addresses(struct ht_stacks *stacks, enum ht_address_kind kind,
					 const uint64_t *addresses, size_t depth, uint32_t *ret)
{
	uint32_t locations[CONFIG_MAX_FRAMES];

	HT_TRY(check_depth(depth));
	for (size_t i = 0; i < depth; i++)
		HT_TRY(ht_stacks_add_location(stacks, HT_IMAGE_NONE, kind, addresses[i],
					      &locations[i]));
	return ht_stacks_add(stacks, depth ? locations : NULL, depth, ret);
}

size_t ht_stacks_count(const struct ht_stacks *stacks)
{
	return ht_intern_count(&stacks->stack_ids);
}

struct ht_stack ht_stacks_get(const struct ht_stacks *stacks, uint32_t stack)
{
	return (struct ht_stack){ ht_intern_key(&stacks->stack_ids, stack),
				  ht_intern_key_size(&stacks->stack_ids, stack) /
					  sizeof(uint32_t) };
}

size_t ht_stacks_max_depth(const struct ht_stacks *stacks)
{
	size_t most = 0;

	for (uint32_t stack = 0; stack < ht_stacks_count(stacks); stack++)
		most = HT_MAX(most, ht_stacks_get(stacks, stack).depth);
	return most;
}

int ht_stacks_compare(const struct ht_stacks *stacks, uint32_t a, uint32_t b)
{
	struct ht_stack left = ht_stacks_get(stacks, a);
	struct ht_stack right = ht_stacks_get(stacks, b);

	for (size_t i = 0; i < left.depth && i < right.depth; i++) {
		uint32_t x = left.locations[i];
		uint32_t y = right.locations[i];
		if (x == y)
			continue;
		int order = HT_COMPARE(stacks->locations.items[x].address,
				       stacks->locations.items[y].address);
		return order ? order : HT_COMPARE(x, y);
	}
	return HT_COMPARE(left.depth, right.depth);
}

struct ht_error *ht_stacks_want_location(struct ht_stacks *stacks, uint32_t location)
{
	if (!stacks->namer || stacks->locations.items[location].wanted)
		return NULL;
	stacks->locations.items[location].wanted = true;
	return ht_vector_push(&stacks->unnamed, location);
}

struct ht_error *ht_stacks_want(struct ht_stacks *stacks, uint32_t stack)
{
	struct ht_stack wanted = ht_stacks_get(stacks, stack);

	for (size_t i = 0; i < wanted.depth; i++)
		HT_TRY(ht_stacks_want_location(stacks, wanted.locations[i]));
	return NULL;
}

struct ht_error *ht_stacks_name(struct ht_stacks *stacks)
{
	size_t count = stacks->unnamed.count;

	stacks->unnamed.count = 0;
	return count ? stacks->namer(stacks->namer_context, stacks, stacks->unnamed.items, count) :
		       NULL;
}

void ht_stacks_set_frames(struct ht_stacks *stacks, uint32_t location,
			  const struct ht_frame *frames, uint32_t count)
{
	stacks->locations.items[location].frames = count ? frames : &unknown_frame;
	stacks->locations.items[location].frame_count = count ? count : 1;
}

struct ht_frame_walk ht_frame_walk_start(const struct ht_stacks *stacks, uint32_t stack)
{
	return (struct ht_frame_walk){ .stacks = stacks, .rest = ht_stacks_get(stacks, stack) };
}

bool ht_frame_walk_next(struct ht_frame_walk *walk)
{
	walk->index += walk->frame != NULL;
	if (walk->frame && walk->frame != ht_location_container(walk->location)) {
		walk->frame++;
		return true;
	}
	if (walk->rest.depth == 0)
		return false;
	walk->location = &walk->stacks->locations.items[*walk->rest.locations++];
	walk->rest.depth--;
	walk->frame = walk->location->frames;
	return true;
}

const struct ht_frame *ht_location_container(const struct ht_location *location)
{
	return &location->frames[location->frame_count - 1];
}
