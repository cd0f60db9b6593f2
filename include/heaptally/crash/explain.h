/**
 * @file
 * Turns what a crash report says into a cause and frames: it picks the ELF, checks that it is the
 * build that ran, unwinds, and decodes the fault.
 *
 * Ownership: all in the options is borrowed. The frames' names are copied into the stack table, so
 * they outlast the ELFs. Threading: one thread at a time.
 */
#ifndef HT_CRASH_EXPLAIN_H
#define HT_CRASH_EXPLAIN_H

#include "heaptally/model/crash.h"
#include "heaptally/program/program.h"

struct ht_core;

struct ht_explainer_options {
	/** Ends with NULL. */
	const struct ht_rtos *const *rtos_table;
	/** The table that the crashes were read into. */
	struct ht_stacks *stacks;
	struct ht_warnings *warnings;
	/** May be NULL, or have no ELF. */
	struct ht_program *program;
	/** More functions that are not the user's own, as from --skip; may be NULL. */
	const struct ht_patterns *wrappers;
	/** A folder of builds to choose from in place of @c program, and how to open them. */
	const char *elf_folder;
	struct ht_program_options folder_options;
};

struct ht_explainer;

/** Fails if the folder cannot be read, or holds no ELF. */
struct ht_error *ht_explainer_create(const struct ht_explainer_options *options,
				     struct ht_explainer **ret);
void ht_explainer_destroy(struct ht_explainer *explainer);
HT_DEFINE_OWNED(ht_explainer)

/**
 * Fills in the last part of @p crash. If the ELF is another build, it warns `elf-mismatch` and
 * names nothing. @p core is the target's memory at the crash, or NULL.
 */
struct ht_error *ht_crash_explain(struct ht_explainer *explainer, struct ht_crash *crash,
				  const struct ht_core *core);

/**
 * Fills in and explains a crash, fresh from ht_crash_init(), from a core alone. @p ret says whether
 * the target had crashed: a core may also be of one that was only halted.
 */
struct ht_error *ht_crash_from_core(struct ht_explainer *explainer, const struct ht_core *core,
				    struct ht_crash *crash, bool *ret);

/** Notes the block that the fault address lies in or just after. The snapshot needs its blocks. */
void ht_crash_find_block(struct ht_crash *crash, const struct ht_snapshot *snapshot);

#endif
