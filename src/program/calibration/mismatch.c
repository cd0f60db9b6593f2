/*
 * Tells another build from the right one with a few odd frames.
 *
 * A share of misses will not do, since a late change leaves most frames fitting. But a rebuild
 * moves whole stretches of code, so its misses are neighbours in the order of addresses, while
 * damaged frames and interrupted pcs are scattered among frames that fit.
 */
#include <inttypes.h>

#include "config.h"
#include "heaptally/base/number.h"
#include "heaptally/program/calibration/calibration.h"

enum {
	/** What a frame adds to the case against a stretch of code, and the sum that proves it. */
	WEIGHT_FIT = -2,
	WEIGHT_MISS = 2,
	/** Noise on the line does not strike the same digit in two different backtraces. */
	WEIGHT_REPEATED_MISS = 3,
	WEIGHT_PROOF = 6,
	/** How far a few changed lines move the code after them. */
	SMALL_SHIFT_BYTES = 64,
	/** More misses than this are not searched for signs of damage. */
	MOST_DAMAGED = 2048,
	/** With fewer frames, the host's included, even the right program may not be placed. */
	ENOUGH_TO_PLACE = 12,
};

enum fit {
	FIT_CALL,
	FIT_MISS,
	/** No call, for a known reason. */
	FIT_EXCUSED,
	FIT_UNREADABLE,
	FIT_OUTSIDE,
	FIT_KINDS,
};

struct frame {
	uint64_t printed;
	uint32_t location;
	enum fit fit;
	const struct ht_loaded_image *image;
	const struct ht_unwinder *unwinder;
	const struct ht_frame_evidence *evidence;
	/** Whether it is one digit from a frame of several stacks, and so likely line noise. */
	bool resembles_common;
};

/** By printed address. */
struct frames {
	HT_VECTOR_OF(struct frame);
};

struct tally {
	size_t of[FIT_KINDS];
	uint64_t first_miss;
};

/** In a longer build, frames land in the padding or the data that follows this one's functions. */
static const struct ht_loaded_image *image_near(const struct ht_images *images, uint64_t *address)
{
	static const uint64_t distances[] = { 0, 16, 64, 256 };

	for (size_t i = 0; i < HT_COUNT_OF(distances); i++) {
		uint64_t near = *address - distances[i];
		const struct ht_loaded_image *image = ht_images_find(images, near);
		if (image && (!image->elf->has_symbol_table ||
			      ht_elf_find_symbol(image->elf, near - image->offset))) {
			*address = near;
			return image;
		}
	}
	return NULL;
}

static enum fit classify(const struct ht_calibration *calibration, struct frame *frame)
{
	const struct ht_cpu *cpu = calibration->target->cpu;
	uint64_t call = ht_unwinder_call(frame->unwinder, cpu, frame->printed);

	frame->image = ht_images_find(calibration->images, call);
	if (frame->image && !ht_image_can_decode(frame->image, cpu, call))
		return FIT_UNREADABLE;
	if (frame->image && ht_frame_fits(frame->image, cpu, frame->unwinder, frame->printed))
		return FIT_CALL;

	frame->image = image_near(calibration->images, &call);
	if (!frame->image || !ht_image_can_decode(frame->image, cpu, call))
		return FIT_OUTSIDE;
	bool is_entry = ht_frame_is_entry(frame->image, cpu, frame->unwinder, frame->printed);
	return is_entry || frame->evidence->may_be_pc ? FIT_EXCUSED : FIT_MISS;
}

static int compare_frames(const void *left, const void *right)
{
	const struct frame *a = left;
	const struct frame *b = right;

	return HT_COMPARE(a->printed, b->printed) ?: HT_COMPARE(a->location, b->location);
}

static struct ht_error *collect_frames(const struct ht_calibration *calibration, struct frames *ret)
{
	for (uint32_t i = 0; i < calibration->evidence.count; i++) {
		const struct ht_location *location = &calibration->stacks->locations.items[i];
		struct frame frame = {
			.printed = location->address,
			.location = i,
			.unwinder = ht_calibration_unwinder(calibration, location->kind),
			.evidence = &calibration->evidence.items[i],
		};
		if (!frame.unwinder)
			continue;
		frame.fit = classify(calibration, &frame);
		HT_TRY(ht_vector_push(ret, frame));
	}
	ht_vector_sort(ret, compare_frames);
	return NULL;
}

/** Over the frames in @p elf, or over all for NULL. */
static struct tally count_frames(const struct frames *frames, const struct ht_elf *elf)
{
	struct tally tally = { 0 };

