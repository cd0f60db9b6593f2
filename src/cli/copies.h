/**
 * @file
 * Finds the logs that are given twice, under one name or two, so that each counts once.
 */
#ifndef HT_CLI_COPIES_H
#define HT_CLI_COPIES_H

#include "heaptally/base/intern.h"
#include "heaptally/model/warnings.h"

/** The regular files seen so far. Zeroed when empty. */
struct ht_copies {
	struct ht_intern sizes;
	/** For each size: its one file, until a second makes it worth reading; then NULL. */
	HT_VECTOR(const char *) unread;
	struct ht_intern contents;
	HT_VECTOR(const char *) originals;
};

void ht_copies_deinit(struct ht_copies *copies);
/** Sets @p ret, and warns, if @p path has the bytes of an earlier one. The path is borrowed. */
struct ht_error *ht_copies_check(struct ht_copies *copies, const char *path,
				 struct ht_warnings *warnings, bool *ret);

#endif
