/**
 * @file
 * Explained crashes, grouped into bugs by their signatures, and the file of known signatures.
 *
 * Ownership: the crashes are borrowed. Zeroed structs are empty.
 */
#ifndef HT_ANALYZE_CRASHES_GROUPS_H
#define HT_ANALYZE_CRASHES_GROUPS_H

#include <stdio.h>

#include "heaptally/base/source.h"
#include "heaptally/model/crash.h"

struct ht_crash_group {
	const char *signature;
	/** Whether the signature is made of names, and so holds for other builds too. */
	bool portable;
	/** Whether the file of known crashes has it. */
	bool known;
	uint64_t count;
	/** The first that was read. */
	const struct ht_crash *example;
	/** Distinct, in the order read. A crash of an unknown build adds no build. */
	struct ht_intern builds;
	struct ht_intern files;
};

struct ht_crash_groups {
	/** Largest first. */
	HT_VECTOR_OF(struct ht_crash_group);
	/** Of each crash, in the order of the crashes. */
	HT_VECTOR(const char *) signatures;
	/** How many groups are not known. */
	size_t new_count;
	struct ht_intern keys;
};

void ht_crash_groups_deinit(struct ht_crash_groups *groups);
/** @p known holds signatures. */
struct ht_error *ht_crashes_group(const struct ht_crashes *crashes, const struct ht_stacks *stacks,
				  const struct ht_intern *known, struct ht_crash_groups *ret);

/** Adds the signatures of a file of known crashes to @p known. */
struct ht_error *ht_known_crashes_read(struct ht_source *source, struct ht_intern *known);
struct ht_error *ht_known_crashes_write(const struct ht_crash_groups *groups, FILE *out);

#endif