	ht_vector_for_each(frame, frames) {
		if (elf && (!frame->image || frame->image->elf != elf))
			continue;
		if (tally.of[frame->fit]++ == 0 && frame->fit == FIT_MISS)
			tally.first_miss = frame->printed;
	}
	return tally;
}

/** Whether changing or losing one hexadecimal digit turns @p sound into @p damaged. */
static bool is_one_digit_from(uint64_t damaged, uint64_t sound)
{
	if (damaged == sound)
		return false;
	// Below the lowest digit that differs, the two are the same.
	unsigned shift = (unsigned)__builtin_ctzll(damaged ^ sound) / 4 * 4;
	return damaged >> shift >> 4 == sound >> shift >> 4 ||
	       damaged >> shift == sound >> shift >> 4;
}

/** Whether the log also holds the frame's one backtrace with that frame intact. */
static bool has_intact_twin(const struct ht_stacks *stacks, const struct frames *frames,
			    struct frame *miss)
{
	struct ht_stack stack = ht_stacks_get(stacks, miss->evidence->stack);
	uint32_t twin[CONFIG_MAX_FRAMES];
	uint32_t found = 0;

	// Short backtraces resemble each other by chance.
	if (miss->evidence->stack_count != 1 || stack.depth < 3)
		return false;
	ht_vector_for_each(sound, frames) {
		if (sound->fit != FIT_CALL || !is_one_digit_from(miss->printed, sound->printed))
			continue;
		miss->resembles_common |= sound->evidence->stack_count > 1;
		for (size_t i = 0; i < stack.depth; i++)
			twin[i] = stack.locations[i] == miss->location ? sound->location :
									 stack.locations[i];
		if (ht_intern_find(&stacks->stack_ids, twin, stack.depth * sizeof(*twin), &found))
			return true;
	}
	return false;
}

static void excuse_damage(const struct ht_stacks *stacks, struct frames *frames)
{
	if (count_frames(frames, NULL).of[FIT_MISS] > MOST_DAMAGED)
		return;
	ht_vector_for_each(frame, frames) {
		if (frame->fit == FIT_MISS && has_intact_twin(stacks, frames, frame))
			frame->fit = FIT_EXCUSED;
	}
}

/** Whether one small shift of the code puts both frames, which may be the same, next to calls. */
static bool fit_when_shifted(const struct frame *a, const struct frame *b, const struct ht_cpu *cpu)
{
	for (int shift = -SMALL_SHIFT_BYTES; shift <= SMALL_SHIFT_BYTES; shift++) {
		if (ht_frame_fits(a->image, cpu, a->unwinder, a->printed + (uint64_t)shift) &&
		    ht_frame_fits(b->image, cpu, b->unwinder, b->printed + (uint64_t)shift))
			return true;
	}
	return false;
}

static bool has_moved_code(const struct frames *frames, const struct ht_elf *elf,
			   const struct ht_cpu *cpu)
{
	const struct frame *previous = NULL;
	int weight = 0;

	ht_vector_for_each(frame, frames) {
		if (frame->fit > FIT_MISS || frame->image->elf != elf)
			continue;
		if (frame->fit == FIT_CALL) {
			weight = HT_MAX(weight + WEIGHT_FIT, 0);
			previous = NULL;
			continue;
		}

		bool doubtful = frame->evidence->in_thread || frame->resembles_common;
		bool repeated = frame->evidence->stack_count > 1 && !doubtful;
		weight += repeated ? WEIGHT_REPEATED_MISS : WEIGHT_MISS;
		// Hand-written code that fakes a return address does so at the ends of a backtrace.
		if (repeated && frame->evidence->inner)
			previous = frame;
		if (weight >= WEIGHT_PROOF ||
		    (previous && !doubtful && fit_when_shifted(previous, frame, cpu)))
			return true;
		previous = doubtful ? NULL : frame;
	}
	return false;
}

static bool is_refuted(const struct frames *frames, const struct ht_elf *elf,
		       const struct ht_cpu *cpu)
{
	struct tally tally = count_frames(frames, elf);
	size_t misses = tally.of[FIT_MISS];

	return (misses >= 2 && 2 * misses > tally.of[FIT_CALL]) || has_moved_code(frames, elf, cpu);
}

