/**
 * @file
 * The program that the options name, with a stack table for its log.
 */
#ifndef HT_CLI_FIRMWARE_H
#define HT_CLI_FIRMWARE_H

#include "cli/command.h"
#include "heaptally/analyze/site.h"
#include "heaptally/program/program.h"

extern const struct ht_option_group ht_firmware_options;
extern const struct ht_option ht_option_elf;

struct ht_firmware {
	/** Its namer is set if there is an ELF. */
	struct ht_stacks *stacks;
	/** What sites look past: the built-in wrappers, the target's, and --skip. */
	struct ht_wrappers wrappers;
	/** Whether ht_firmware_check() found that the log is from another build. */
	bool mismatch;
	struct ht_program program;
	/** What it was opened with, for opening other builds in the same way. */
	struct ht_program_options options;
	struct ht_arena arena;
};

/**
 * Opens the ELFs that @p elf_option names (ht_option_elf, or a diff's --old-elf). Call it before
 * reading the log, so that a bad ELF fails at once.
 */
struct ht_error *ht_firmware_open(struct ht_context *context, const struct ht_option *elf_option,
				  struct ht_firmware **ret);
/** The same, with names spelt in another way than in full. */
struct ht_error *ht_firmware_open_styled(struct ht_context *context,
					 const struct ht_option *elf_option,
					 enum ht_name_style name_style, struct ht_firmware **ret);
void ht_firmware_destroy(struct ht_firmware *firmware);
HT_DEFINE_OWNED(ht_firmware)

/**
 * Calibrates, and warns `elf-mismatch` if the frames do not lead to calls. Call it after reading;
 * it may be called again as a log grows, and warns once.
 */
struct ht_error *ht_firmware_check(struct ht_firmware *firmware, struct ht_context *context);

#endif
