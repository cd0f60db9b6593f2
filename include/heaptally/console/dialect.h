/**
 * @file
 * How one RTOS's console output is read. Its `struct ht_rtos` points at a `struct ht_dialect`.
 *
 * Nothing says which firmware wrote a log, so each line is offered to every dialect, in the order
 * of the RTOS table: first to read_dump(), and if none takes it, to read_command(), the signs and
 * read_status(). Any member may be NULL. A listing has only read_status(), deinit() and end_boot().
 */
#ifndef HT_CONSOLE_DIALECT_H
#define HT_CONSOLE_DIALECT_H

#include "config.h"
#include "heaptally/console/builder.h"
#include "heaptally/console/splitter.h"
#include "heaptally/model/warnings.h"

/** What a dialect works with. Its state starts with this, which the console fills in. */
struct ht_dialect_host {
	const struct ht_rtos *rtos;
	struct ht_dump_builder *builder;
	/** The line being read, where errors are reported. read_fast_rows() advances it. */
	struct ht_place *place;
	struct ht_stacks *stacks;
	struct ht_warnings *warnings;
	unsigned jobs;
	/** Set by a listing while it wants more lines than those with its opener. */
	bool active;
};

/** Words that firmware prints as it starts, or as any shell starts. */
struct ht_sign {
	const char *words;
	enum { HT_SIGN_BOOT, HT_SIGN_SHELL } kind;
};

/** What a line of a backtrace says besides its frames. */
struct ht_backtrace_head {
	const struct ht_backtrace_form *form;
	uint64_t line;
	/** If printed: the thread, and which line of its backtrace this is. */
	uint64_t thread;
	uint64_t index;
	size_t frame_count;
	/** Whether something that is no whole frame ended the list. */
	bool damaged;
};

struct ht_backtrace_line {
	struct ht_backtrace_head head;
	uint64_t frames[CONFIG_MAX_FRAMES];
};

void ht_backtrace_line_add(struct ht_backtrace_line *line, uint64_t address);

/** One way to print a backtrace. */
struct ht_backtrace_form {
	/** Whether the clean @p line has this form, behind any prefix. */
	bool (*parse)(struct ht_span line, struct ht_backtrace_line *ret);
	enum ht_address_kind address_kind;
	/** Whether it shows a thread's own stack, and not an allocation's. */
	bool of_thread;
	/** Whether each line continues the last one of its thread. */
	bool line_per_frame;
	/** Whether @p line continues its thread's backtrace, which starts with @p first_frame. */
	bool (*continues)(const struct ht_backtrace_head *before, uint64_t first_frame,
			  const struct ht_backtrace_line *line);
};

/** A form's continues(), where the lines of a backtrace are numbered one by one. */
bool ht_backtrace_has_next_index(const struct ht_backtrace_head *before, uint64_t first_frame,
				 const struct ht_backtrace_line *line);
/** Whether @p line goes on with the backtrace of the line @p before, by the rule of their form. */
bool ht_backtrace_continues(const struct ht_backtrace_head *before, uint64_t first_frame,
			    const struct ht_backtrace_line *line);

struct ht_dialect {
	/** The size of its state, which starts out zeroed but for its host. */
	size_t state_bytes;
	/** Further formats of the same RTOS, each with a state of its own. Ends with NULL. */
	const struct ht_dialect *const *listings;
	/** For such a listing: words of its first line. Until it is active, it gets no other. */
	const char *opener;
	void (*deinit)(void *state);
	/** Sets @p taken if the line is part of a dump. */
	struct ht_error *(*read_dump)(void *state, const struct ht_line *line, bool *taken);
	/** Looks for a command that the shell has echoed. */
	struct ht_error *(*read_command)(void *state, struct ht_span line);
	/** Reads listings and messages. It gets no unterminated line, and none that has a sign. */
	struct ht_error *(*read_status)(void *state, struct ht_span line);
	/** The target restarts or the input ends: add what is still held. No table is open. */
	struct ht_error *(*end_boot)(void *state);
	/**
	 * Reads the plain rows that @p bytes starts with, without the splitter, and moves @p bytes
	 * and the host's place past them. @p previous is the raw line before them, or empty.
	 * @p new_input: the bytes of earlier calls are gone.
	 */
	struct ht_error *(*read_fast_rows)(void *state, struct ht_span previous, bool new_input,
					   struct ht_span *bytes);
	/** Whether @p line ends with the shell's prompt. */
	bool (*is_prompt)(const void *state, struct ht_span line);
	/** Whether the last command accounts for one HT_SIGN_SHELL, which is then no restart. */
	bool (*take_new_shell)(void *state);
	/** Whether its own test suite printed @p line. @p ret is the test that starts, or empty. */
	bool (*find_test_marker)(struct ht_span line, struct ht_span *ret);
	/** What the line before a printed core ends with, and what the line after it has. */
	const char *core_start;
	const char *core_end;
	/** Words besides its signs that show whose log it is, such as a prompt. Ends with NULL. */
	const char *const *marks;
	/** Each list ends with a zeroed entry. */
	const struct ht_sign *signs;
	const struct ht_backtrace_form *backtrace_forms;
	/** See console/crash_format.h. The body of a report is offered to no dialect. */
	const struct ht_crash_format *crashes;
};

#endif
