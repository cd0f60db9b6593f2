/**
 * @file
 * The firmware behind a log: its ELFs and target as the options give them, and a stack table that
 * they name.
 */
#ifndef HT_CLI_FIRMWARE_H
#define HT_CLI_FIRMWARE_H

#include "heaptally/base/patterns.h"
#include "heaptally/cli/command.h"

extern const struct ht_option_group ht_firmware_options;
extern const struct ht_option ht_option_elf;

struct ht_firmware {
	/** Its namer is set if there is an ELF. */
	struct ht_stacks *stacks;
	/** What sites look past: the built-in wrappers, the target's, and --skip. */
	struct ht_patterns wrappers;
	/** Whether ht_firmware_check() found that the log is from another build. */
	bool mismatch;
};

/**
 * Opens the ELFs that @p elf_option names (ht_option_elf, or a diff's --old-elf). Call it before
 * reading the log, so that a bad ELF fails at once.
 */
struct ht_error *ht_firmware_open(struct ht_context *context, const struct ht_option *elf_option,
				  struct ht_firmware **ret);
void ht_firmware_destroy(struct ht_firmware *firmware);
HT_DEFINE_OWNED(ht_firmware)

/**
 * Works out from the addresses read so far how they lead to calls, and warns `elf-mismatch` if
 * they do not. Call it after reading and before naming; it may be called again as a log grows.
 */
struct ht_error *ht_firmware_check(struct ht_firmware *firmware, struct ht_context *context);

#endif
