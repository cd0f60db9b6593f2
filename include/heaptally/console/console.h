/**
 * @file
 * The push reader for console logs: feed it bytes, and it calls back with each finished dump.
 *
 * It fills a run, and warns of what concerns the whole log (a reboot, a crash, a corrupt heap).
 * What one dump lacks is told in that dump, for the command that uses it to warn of.
 *
 * Ownership: the run and the warnings are borrowed. Threading: one thread at a time; callbacks
 * come on that thread.
 */
#ifndef HT_CONSOLE_CONSOLE_H
#define HT_CONSOLE_CONSOLE_H

#include <regex.h>

#include "heaptally/model/printed_core.h"
#include "heaptally/model/run.h"
#include "heaptally/model/warnings.h"

/** The parts that cost time and memory, and so are kept only on request. */
enum ht_console_detail {
	HT_DETAIL_BLOCKS = 1 << 0,
	HT_DETAIL_PROFILE = 1 << 1,
	HT_DETAIL_TABLE_PIDS = 1 << 2,
	/** Only memory has one. */
	HT_DETAIL_GRAPH = 1 << 5,
	/** With the blocks: restores an address or a backtrace that lost or doubled one byte. */
	HT_DETAIL_REPAIRS = 1 << 6,
	/** The run's steps include the markers that test frameworks print. */
	HT_DETAIL_MARKERS = 1 << 7,
};

/** The dump's entry in the run is final. To keep the snapshot, HT_SWAP() it with your own. */
typedef struct ht_error *ht_dump_fn(void *context, const struct ht_run *run,
				    struct ht_snapshot *snapshot);

struct ht_console_options {
	/** Of enum ht_console_detail. */
	unsigned detail;
	/** May be NULL. */
	ht_dump_fn *on_dump;
	void *context;
	/** For ht_logs_read(): whether a log with a failed allocation may lack dumps. */
	bool failure_suffices;
	/** Worker threads for large inputs; 0 is one. The result is the same for any number. */
	unsigned jobs;
	/** Called with each printed core, once the dumps before it are in the run. May be NULL. */
	struct ht_error *(*on_core)(void *core_context, const struct ht_printed_core *core);
	void *core_context;
	/** For ht_logs_read(): whether a log with a crash may lack dumps. */
	bool crash_suffices;
	/** Called with @c context when the run has gained a crash. May be NULL. */
	struct ht_error *(*on_crash)(void *context);
	/** Matches the line that starts a test; its first group is the name. May be NULL. */
	const regex_t *marker;
	/** Matches a line with the free bytes, in its first group if it has one. May be NULL. */
	const regex_t *figure;
	/** For ht_logs_read(): whether a log with the heaps' totals may lack dumps. */
	bool totals_suffice;
};

struct ht_console;

struct ht_error *ht_console_create(struct ht_run *run, struct ht_warnings *warnings,
				   const struct ht_console_options *options,
				   struct ht_console **ret);
void ht_console_destroy(struct ht_console *console);
HT_DEFINE_OWNED(ht_console)

/** Starts the first or next log: lines count from 1 again, and all else goes on. */
struct ht_error *ht_console_begin(struct ht_console *console, const char *name);
/** The result does not depend on how the bytes are split between calls. */
struct ht_error *ht_console_feed(struct ht_console *console, struct ht_span bytes);
/** Ends the input, and with it any dump that is still open. Another log may be begun after it. */
struct ht_error *ht_console_finish(struct ht_console *console);

/** Whether a table has started and its footer has not come yet. */
bool ht_console_in_table(const struct ht_console *console);
/** Whether the last bytes are the shell's prompt, with nothing typed after it. */
bool ht_console_at_prompt(struct ht_console *console);
/**
 * For a live console, when the prompt is back or the line has been quiet for a while: calls back
 * with the last dump now, unless a table is open or another heap's table is due. Reading the same
 * bytes from a file gives the same dumps, provided that no command pauses between its tables.
 */
struct ht_error *ht_console_idle(struct ht_console *console);

#endif
