/**
 * @file
 * The inside of the dump builder. Each file calls only those after it in this list: builder.c
 * (commands, listings, opening a table), readings.c, boots.c, table.c, dump.c, classify.c,
 * repeats.c, repair.c, workload.c, events.c, row_stats.c and sums.c.
 */
#ifndef HT_CONSOLE_BUILDER_STATE_H
#define HT_CONSOLE_BUILDER_STATE_H

#include "console/stamp.h"
#include "heaptally/base/index.h"
#include "heaptally/console/builder.h"
#include "heaptally/console/console.h"
#include "heaptally/console/splitter.h"

enum { HT_SEQUENCE_WORDS = 1024 };

/** What the rows of a table or a dump have shown. A range with no value has low above high. */
struct ht_row_stats {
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

/**
 * Blocks and bytes by owner and stack. A zeroed one is ready. They are shares, so that a profile
 * can take them over without a copy; until then, each has its owner's pid in place of a label.
 */
struct ht_sums {
	HT_VECTOR_OF(struct ht_share);
	struct ht_index index;
};

static inline int32_t ht_sum_pid(const struct ht_share *sum)
{
	return (int32_t)sum->label;
}

void ht_sums_deinit(struct ht_sums *sums);
void ht_sums_clear(struct ht_sums *sums);
/** The caller sees to it that the total of all amounts does not overflow. */
struct ht_error *ht_sums_add(struct ht_sums *sums, int32_t pid, uint32_t stack,
			     struct ht_amount amount);

/**
 * For when only a dump's totals are wanted: tells blocks apart just by whether they have an owner
 * and a backtrace, so the pids and stacks of the sums mean no more than that.
 */
struct ht_error *ht_sums_add_coarsely(struct ht_sums *sums, const struct ht_block *blocks,
				      size_t count);

enum { HT_GRID_COLUMNS = 64 };

/** One owner's amounts, by stack. */
struct ht_grid_column {
	HT_VECTOR_OF(struct ht_amount);
	int32_t pid;
	bool taken;
};

/**
 * Sums rows without hashing, since every row passes through here: the pid chooses a column, and
 * the stack a cell in it. A zeroed one is ready.
 */
struct ht_sum_grid {
	struct ht_grid_column columns[HT_GRID_COLUMNS];
	size_t cell_count;
	/** The keys of the cells in use, in the order first seen. */
	struct ht_sums used;
};

void ht_sum_grid_deinit(struct ht_sum_grid *grid);
void ht_sum_grid_clear(struct ht_sum_grid *grid);
/** Blocks whose column is another pid's, or for which the grid is too full, go to @p others. */
struct ht_error *ht_sum_grid_add(struct ht_sum_grid *grid, const struct ht_block *blocks,
				 size_t count, struct ht_sums *others);
/** Empties the grid into those @p others. */
struct ht_error *ht_sum_grid_move(struct ht_sum_grid *grid, struct ht_sums *others);

/** One listing of the heaps' totals, as a range of the run's. */
struct ht_stat_range {
	size_t first;
	size_t count;
};

struct ht_lost_address {
	/** Its place among the table's blocks. */
	size_t block;
	uint64_t printed;
	uint64_t line;
};

struct ht_open_table {
	HT_VECTOR(struct ht_lost_address) lost_addresses;
	struct ht_stat_range heap_stats;
	bool open;
	ht_table_end_fn *end;
	void *dialect;
	struct ht_table entry;
	struct ht_table_notes notes;
	/** Valid if the entry has damaged lines. */
	uint64_t first_damaged_line;
	uint64_t last_line;
	bool has_start;
	bool needs_no_footer;
	struct ht_title title;
	struct ht_request request;
	/** The entry that its dump gets if this table starts one. */
	struct ht_dump dump;
	struct ht_row_stats stats;
	/** These lack what is in the grid, until the table is closed. */
	struct ht_sums sums;
	struct ht_sum_grid grid;
	struct ht_blocks blocks;
	/** Rows that other rows are carved from: printed and summed, but not in the snapshot. */
	struct ht_sums backing;
};

/** The addresses of one table of the open dump. */
struct ht_heap_range {
	uint64_t low;
	uint64_t high;
	uint64_t blocks;
	bool guarded;
};

struct ht_open_dump {
	size_t first_table;
	/** The last totals since the dump before it, in the same boot. */
	struct ht_stat_range heap_stats;
	bool open;
	struct ht_dump entry;
	struct ht_title title;
	struct ht_request request;
	struct ht_row_stats stats;
	struct ht_sums sums;
	HT_VECTOR(struct ht_heap_range) ranges;
	/** When its last table ended; NaN if unknown. */
	double end_seconds;
	/** Whether the title or the header of its first table was seen. */
	bool has_start;
	/** Of its last table: see struct ht_table_notes. */
	bool lacks_other_kind;
	/** Whether the shell came back after it. */
	bool prompted;
};

/** The time of the last reading of totals. */
enum { HT_LONGEST_DATE_LINE = 40 };

struct ht_reading_clock {
	struct ht_log_clock stamps;
	double seconds;
	double uptime;
	uint32_t jumps;
	/** What `date` printed since the last reading; empty if nothing. */
	char date[HT_LONGEST_DATE_LINE];
};

/** What is known of the current boot. */
struct ht_boot {
	uint32_t number;
	/** Whether it has a table, a listing or an event: if not, a restart changes nothing. */
	bool used;
	bool crashed;
	/** At the last table; NaN if unknown. */
	double uptime;
	struct ht_log_clock clock;
	struct ht_reading_clock readings;
	/** A banner that may be a second shell's: the next stamp tells. Line 0 if none. */
	struct ht_place banner;
	/** The last listing of totals, and whether no table has come since. */
	size_t first_heap_stat;
	size_t heap_stat_count;
	bool heap_stats_fresh;
	/** The last window asked for, which the target may use again unasked. */
	struct ht_window window;
	bool sequences_wrap;
	/** The last whole dump; it has no tables if there is none. */
	size_t whole_tables;
	struct ht_row_stats whole;
	/** Whether its oldest block was the oldest of the whole dump before it too. */
	bool oldest_stayed;
	/** Its place, if neither a command nor totals came before it; else line 0. */
	struct ht_place unconfirmed;
	/** The lowest address of its first table. */
	uint64_t first_heap_address;
	/** The highest pid that a listing or a dump has shown, and that before the latest commands.
	 */
	int32_t high_pid;
	int32_t high_pid_at_dump;
	/** The width of the last table's stamp, if blanks pad it; else 0. */
	size_t stamp_width;
	/** The first heap's high-water mark, by the last totals. */
	uint64_t most_used_bytes;
	/** While the log repeats itself: the first dump that it may repeat next. */
	size_t next_original;
	/** Whether something shows that the log went back. */
	bool rewound;
	/** The last dump was in the very state of an earlier one, and held less than the one
	 * before. */
	bool returned;
	/** The open dump's uptime is that of an earlier one: a repeat, or else a restart. */
	bool uptime_repeats;
	/** Whether it has a dump, and whether their time stamps differ at all. */
	bool has_dump;
	bool clock_moves;
	/** Whether the last table's stamp lost or doubled a byte. */
	bool stamp_damaged;
};

struct ht_dump_builder {
	struct ht_run *run;
	struct ht_warnings *warnings;
	struct ht_console_options options;
	/** The line being read. */
	struct ht_place place;
	struct ht_span line;
	struct ht_span margin;
	struct ht_request request;
	/** Whether old lines are being shown again, so that their time stamps prove nothing. */
	bool replaying;

