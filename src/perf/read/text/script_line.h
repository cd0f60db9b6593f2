/**
 * @file
 * The lines of `perf script`, one at a time. The results point into the line.
 *
 *     comm pid/tid [cpu] time: period event: ip sym+0xoff (dso)
 *
 * Any field may be missing, and comm, sym and dso may hold blanks. So the line is parsed outwards
 * from the time, and without one by the widths that perf pads its numbers to.
 */
#ifndef HT_PERF_READ_TEXT_SCRIPT_LINE_H
#define HT_PERF_READ_TEXT_SCRIPT_LINE_H

#include "heaptally/base/span.h"

/** Spans are empty for what is not printed. */
struct ht_script_frame {
	uint64_t address;
	struct ht_span symbol;
	struct ht_span dso;
	bool inlined;
};

struct ht_script_sample {
	struct ht_span comm;
	/** HT_PID_UNKNOWN if not printed. */
	int32_t tid;
	bool has_time;
	uint64_t time_ns;
	bool has_period;
	uint64_t period;
	struct ht_span event;
	/** Whether the line names the sampled instruction itself, as it does without a chain. */
	bool has_frame;
	struct ht_script_frame frame;
};

/** What `-F srcline` prints under a frame. */
struct ht_script_source {
	/** Empty if perf does not know it. */
	struct ht_span file;
	uint32_t line;
	bool inlined;
};

/** Any text may be a thread's name, so this cannot fail: judge by the fields that it finds. */
struct ht_script_sample ht_script_parse_sample(struct ht_span line);
bool ht_script_parse_frame(struct ht_span line, struct ht_script_frame *ret);
bool ht_script_parse_source(struct ht_span line, struct ht_script_source *ret);
/** Whether the line is indented as a chain's frames are, by a tab or by its worth of blanks. */
bool ht_script_is_indented(struct ht_span line);

#endif
