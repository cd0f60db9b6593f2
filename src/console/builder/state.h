/**
 * @file
 * Where every dialect enters what it reads: tables, their blocks, and events.
 *
 * The ledger sums the open table (table.c), groups tables into dumps (dump.c), judges what a dump
 * is and whether it is whole (verdict.c), and keeps count of boots (boots.c).
 *
 * Ownership: the run and the warnings are borrowed. Threading: one thread at a time.
 */
#ifndef HT_CONSOLE_BUILDER_BUILDER_H
#define HT_CONSOLE_BUILDER_BUILDER_H

#include "console/builder/sums.h"
#include "heaptally/console/clean.h"
#include "heaptally/console/console.h"

enum { HT_SEQUENCE_WORDS = 1024 };

/** Sequence numbers, both ends included. */
struct ht_window {
	bool set;
	uint64_t low;
	uint64_t high;
};

/** What an echoed command asked for. Zeroed if none was seen. */
struct ht_request {
	const char *command;
	/** False if it asked for several things. */
	bool has_kind;
	enum ht_dump_kind kind;
	/** Whether it runs once, so that all the tables after it are one dump. */
	bool once;
	struct ht_window window;
};

/** What a table's title says. */
struct ht_title {
	const struct ht_rtos *rtos;
	/** HT_DUMP_UNKNOWN if there is no title. */
	enum ht_dump_kind kind;
	/** The old title for used blocks, which one task's and leaked blocks have too. */
	bool vague;
	/** The table is a dump by itself, and the dialect knows its kind for sure. */
	bool alone;
	const char *task_name;
};

/** What the rows of a table or a dump have shown. A range with no value has low above high. */
struct ht_survey {
	struct ht_amount rows;
	uint64_t low_address;
	uint64_t high_address;
	uint64_t low_sequence;
	uint64_t high_sequence;
	int32_t low_pid;
	int32_t high_pid;
	uint64_t guards;
	uint64_t corrupt_blocks;
	uint64_t lost_backtraces;
	/** Bit n: some block's sequence number is n, modulo the number of bits. */
	uint64_t sequences[HT_SEQUENCE_WORDS];
};

struct ht_blocks {
	HT_VECTOR_OF(struct ht_block);
};

/** What became of a table, beyond its entry in the run. */
struct ht_table_notes {
	uint64_t first_damaged_line;
	uint64_t last_line;
	bool has_start;
	bool needs_no_footer;
	/** A reason, known to the dialect, why blocks are not listed; may be NULL. */
	const char *omission;
};

/** How a dialect enters what it still holds of its table, and closes it. */
typedef struct ht_error *ht_table_end_fn(void *dialect);

/** Some rows of `free`, as a range of the run's. */
struct ht_stat_range {
	size_t first;
	size_t count;
};

struct ht_open_table {
	struct ht_stat_range stats;
	bool open;
	ht_table_end_fn *end;
	void *dialect;
	struct ht_table entry;
	struct ht_table_notes notes;
	struct ht_title title;
	struct ht_request request;
	/** The entry that its dump gets if this table starts one. */
	struct ht_dump dump;
	struct ht_survey survey;
	struct ht_sums sums;
	struct ht_blocks blocks;
	/** Rows that other rows are carved from: printed and summed, but not in the snapshot. */
	struct ht_sums backing;
};

/** The addresses of one table of the open dump. */
struct ht_reach {
	uint64_t low;
	uint64_t high;
	uint64_t blocks;
	bool guarded;
};

struct ht_open_dump {
	size_t first_table;
	/** The last `free` since the dump before it, in the same boot. */
	struct ht_stat_range stats;
	bool open;
	struct ht_dump entry;
	struct ht_title title;
	struct ht_request request;
	struct ht_survey survey;
	struct ht_sums sums;
	HT_VECTOR(struct ht_reach) reaches;
	/** When its last table ended; NaN if unknown. */
	double end_seconds;
	/** Whether the shell came back after it. */
	bool prompted;
};

/** What is known of the current boot. */
struct ht_boot {
	uint32_t number;
	/** Whether it has a table, a listing or an event: if not, a restart changes nothing. */
	bool used;
	bool crashed;
	/** At the last table; NaN if unknown. */
	double uptime;
	/** A banner that the next time stamp may yet show to be a second shell's; line 0 if none.
	 */
	struct ht_place banner;
	/** The rows of the last `free`, and whether no table has come since. */
	size_t first_heap_stat;
	size_t heap_stat_count;
	bool heap_stats_fresh;
	/** The last window asked for, which the target may use again unasked. */
	struct ht_window window;
	bool sequences_wrap;
	/** The last whole dump; it has no tables if there is none. */
	size_t whole_tables;
	struct ht_survey whole;
	/** Whether its oldest block was the oldest of the whole dump before it too. */
	bool oldest_stayed;
	/** Where it stands if neither a command nor `free` showed its start; else line 0. */
	struct ht_place unvouched;
	/** The lowest address of its first table. */
	uint64_t first_heap_address;
};

