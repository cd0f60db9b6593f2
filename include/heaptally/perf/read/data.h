/**
 * @file
 * The reader of perf.data, in its file and pipe forms.
 *
 * Memory goes to the distinct stacks and to the records that wait for their turn, not to the
 * file's length. Damage is skipped and warned of. Threading: calls may overlap.
 */
#ifndef HT_PERF_READ_DATA_H
#define HT_PERF_READ_DATA_H

#include "heaptally/base/source.h"
#include "heaptally/model/recording.h"
#include "heaptally/unwind/unwind.h"

enum { HT_PERF_DATA_MAGIC_BYTES = 8 };

/** Turns @p state, whose pc is at @p location, into the state of its caller. */
typedef struct ht_error *ht_unwind_fn(void *context, uint32_t location,
				      struct ht_thread_state *state, enum ht_unwind_outcome *ret);

struct ht_perf_data_options {
	/** Whether to read the sampled instructions alone. */
	bool no_callers;
	/** For `--call-graph dwarf`. If NULL, such stacks end at their first user address. */
	ht_unwind_fn *unwind;
	void *unwind_context;
	/** Gets the part read so far, from 0 to 1, or negative if unknown. May be NULL. */
	void (*progress)(void *context, const char *name, double fraction);
	void *progress_context;
};

/** Whether an input that starts so is perf.data, of any version and byte order. */
bool ht_perf_data_recognize(struct ht_span start);

/** A source in the file form that cannot seek is first copied to a nameless temporary file. */
struct ht_error *ht_perf_data_read(struct ht_recording *recording, struct ht_source *source,
				   const struct ht_perf_data_options *options);

#endif
