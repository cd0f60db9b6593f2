/**
 * @file
 * Explains crashes with the firmware that the options name.
 */
#ifndef HT_CLI_EXPLAINER_H
#define HT_CLI_EXPLAINER_H

#include "cli/firmware.h"
#include "heaptally/crash/explain.h"
#include "heaptally/model/run.h"

/** @p elf_folder is a folder of builds to choose from, or NULL for the firmware's own ELFs. */
struct ht_error *ht_firmware_explainer(struct ht_firmware *firmware, struct ht_context *context,
				       const char *elf_folder, struct ht_explainer **ret);

/** Explains the run's crashes, and makes that the text of their events. It may be called again. */
struct ht_error *ht_run_explain_crashes(struct ht_run *run, struct ht_firmware *firmware,
					struct ht_context *context);

#endif
