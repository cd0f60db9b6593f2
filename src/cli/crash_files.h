/**
 * @file
 * Gathers the crashes of many logs, cores and folders.
 */
#ifndef HT_CLI_CRASH_FILES_H
#define HT_CLI_CRASH_FILES_H

#include "cli/context.h"
#include "heaptally/crash/explain.h"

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
