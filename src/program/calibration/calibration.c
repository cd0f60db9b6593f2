#include "heaptally/program/calibration/calibration.h"

void ht_calibration_deinit(struct ht_calibration *calibration)
{
	ht_vector_deinit(&calibration->evidence);
}

static struct ht_error *cover_locations(struct ht_calibration *calibration)
{
	while (calibration->evidence.count < calibration->stacks->locations.count)
		HT_TRY(ht_vector_push(&calibration->evidence, (struct ht_frame_evidence){ 0 }));
	return NULL;
}

static void count_stack(struct ht_calibration *calibration, uint32_t id)
{
	struct ht_stack stack = ht_stacks_get(calibration->stacks, id);

	for (size_t i = 0; i < stack.depth; i++) {
		struct ht_frame_evidence *evidence =
			&calibration->evidence.items[stack.locations[i]];
		evidence->inner |= i > 0 && i + 1 < stack.depth;
		if (evidence->stack_count == 0)
			evidence->stack = id;
		evidence->stack_count =
			evidence->stack == id ? HT_MAX(evidence->stack_count, 1) : 2;
	}
}

static void test_location(struct ht_calibration *calibration, size_t id)
{
	const struct ht_target *target = calibration->target;
	const struct ht_location *location = &calibration->stacks->locations.items[id];
	struct ht_frame_evidence *evidence = &calibration->evidence.items[id];

	evidence->fits = evidence->readable = 0;
	if (location->kind != HT_ADDRESS_PRINTED)
		return;
	for (size_t i = 0; i < target->unwinders.count; i++) {
		const struct ht_unwinder *unwinder = &target->unwinders.items[i];
		uint64_t call = ht_unwinder_call(unwinder, target->cpu, location->address);
		const struct ht_loaded_image *image = ht_images_find(calibration->images, call);

		if (!image || !ht_image_can_decode(image, target->cpu, call) ||
		    ht_frame_is_entry(image, target->cpu, unwinder, location->address))
			continue;
		evidence->readable |= 1U << i;
		if (ht_frame_fits(image, target->cpu, unwinder, location->address))
			evidence->fits |= 1U << i;
	}
}

/** How an unwinder fares over all the frames. */
struct score {
	size_t fits;
	size_t readable;
	/** Frames that it leads into code, readable or not. */
	size_t inside;
	/** Frames whose Thumb bit marks a plain return address, if it prints those. */
	size_t plain;
};

static struct score score_unwinder(const struct ht_calibration *calibration, size_t index)
{
	const struct ht_target *target = calibration->target;
	const struct ht_unwinder *unwinder = &target->unwinders.items[index];
	bool prints_plain = !unwinder->points_at_call && unwinder->add == 0;
	struct score score = { 0 };

	for (size_t i = 0; i < calibration->evidence.count; i++) {
		const struct ht_location *location = &calibration->stacks->locations.items[i];
		const struct ht_frame_evidence *evidence = &calibration->evidence.items[i];
		uint64_t address = location->address;
		if (location->kind != HT_ADDRESS_PRINTED || evidence->may_be_pc)
			continue;

		bool readable = evidence->readable >> index & 1;
		score.fits += evidence->fits >> index & 1;
		score.readable += readable;
		score.inside += readable ||
				ht_images_find(calibration->images,
					       ht_unwinder_call(unwinder, target->cpu, address));
		score.plain += prints_plain && (address & target->cpu->thumb_bit);
	}
	return score;
}

static bool is_convincing(struct score score)
{
	return 2 * score.fits > score.readable;
}

/** A few frames may fit by chance, so they do not outrank the other evidence. */
static bool is_better(struct score a, struct score b)
{
	if ((is_convincing(a) || is_convincing(b)) && a.fits != b.fits)
		return a.fits > b.fits;
	if (is_convincing(a) != is_convincing(b))
		return is_convincing(a);
	if (a.inside > 2 * b.inside || b.inside > 2 * a.inside)
		return a.inside > b.inside;
	return 2 * a.plain > a.inside && a.plain > b.plain;
}

static void choose_unwinder(struct ht_calibration *calibration)
{
	struct score best = score_unwinder(calibration, 0);
	size_t chosen = 0;

	for (size_t i = 1; i < calibration->target->unwinders.count; i++) {
		struct score score = score_unwinder(calibration, i);
		if (is_better(score, best)) {
			best = score;
			chosen = i;
		}
	}
	calibration->revision +=
		chosen != calibration->unwinder || is_convincing(best) != calibration->confirmed;
	calibration->unwinder = chosen;
	calibration->confirmed = is_convincing(best);
}

struct ht_error *ht_calibration_update(struct ht_calibration *calibration)
{
	const struct ht_stacks *stacks = calibration->stacks;
	bool moved = false;

	HT_TRY(cover_locations(calibration));
	while (calibration->stacks_seen < ht_stacks_count(stacks))
		count_stack(calibration, (uint32_t)calibration->stacks_seen++);
	if (calibration->locations_tested == stacks->locations.count)
		return NULL;

	HT_TRY(ht_calibration_find_offsets(calibration, &moved));
	if (moved) {
		calibration->locations_tested = 0;
		calibration->revision++;
	}
	while (calibration->locations_tested < stacks->locations.count)
		test_location(calibration, calibration->locations_tested++);
	choose_unwinder(calibration);
	return NULL;
}

struct ht_error *ht_calibration_note_thread(struct ht_calibration *calibration, uint32_t location,
					    bool first)
{
	HT_TRY(cover_locations(calibration));
	calibration->evidence.items[location].in_thread = true;
	calibration->evidence.items[location].may_be_pc |= first;
	return NULL;
}

uint64_t ht_calibration_resolve(const struct ht_calibration *calibration, enum ht_address_kind kind,
				uint64_t address)
{
	const struct ht_unwinder *unwinder = ht_calibration_unwinder(calibration, kind);
	const struct ht_cpu *cpu = calibration->target->cpu;

	if (!unwinder)
		return address & ~cpu->thumb_bit;

	uint64_t call = ht_unwinder_call(unwinder, cpu, address);
	uint64_t itself = ht_unwinder_restore(unwinder, address) & ~cpu->thumb_bit;
	const struct ht_loaded_image *image =
		kind == HT_ADDRESS_PRINTED ? ht_images_find(calibration->images, itself) : NULL;
	if (!image)
		return call;

	// Among frames that follow calls, one that does not is a pc. Stepping back from it would
	// name the line before, and from the entry of a task the function before.
	bool is_pc = calibration->confirmed && ht_image_can_decode(image, cpu, itself) &&
		     !ht_frame_fits(image, cpu, unwinder, address);
	return is_pc || ht_frame_is_entry(image, cpu, unwinder, address) ? itself : call;
}
