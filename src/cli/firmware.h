/**
 * @file
 * The firmware behind a log: its ELFs and target as the options give them, and a stack table that
 * they name.
 */
#ifndef HT_CLI_FIRMWARE_H
#define HT_CLI_FIRMWARE_H

#include "cli/command.h"
#include "heaptally/analyze/site.h"
#include "heaptally/base/patterns.h"
#include "heaptally/program/calibration/calibration.h"

extern const struct ht_option_group ht_firmware_options;
extern const struct ht_option ht_option_elf;

struct ht_firmware {
	/** Its namer is set if there is an ELF. */
	struct ht_stacks *stacks;
	/** What sites look past: the built-in wrappers, the target's, and --skip. */
	struct ht_wrappers wrappers;
	/** Whether ht_firmware_check() found that the log is from another build. */
	bool mismatch;

	/** In the order of the options; empty without an ELF. */
	struct ht_images images;
	struct ht_target *target;
	struct ht_calibration calibration;
	/** The calibration's revision that the stack table's names were looked up under. */
	unsigned named_revision;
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
 * Works out from the addresses read so far how they lead to calls, and names anew what that
 * changes. Naming does this itself; it is for those who keep names while a log grows.
 */
struct ht_error *ht_firmware_calibrate(struct ht_firmware *firmware);

/**
 * Calibrates, and warns `elf-mismatch` if the frames do not lead to calls. Call it after reading;
 * it may be called again as a log grows, and warns once.
 */
struct ht_error *ht_firmware_check(struct ht_firmware *firmware, struct ht_context *context);

/** Fills @p ret[i] for each of @p addresses, which are run-time ones and may have the Thumb bit. */
struct ht_error *ht_firmware_name(struct ht_firmware *firmware, enum ht_address_kind kind,
				  const uint64_t *addresses, size_t count, struct ht_frames *ret);

#endif