	struct ht_open_table table;
	struct ht_open_dump dump;
	struct ht_snapshot snapshot;
	struct ht_boot boot;
	/** How many heaps the target has, by its totals or an earlier dump; 0 if unknown. */
	size_t heap_count;
	uint32_t heap_count_boot;
	struct ht_intern corrupt_addresses;
	unsigned event_warnings;
	/** The first row whose backtrace was cut; line 0 if none. */
	struct ht_place first_cut;
	/** How many dumps came before the clock was last set. */
	size_t timeless_dumps;
	/** For each pid, its latest entry in the run's tasks. */
	struct ht_intern pids;
	HT_VECTOR(size_t) latest_tasks;
	size_t last_task;
	/** Whether more rows of the last listing may follow. */
	bool in_listing;
	/** The first step since the last dump, and the listings before the latest command. */
	size_t first_new_step;
	size_t listings_at_command;
	/** The commands after which no new pid owned a block, as pointers. */
	struct ht_intern quiet_commands;
	/** What the whole dumps held, and for each state the first dump that was in it. */
	struct ht_intern states;
	HT_VECTOR(size_t) state_dumps;
};

void ht_builder_deinit(struct ht_dump_builder *builder);

/** Adds a reading if @p line has the figure that the options ask for. */
struct ht_error *ht_figure_read(struct ht_dump_builder *builder, struct ht_span line);
/** If the figure was found after different words, again and again, names a heap for each. */
struct ht_error *ht_figure_finish(struct ht_run *run);
/** If @p line is the output of `date`, keeps it as the time of the next reading. */
void ht_readings_see_date(struct ht_dump_builder *builder, struct ht_span line);

/** Looks for a restart in the current line's uptime. @p of_table: the line starts a table. */
struct ht_error *ht_boot_see_time(struct ht_dump_builder *builder, bool of_table);
/** A line that the firmware prints as it starts. With @p sure false it may be a second shell. */
struct ht_error *ht_boot_see_banner(struct ht_dump_builder *builder, bool sure);
struct ht_error *ht_boot_see_crash(struct ht_dump_builder *builder, const struct ht_crash *crash);

/** Has the open table, if any, closed by its dialect. */
struct ht_error *ht_table_end(struct ht_dump_builder *builder, bool cut);
/** Puts the table that has just closed into the open dump, or into a new one. */
struct ht_error *ht_dump_take_table(struct ht_dump_builder *builder);

/** Whether the table that has just closed is another heap's part of the open dump. */
bool ht_classify_same_dump(const struct ht_dump_builder *builder, enum ht_dump_kind kind);
/** Notes in the open dump what the table that has just closed lacks. */
struct ht_error *ht_classify_note_table(struct ht_dump_builder *builder);
/** Decides the open dump's kind, and whether it is whole. */
struct ht_error *ht_classify_dump(struct ht_dump_builder *builder);

/** Whether a dump of this boot has the uptime @p seconds, so that the log may repeat itself. */
bool ht_repeats_has_time(const struct ht_dump_builder *builder, double seconds);
/** Marks the open dump if it is an earlier one again. @p ret: the target restarted instead. */
struct ht_error *ht_repeats_check(struct ht_dump_builder *builder, bool *ret);

/** Restores the addresses that the open table lost, or else notes that it is not whole. */
struct ht_error *ht_repair_addresses(struct ht_dump_builder *builder);

/** Adds a step if @p line is the marker that starts a test. */
struct ht_error *ht_workload_read_marker(struct ht_dump_builder *builder, struct ht_span line);
/** Notes which command started the tasks that the open dump is the first to show. */
struct ht_error *ht_workload_see_dump(struct ht_dump_builder *builder);

struct ht_error *ht_events_add(struct ht_dump_builder *builder, struct ht_event event);
/** Starts the next boot. @p sign is a clause that says what showed the restart. */
struct ht_error *ht_events_start_boot(struct ht_dump_builder *builder, struct ht_place place,
				      const char *sign);
/** The current line's time on the clock that dumps use; NaN if it has none. */
double ht_events_seconds(const struct ht_dump_builder *builder);
/** The same for a table's first line. If the clock was set, earlier dumps lose their times. */
struct ht_error *ht_events_advance_clock(struct ht_dump_builder *builder, double *ret);
/** Whether the newest sequence number lies well below that of the last whole dump. */
bool ht_events_sequence_fell(struct ht_boot *boot, uint64_t sequence);

void ht_row_stats_init(struct ht_row_stats *stats);
struct ht_error *ht_row_stats_add(struct ht_row_stats *restrict stats,
				  const struct ht_block *restrict blocks, size_t count);
void ht_row_stats_merge(struct ht_row_stats *stats, const struct ht_row_stats *more);
/** Whether each sequence number of @p part may be among those of @p all. */
bool ht_row_stats_could_be_part(const struct ht_row_stats *part, const struct ht_row_stats *all);
bool ht_row_stats_has_addresses(const struct ht_row_stats *stats);
bool ht_row_stats_has_sequences(const struct ht_row_stats *stats);
bool ht_row_stats_has_owners(const struct ht_row_stats *stats);
/** Whether guard blocks show where the heap starts and ends. */
bool ht_row_stats_is_guarded(const struct ht_row_stats *stats);

#endif
