/**
 * @file
 * What the steps of explaining a crash share.
 */
#ifndef HT_CRASH_EXPLAINER_H
#define HT_CRASH_EXPLAINER_H

#include "heaptally/arch/fault.h"
#include "heaptally/crash/explain.h"
#include "heaptally/unwind/trace.h"

/** One firmware that a crash may be from. */
struct ht_build {
	struct ht_program *program;
	/** The stamps that were held against it, and the enum ht_build_match of each. */
	struct ht_intern stamps;
	HT_VECTOR(uint8_t) matches;
	/** Those of a folder's ELF; NULL for the program of the options. */
	struct ht_stacks *own_stacks;
};

struct ht_explainer {
	struct ht_explainer_options options;
	HT_VECTOR(struct ht_build) builds;
	/** As in struct ht_rtos, from all of them. The library includes the others. */
	struct ht_patterns reporters, exception_entries, allocator, library;
	struct ht_intern rules;
};

/** A crash as one build, or none, shows it. */
struct ht_attempt {
	struct ht_explainer *explainer;
	const struct ht_crash *crash;
	/** NULL without an ELF. */
	struct ht_build *build;
	enum ht_build_match match;
	/** Its @c cpu is NULL if that is unknown. */
	struct ht_thread_state state;
	bool has_pc;
	struct ht_fault fault;
	struct ht_trace trace;
	/** The distinct return addresses that follow a call in the build, and those that do not. */
	size_t fits, misses;
	/** Whether the frames start at the victim's pc, with no handler before them. */
	bool starts_at_fault;
};

/** Adds the program of the options, or every ELF of the folder. */
struct ht_error *ht_builds_open(struct ht_explainer *explainer);
void ht_builds_close(struct ht_explainer *explainer);
/** Holds the crash's build stamp against @p build. */
struct ht_error *ht_build_match_stamp(struct ht_build *build, const struct ht_crash *crash,
				      enum ht_build_match *ret);
struct ht_build_stamp ht_crash_stamp(const struct ht_crash *crash);

/** Sets the state and the fault from the report's registers, and the build's code if any. */
void ht_attempt_decode(struct ht_attempt *attempt, struct ht_memory memory);
/** Then finds the frames, and lowers @c match if they cannot be from the build. */
struct ht_error *ht_attempt_trace(struct ht_attempt *attempt);

/** Adds the task, the block and the damage that the build's allocators find in @p core. */
struct ht_error *ht_attempt_walk_heaps(const struct ht_attempt *attempt, const struct ht_core *core,
				       struct ht_crash *crash);

/** Copies @p text into the stack table. */
struct ht_error *ht_explainer_keep(const struct ht_explainer *explainer, const char *text,
				   const char **ret);

bool ht_frame_matches(const struct ht_patterns *patterns, const struct ht_frame *frame);
/** Names the frames into the stack table, and gives the crash those after the handler's own. */
struct ht_error *ht_attempt_name(const struct ht_attempt *attempt, struct ht_crash *crash);

#endif
