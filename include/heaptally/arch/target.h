/**
 * @file
 * What is known about one kind of machine, read from a target file (docs/targets.md).
 *
 * Ownership: a target owns its strings.
 */
#ifndef HT_ARCH_TARGET_H
#define HT_ARCH_TARGET_H

#include "heaptally/arch/cpu.h"
#include "heaptally/base/patterns.h"

enum { HT_MAX_UNWINDERS = 16 };

/** One way in which firmware prints its frames. Zeroed: plain return addresses. */
struct ht_unwinder {
	const char *name;
	/** Whether a frame, once restored, is the call itself and not the address after it. */
	bool points_at_call;
	/** Whether it also prints calls that have returned. */
	bool finds_stale;
	/** What restores a frame, in this order. */
	uint64_t clear_bits;
	uint64_t set_bits;
	int64_t add;
};

/** What an ELF says it is for: EM_ARM and so on, 32 or 64, and 'A', 'R', 'M' or 0. */
struct ht_machine {
	uint16_t number;
	unsigned bits;
	char arm_profile;
};

struct ht_target {
	/** A built-in target's name, or the path of the user's file. */
	const char *name;
	const char *description;
	/** EM_ARM and so on. None: it suits any ELF. */
	HT_VECTOR(uint16_t) machines;
	/** 32 or 64; 0 for either. */
	unsigned bits;
	/** 'A', 'R' or 'M'; 0 for any. */
	char arm_profile;
	const struct ht_cpu *cpu;
	/** The usual toolchain's; may be NULL. */
	const char *prefix;
	/** The prefixes of toolchains for this machine. */
	struct ht_patterns toolchains;
	/** What the load offset of a position-independent program is a multiple of; 0: unknown. */
	uint64_t load_alignment;
	/** At least one. Where the frames do not decide between them, the first wins. */
	HT_VECTOR(struct ht_unwinder) unwinders;
	/** Allocator functions, besides the built-in ones. */
	struct ht_patterns wrappers;

	struct ht_arena arena;
};

/**
 * Changes @p target into the built-in target of that name, or else by the user's file at that path.
 * A file keeps what it does not set, unless it says what it is based on. After a failure the
 * target can only be destroyed.
 */
struct ht_error *ht_target_override(struct ht_target *target, const char *name_or_path);
/** The built-in target that suits @p machine best; "generic" if none does. */
struct ht_error *ht_target_for_machine(const struct ht_machine *machine, struct ht_target **ret);
/** The first built-in target that a toolchain builds for; "generic" if it is not known. */
struct ht_error *ht_target_for_prefix(const char *prefix, struct ht_target **ret);
void ht_target_destroy(struct ht_target *target);
HT_DEFINE_OWNED(ht_target)

bool ht_target_has_machine(const struct ht_target *target, uint16_t machine);

/** The return address or call that a printed frame stands for, with any Thumb bit kept. */
uint64_t ht_unwinder_restore(const struct ht_unwinder *unwinder, uint64_t printed);
/** An address inside the call instruction: what debug information is asked about. */
uint64_t ht_unwinder_call(const struct ht_unwinder *unwinder, const struct ht_cpu *cpu,
			  uint64_t printed);

#endif
