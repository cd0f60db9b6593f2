/**
 * @file
 * Explaining crashes for the commands: those of a run, and those of many files.
 */
#ifndef HT_CLI_CRASH_LOGS_H
#define HT_CLI_CRASH_LOGS_H

#include "cli/firmware.h"
#include "heaptally/crash/explain.h"
#include "heaptally/model/run.h"

/** @p elf_folder is a folder of builds to choose from, or NULL for the firmware's own ELFs. */
struct ht_error *ht_firmware_explainer(struct ht_firmware *firmware, struct ht_context *context,
				       const char *elf_folder, struct ht_explainer **ret);

/** Explains the run's crashes, and makes that the text of their events. It may be called again. */
struct ht_error *ht_run_explain_crashes(struct ht_run *run, struct ht_firmware *firmware,
					struct ht_context *context);

/** The explained crashes of many files. Set the first three members, and zero the rest. */
struct ht_crash_files {
	struct ht_context *context;
	struct ht_stacks *stacks;
	struct ht_explainer *explainer;

	struct ht_crashes crashes;
	size_t file_count;
	/** Files of a folder that could not be read. Each has a warning. */
	size_t unread_count;
	/** By device and inode, so that a file named twice counts once. */
	struct ht_intern seen;
};

void ht_crash_files_deinit(struct ht_crash_files *files);
/** Reads a log, a core, or all the files in and below a folder, in the order of their names. */
struct ht_error *ht_crash_files_read(struct ht_crash_files *files, const char *path);

#endif
