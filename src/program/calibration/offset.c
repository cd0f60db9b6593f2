/*
 * Finds where a position-independent program was loaded. Loading keeps an address's place within
 * its page, so each frame votes for every offset that would put it after a call. The true offset
 * gets a vote from all of the program's frames, and any other from about one in twenty.
 */
#include "heaptally/program/calibration/calibration.h"

enum {
	/** Fewer frames than this could all fit by chance. */
	FEWEST_VOTES = 6,
	/** With this many, the offset stands even if other frames miss, as after a rebuild. */
	AMPLE_VOTES = 12,
	MOST_VOTERS = 1024,
	/** Each restart of the program within one log has an offset of its own. */
	MOST_RUNS = 64,
};

struct addresses {
	HT_VECTOR_OF(uint64_t);
};

struct candidate {
	uint64_t offset;
	size_t votes;
};

/** The frames that no placed image accounts for. */
static struct ht_error *collect_outside(const struct ht_calibration *calibration,
					struct addresses *ret)
{
	ret->count = 0;
	ht_vector_for_each(location, &calibration->stacks->locations) {
		const struct ht_unwinder *unwinder =
			ht_calibration_unwinder(calibration, location->kind);
		if (!unwinder)
			continue;
		const struct ht_loaded_image *image =
			ht_images_find(calibration->images, location->address);
		if (!image || ht_image_needs_offset(image))
			HT_TRY(ht_vector_push(ret, location->address));
	}
	return NULL;
}

static struct ht_error *cast_votes(const struct ht_target *target, struct ht_elf *elf,
				   const struct ht_unwinder *unwinder, uint64_t printed,
				   struct addresses *votes)
{
	uint64_t page = target->load_alignment;

	ht_vector_for_each(code, &elf->code) {
		uint64_t first = (printed % page + page - code->address % page) % page;
		for (uint64_t at = first; code->bytes && at <= code->size_bytes; at += page) {
			struct ht_loaded_image image = { .elf = elf,
							 .offset = printed - code->address - at };
			if (ht_frame_fits(&image, target->cpu, unwinder, printed))
				HT_TRY(ht_vector_push(votes, image.offset));
		}
	}
	return NULL;
}

static uint64_t code_span(const struct ht_elf *elf)
{
	const struct ht_code *last = &elf->code.items[elf->code.count - 1];

	return last->address + last->size_bytes - elf->code.items[0].address;
}

/** The offset with the most of the sorted @p votes, leaving out @p except's and those far off. */
static struct candidate most_voted(const struct addresses *votes, const struct candidate *except,
				   uint64_t span)
{
	struct candidate best = { 0 };

	for (size_t start = 0, end = 0; start < votes->count; start = end) {
		uint64_t offset = votes->items[start];
		while (end < votes->count && votes->items[end] == offset)
			end++;
		if (except && (offset == except->offset ||
			       (offset - except->offset > span && except->offset - offset > span)))
			continue;
		if (end - start > best.votes)
			best = (struct candidate){ offset, end - start };
	}
	return best;
}

/** Leaves no votes in @p ret unless one offset is beyond doubt. */
static struct ht_error *elect(const struct ht_target *target, struct ht_elf *elf,
			      const struct ht_unwinder *unwinder, const struct addresses *outside,
			      struct candidate *ret)
{
	ht_cleanup_free struct addresses votes = { 0 };
	size_t voters = HT_MIN(outside->count, (size_t)MOST_VOTERS);
	size_t inside = 0;

	for (size_t i = 0; i < voters; i++)
		HT_TRY(cast_votes(target, elf, unwinder, outside->items[i], &votes));
	ht_vector_sort(&votes, ht_compare_uint64);

	struct candidate best = most_voted(&votes, NULL, 0);
	struct candidate rival = most_voted(&votes, &best, code_span(elf));
	for (size_t i = 0; i < voters; i++)
		inside += ht_elf_find_code(elf, outside->items[i] - best.offset - 1) != NULL;

	bool unanimous = best.votes >= FEWEST_VOTES && best.votes >= inside;
	bool ample = best.votes >= AMPLE_VOTES && 2 * best.votes > inside;
	if ((unanimous || ample) && best.votes > rival.votes + rival.votes / 4 &&
	    best.votes > ret->votes)
		*ret = best;
	return NULL;
}

static struct ht_error *place(struct ht_images *images, size_t index, uint64_t offset)
{
	struct ht_loaded_image image = images->items[index];

	image.borrowed = image.placed;
	image.offset = offset;
	image.placed = image.inferred = true;
	if (image.borrowed)
		return ht_vector_push(images, image);
	images->items[index] = image;
	return NULL;
}

static struct ht_error *place_next_run(struct ht_calibration *calibration, size_t index, bool *ret)
{
	const struct ht_target *target = calibration->target;
	struct ht_elf *elf = calibration->images->items[index].elf;
	ht_cleanup_free struct addresses outside = { 0 };
	struct candidate best = { 0 };

	HT_TRY(collect_outside(calibration, &outside));
	ht_vector_for_each(unwinder, &target->unwinders)
		HT_TRY(elect(target, elf, unwinder, &outside, &best));
	*ret = best.votes > 0;
	return *ret ? place(calibration->images, index, best.offset) : NULL;
}

static bool is_movable(const struct ht_loaded_image *image)
{
	return (ht_image_needs_offset(image) || image->inferred) && !image->borrowed &&
	       image->elf->code.count > 0;
}

struct ht_error *ht_calibration_find_offsets(struct ht_calibration *calibration, bool *ret)
{
	struct ht_images *images = calibration->images;
	bool any_movable = false;
	ht_cleanup_free struct addresses outside = { 0 };

	ht_vector_for_each(image, images)
		any_movable |= is_movable(image);
	if (!any_movable || calibration->target->load_alignment == 0)
		return NULL;
	HT_TRY(collect_outside(calibration, &outside));
	if (HT_MIN(outside.count, (size_t)MOST_VOTERS) == calibration->outside_searched)
		return NULL;

	for (size_t i = 0; i < images->count; i++) {
		bool found = is_movable(&images->items[i]);
		while (found && images->count < MOST_RUNS) {
			HT_TRY(place_next_run(calibration, i, &found));
			*ret |= found;
		}
	}
	HT_TRY(collect_outside(calibration, &outside));
	calibration->outside_searched = HT_MIN(outside.count, (size_t)MOST_VOTERS);
	return NULL;
}