struct ht_ledger {
	struct ht_run *run;
	struct ht_warnings *warnings;
	struct ht_console_options options;
	/** The line being read. */
	struct ht_place place;
	struct ht_span line;
	struct ht_request request;
	/** Whether old lines are being shown again, so that their time stamps prove nothing. */
	bool replaying;

	struct ht_open_table table;
	struct ht_open_dump dump;
	struct ht_snapshot snapshot;
	struct ht_boot boot;
	/** How many heaps the target has, by `free` or an earlier dump; 0 if unknown. */
	size_t heap_count;
	uint32_t heap_count_boot;
	double last_clock;
	double clock_offset;
	struct ht_intern corrupt_addresses;
	unsigned event_warnings;
};

void ht_ledger_init(struct ht_ledger *ledger, struct ht_run *run, struct ht_warnings *warnings,
		    const struct ht_console_options *options);
void ht_ledger_deinit(struct ht_ledger *ledger);
/** A copy that lasts as long as the run. */
struct ht_error *ht_ledger_keep(struct ht_ledger *ledger, struct ht_span text, const char **ret);

void ht_survey_init(struct ht_survey *survey);
void ht_survey_merge(struct ht_survey *survey, const struct ht_survey *more);
bool ht_survey_has_addresses(const struct ht_survey *survey);
bool ht_survey_has_sequences(const struct ht_survey *survey);
bool ht_survey_has_owners(const struct ht_survey *survey);
/** Whether guard blocks show where the heap starts and ends. */
bool ht_survey_is_guarded(const struct ht_survey *survey);

/** Starts a table at the current line. One that is still open is ended. @p end may be NULL. */
struct ht_error *ht_table_open(struct ht_ledger *ledger, struct ht_title title,
			       ht_table_end_fn *end, void *dialect);
struct ht_error *ht_table_add(struct ht_ledger *ledger, const struct ht_block *blocks,
			      size_t count);
/** Counts a row as printed, but keeps it out of the snapshot. */
struct ht_error *ht_table_add_backing(struct ht_ledger *ledger, const struct ht_block *block);
void ht_table_note_damage(struct ht_ledger *ledger, uint64_t line);
void ht_table_note_lost_backtrace(struct ht_ledger *ledger, uint64_t line);
/** Warns of a block with an impossible value. @p what is a clause such as "its size is 0". */
struct ht_error *ht_table_note_corrupt(struct ht_ledger *ledger, const struct ht_block *block,
				       uint64_t line, const char *what);
/** Whether a footer's two numbers, which may have wrapped at 32 bits, are the rows' sums. */
bool ht_table_agrees(const struct ht_ledger *ledger, int64_t blocks, int64_t bytes);
void ht_table_set_footer(struct ht_ledger *ledger, int64_t blocks, int64_t bytes);
/** For the table's own dialect. */
struct ht_error *ht_table_close(struct ht_ledger *ledger);
/** Has the open table, if any, closed by its dialect. */
struct ht_error *ht_table_end(struct ht_ledger *ledger);

/** Puts the table that has just closed into the open dump, or into a new one. */
struct ht_error *ht_dump_take_table(struct ht_ledger *ledger);
/** Finishes the open dump, if any, and calls back. An open table will belong to the next one. */
struct ht_error *ht_dump_close(struct ht_ledger *ledger);
/** The same, unless a heap's table is still to come. */
struct ht_error *ht_dump_close_if_full(struct ht_ledger *ledger);

/** The kind of the open table, as far as its title and the command tell. */
enum ht_dump_kind ht_verdict_table_kind(const struct ht_open_table *table);
/** Whether the table that has just closed is another heap's part of the open dump. */
bool ht_verdict_joins(const struct ht_ledger *ledger, enum ht_dump_kind kind);
/** Notes in the open dump what the table that has just closed lacks. */
struct ht_error *ht_verdict_note_table(struct ht_ledger *ledger);
/** Settles the open dump's kind, and whether it is whole. */
struct ht_error *ht_verdict_judge(struct ht_ledger *ledger);

/** The current line's time on the clock that dumps use; NaN if it has none. */
double ht_boot_seconds(struct ht_ledger *ledger);
/** Weighs the current line's uptime: that of a table's first line if @p of_table. */
struct ht_error *ht_boot_see_time(struct ht_ledger *ledger, bool of_table);
/** A line that the firmware prints as it starts. With @p sure false it may be a second shell. */
struct ht_error *ht_boot_see_banner(struct ht_ledger *ledger, bool sure);
/** The value of the sequence counter, as the target gave it. */
struct ht_error *ht_boot_see_counter(struct ht_ledger *ledger, uint64_t sequence);
/** Moves the open dump to a new boot if its sequence numbers have started again. */
struct ht_error *ht_boot_see_sequences(struct ht_ledger *ledger);
/** Call before anything is entered under the current boot. */
struct ht_error *ht_boot_use(struct ht_ledger *ledger);
struct ht_error *ht_boot_see_crash(struct ht_ledger *ledger, struct ht_span text);
struct ht_error *ht_boot_see_failed_allocation(struct ht_ledger *ledger, const struct ht_rtos *rtos,
					       struct ht_span text, uint64_t request_bytes);

#endif
