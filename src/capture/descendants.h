/**
 * @file
 * The processes that a command started outside its process group, as timeout(1), setsid(1) and
 * shells with job control do. A signal to the group misses them.
 *
 * They are found through their parents, so a daemon whose parent has already ended is not among
 * them. A zeroed list is empty.
 */
#ifndef HT_CAPTURE_DESCENDANTS_H
#define HT_CAPTURE_DESCENDANTS_H

#include <sys/types.h>

#include "heaptally/base/vector.h"

struct ht_descendant {
	pid_t pid;
	pid_t parent;
	pid_t group;
	/** Tells the process from a later one with the same id. */
	uint64_t start_ticks;
};

struct ht_descendants {
	HT_VECTOR_OF(struct ht_descendant);
};

/** Adds those that descend from a member of @p group, or from one listed. Needs /proc. */
struct ht_error *ht_descendants_find(struct ht_descendants *descendants, pid_t group);
void ht_descendants_signal(const struct ht_descendants *descendants, int signal);

#endif