static struct ht_error *warn_of_unknown_offset(const struct ht_elf *elf, size_t frame_count,
					       struct ht_warnings *warnings, bool *ret)
{
	*ret = frame_count >= ENOUGH_TO_PLACE;
	return ht_warn(
		warnings, *ret ? "elf-mismatch" : "load-offset-unknown",
		"%s is position-independent, and the log's frames do not show where it was "
		"loaded: they are too few, or from another build. Give the start of its first "
		"line in /proc/PID/maps, as in -e %s@0x555555554000",
		elf->path, elf->path);
}

static struct ht_error *warn_misses(const struct frames *frames, const struct ht_elf *elf,
				    struct ht_warnings *warnings)
{
	struct tally tally = count_frames(frames, elf);
	size_t misses = tally.of[FIT_MISS];

	return ht_warn(warnings, "elf-mismatch",
		       "%s is not the build that printed this log: %s of %s distinct frames do not "
		       "follow a call in it, the first at 0x%" PRIx64 ". Names and lines may be "
		       "wrong; use the ELF that was running",
		       elf->path, ht_grouped((int64_t)misses).text,
		       ht_grouped((int64_t)(misses + tally.of[FIT_CALL])).text, tally.first_miss);
}

/** A miss or two may be noise on the line, or all that a late change has moved. */
static struct ht_error *warn_of_doubts(const struct frames *frames, const struct ht_elf *elf,
				       const struct ht_cpu *cpu, struct ht_warnings *warnings)
{
	struct tally tally = count_frames(frames, elf);

	if (cpu->is_call && tally.of[FIT_UNREADABLE] && !tally.of[FIT_CALL])
		return ht_warn(warnings, "frames-unchecked",
			       "the instructions of %s cannot be read, so the build is not checked "
			       "and lines may be one call off. If it is a debug file, give it with "
			       "--debug-file, and the real ELF with -e",
			       elf->path);
	ht_vector_for_each(frame, frames) {
		if (frame->fit != FIT_MISS || frame->image->elf != elf ||
		    frame->evidence->in_thread || frame->resembles_common ||
		    ht_warnings_find(warnings, "unfit-frames"))
			continue;
		return ht_warn(
			warnings, "unfit-frames",
			"the frame 0x%" PRIx64 " does not follow a call in %s, so its name "
			"may be wrong: the log is damaged there, or from a slightly different "
			"build",
			frame->printed, elf->path);
	}
	return NULL;
}

/** Some frames lie outside any ELF with good reason: in ROM, or in the simulator's host. */
static struct ht_error *judge_outside(const struct ht_images *images, const struct frames *frames,
				      struct ht_warnings *warnings, bool *ret)
{
	struct tally all = count_frames(frames, NULL);
	size_t outside = all.of[FIT_OUTSIDE];
	size_t inside = all.of[FIT_CALL] + all.of[FIT_UNREADABLE];
	const char *holder = images->count == 1 ? images->items[0].elf->path : "the ELFs";

	if (outside <= inside)
		return NULL;
	*ret = inside == 0 || (inside <= 2 && outside >= 10 * inside);
	if (*ret && ht_image_needs_offset(&images->items[0]))
		return warn_of_unknown_offset(images->items[0].elf, frames->count, warnings, ret);
	// A live console is judged again and again, each time with other counts.
	if (!*ret && ht_warnings_find(warnings, "frames-outside-elf"))
		return NULL;
	return ht_warn(warnings, *ret ? "elf-mismatch" : "frames-outside-elf",
		       "%s of %s distinct frames lie outside the code of %s. %s",
		       ht_grouped((int64_t)outside).text, ht_grouped((int64_t)frames->count).text,
		       holder,
		       *ret ? "The log is from other firmware, or the image needs its load offset: "
			      "-e FILE@OFFSET" :
			      "If the firmware has a further image, add it with -e FILE[@OFFSET]");
}

struct ht_error *ht_calibration_judge(const struct ht_calibration *calibration,
				      struct ht_warnings *warnings, bool *ret)
{
	ht_cleanup_free struct frames frames = { 0 };

	*ret = false;
	HT_TRY(collect_frames(calibration, &frames));
	excuse_damage(calibration->stacks, &frames);
	ht_vector_for_each(image, calibration->images) {
		if (image->borrowed || !is_refuted(&frames, image->elf, calibration->target->cpu))
			continue;
		*ret = true;
		HT_TRY(warn_misses(&frames, image->elf, warnings));
	}
	if (!*ret)
		HT_TRY(judge_outside(calibration->images, &frames, warnings, ret));
	ht_vector_for_each(image, calibration->images) {
		if (!*ret)
			HT_TRY(warn_of_doubts(&frames, image->elf, calibration->target->cpu,
					      warnings));
	}
	return NULL;
}
