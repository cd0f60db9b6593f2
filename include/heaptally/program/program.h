/**
 * @file
 * The firmware behind a log: its ELFs and its target. It names the addresses of a stack table, and
 * checks that they are from this build.
 *
 * Ownership: the stack table, the warnings and what the options point to are borrowed. An opened
 * program must not move. Threading: one thread at a time.
 */
#ifndef HT_PROGRAM_PROGRAM_H
#define HT_PROGRAM_PROGRAM_H

#include "heaptally/program/calibration/calibration.h"
#include "heaptally/program/types.h"

struct ht_program_options {
	/** Each is "FILE" or "FILE@OFFSET". Without any, addresses stay bare. */
	const char *const *elfs;
	size_t elf_count;
	/** Its file is that of the first ELF. */
	struct ht_debug_search debug;
	/** A built-in target or a target file; NULL for the ELF's own. */
	const char *target;
	unsigned jobs;
	struct ht_symbolizer_options symbolizer;
};

struct ht_program {
	struct ht_stacks *stacks;
	/** In the order of the options. */
	struct ht_images images;
	struct ht_target *target;
	struct ht_calibration calibration;
	/** The calibration's revision that the stack table's names were looked up under. */
	unsigned named_revision;
	/** NULL until ht_program_types() is called. */
	struct ht_types *types;
};

/** Fills in a zeroed @p program, and makes it the namer of @p stacks if there is an ELF. */
struct ht_error *ht_program_open(struct ht_program *program,
				 const struct ht_program_options *options, struct ht_stacks *stacks,
				 struct ht_warnings *warnings);
void ht_program_deinit(struct ht_program *program);

/** The types and variables, which are listed at the first call. */
struct ht_error *ht_program_types(struct ht_program *program, struct ht_types **ret);

/**
 * Works out from the addresses read so far how they lead to calls, and names anew what that
 * changes. Naming does this itself; it is for those who keep names while a log grows.
 */
struct ht_error *ht_program_calibrate(struct ht_program *program);
/** Calibrates and then, unless @p mismatch is set already, judges the stamps and frames. */
struct ht_error *ht_program_check(struct ht_program *program, struct ht_warnings *warnings,
				  bool *mismatch);

/** Fills @p ret[i] for each of @p addresses, which are run-time ones and may have the Thumb bit. */
struct ht_error *ht_program_name(struct ht_program *program, enum ht_address_kind kind,
				 const uint64_t *addresses, size_t count, struct ht_frames *ret);

#endif
