/**
 * @file
 * Follows the processes of a recording: which name a thread has, and what is mapped where. By
 * those maps it turns a call chain, with its context markers, into a stack.
 *
 * Tell it perf's records in time order. Names belong to a tid and maps to a pid. There is nothing
 * to tell of an exit: samples may follow it, and a fork that reuses the id starts afresh.
 *
 * A location in a file is an offset into that file. One in the kernel, in generated code or in
 * nothing is the run-time address. Generated code has the image "/tmp/perf-PID.map", as in perf.
 *
 * Ownership: the recording is borrowed, and gets the images, labels and locations.
 * Threading: the const functions may overlap; the others need the tracker to themselves.
 */
#ifndef HT_PERF_READ_PROCESSES_H
#define HT_PERF_READ_PROCESSES_H

#include "config.h"
#include "heaptally/model/recording.h"

struct ht_processes;
struct ht_thread;

struct ht_thread_id {
	int32_t pid;
	int32_t tid;
};

/** An MMAP or MMAP2 record. */
struct ht_map_record {
	struct ht_thread_id owner;
	uint64_t start;
	uint64_t size_bytes;
	uint64_t file_offset;
	struct ht_span path;
	bool kernel;
	/** Whether it is known to hold no code. */
	bool data;
};

struct ht_mapping {
	uint64_t start;
	/** The first address past it. */
	uint64_t end;
	/** What to add to a run-time address to get a location's address. */
	uint64_t shift;
	uint32_t image;
};

struct ht_error *ht_processes_create(struct ht_recording *recording, struct ht_processes **ret);
void ht_processes_destroy(struct ht_processes *processes);

/** A COMM record: with @p exec the process also loses its maps. */
struct ht_error *ht_processes_rename(struct ht_processes *processes, struct ht_thread_id id,
				     struct ht_span name, bool exec);
/** A FORK record. The child takes its parent's name and, if its pid is new, a copy of the maps. */
struct ht_error *ht_processes_fork(struct ht_processes *processes, struct ht_thread_id child,
				   struct ht_thread_id parent);
/** Replaces whatever the new map overlaps. @p ret, which may be NULL, gets its image. */
struct ht_error *ht_processes_map(struct ht_processes *processes, const struct ht_map_record *map,
				  uint32_t *ret);

/** Finds or adds a thread. It lasts as long as the tracker. */
struct ht_error *ht_processes_thread(struct ht_processes *processes, struct ht_thread_id id,
				     struct ht_thread **ret);
/** The thread's label in the profile, under the name that it has now. */
struct ht_error *ht_processes_label(struct ht_processes *processes, struct ht_thread *thread,
				    uint32_t *ret);

/** The user-space map that holds @p address, or NULL. Valid until the next record. */
const struct ht_mapping *ht_thread_mapping(const struct ht_thread *thread, uint64_t address);
/** The location of a run-time address; its image is HT_IMAGE_NONE if nothing is mapped there. */
struct ht_error *ht_processes_locate(struct ht_processes *processes, const struct ht_thread *thread,
				     bool kernel, enum ht_address_kind kind, uint64_t address,
				     uint32_t *ret);

/** A stack in the making, innermost first. What does not fit is left out. */
struct ht_call_chain {
	size_t depth;
	/** If not 0, its user-space part is in the later record that has this cookie. */
	uint64_t cookie;
	uint32_t locations[CONFIG_MAX_FRAMES];
};

/** Starts @p chain with the sampled instruction. */
struct ht_error *ht_chain_start(struct ht_call_chain *chain, struct ht_processes *processes,
				const struct ht_thread *thread, bool kernel, uint64_t ip);

/**
 * Adds the @p entries of that sample's chain. They end at a user address where nothing is mapped:
 * from there on the kernel followed something that was no frame pointer.
 */
struct ht_error *ht_chain_add(struct ht_call_chain *chain, struct ht_processes *processes,
			      const struct ht_thread *thread, bool kernel, const uint64_t *entries,
			      size_t count);

#endif
