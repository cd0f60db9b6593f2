/**
 * @file
 * Works out what a log does not say: which unwinder printed its frames, where a position-
 * independent program was loaded, and whether the ELF is the build that ran.
 *
 * All of it rests on one fact: a frame is next to a call instruction, and few other addresses are.
 * Each distinct address counts once.
 *
 * Ownership: the target, the images and the stacks are borrowed. Threading: one thread at a time.
 */
#ifndef HT_PROGRAM_CALIBRATION_CALIBRATION_H
#define HT_PROGRAM_CALIBRATION_CALIBRATION_H

#include "heaptally/arch/target.h"
#include "heaptally/program/images.h"

/** What is known about one location of the stack table. */
struct ht_frame_evidence {
	/** A bit for each of the target's unwinders that leads from it to a call. */
	uint16_t fits;
	/** The same, for leading into code whose instructions can be read, and not to an entry. */
	uint16_t readable;
	/** How many distinct stacks hold it, up to 2, and the first of those. */
	uint8_t stack_count;
	uint32_t stack;
	/** Whether it stands between two other frames somewhere. */
	bool inner;
	/** Whether it is in a thread's own backtrace, where an interrupt leaves a pc. */
	bool in_thread;
	/** Whether it starts such a backtrace, and so is most likely a pc. */
	bool may_be_pc;
};

/** Start with the first three members set and the rest zeroed. */
struct ht_calibration {
	const struct ht_target *target;
	struct ht_images *images;
	const struct ht_stacks *stacks;

	/** Among the target's unwinders. */
	size_t unwinder;
	/** Whether most frames fit that unwinder; if not, it is only the likeliest. */
	bool confirmed;
	/** Steps on whenever an address may have to be named anew. */
	unsigned revision;

	/** By location. */
	HT_VECTOR(struct ht_frame_evidence) evidence;
	size_t locations_tested;
	size_t stacks_seen;
	size_t stamps_judged;
	/** How many frames lay outside every image at the last search for a load offset. */
	size_t outside_searched;
};

void ht_calibration_deinit(struct ht_calibration *calibration);

/** Takes in what was added to the stack table since the last call. */
struct ht_error *ht_calibration_update(struct ht_calibration *calibration);
/** Tells that @p location is in a thread's own backtrace, as of a crash, not an allocation's. */
struct ht_error *ht_calibration_note_thread(struct ht_calibration *calibration, uint32_t location,
					    bool first);

/** The unwinder that applies to an address of @p kind; NULL if it is exact already. */
const struct ht_unwinder *ht_calibration_unwinder(const struct ht_calibration *calibration,
						  enum ht_address_kind kind);
/** Whether @p image holds the instructions at a run-time address, in a form that is understood. */
bool ht_image_can_decode(const struct ht_loaded_image *image, const struct ht_cpu *cpu,
			 uint64_t address);
/** Whether @p unwinder leads from @p printed to a call, in @p image. */
bool ht_frame_fits(const struct ht_loaded_image *image, const struct ht_cpu *cpu,
		   const struct ht_unwinder *unwinder, uint64_t printed);
/** Whether it is a function's start, as a task's entry or a signal's trampoline is given. */
bool ht_frame_is_entry(const struct ht_loaded_image *image, const struct ht_cpu *cpu,
		       const struct ht_unwinder *unwinder, uint64_t printed);
/** The exact run-time address to name a frame by. */
uint64_t ht_calibration_resolve(const struct ht_calibration *calibration, enum ht_address_kind kind,
				uint64_t address);

/** Finds the load offsets that the frames leave in no doubt. Sets @p ret if it found any. */
struct ht_error *ht_calibration_find_offsets(struct ht_calibration *calibration, bool *ret);

/**
 * Warns `elf-mismatch`, and sets @p ret, if the frames cannot be from these images. It can refute
 * an ELF, never confirm one: an edit that moves only lines leaves the instructions as they were.
 * Doubts that fall short of that get warnings of their own.
 */
struct ht_error *ht_calibration_judge(const struct ht_calibration *calibration,
				      struct ht_warnings *warnings, bool *ret);

#endif
