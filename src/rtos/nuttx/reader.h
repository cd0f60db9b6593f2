/**
 * @file
 * The NuttX dialect. Each file calls only those after it: dialect.c (the hooks), fast_rows.c,
 * body.c (sound rows), table.c (titles, headers, footers), status.c (`free`), ps.c, shell.c
 * (commands), pieces.c (damaged rows), block.c, layouts.c, row_template.c and row.c.
 *
 * A function that is offered a clean line sets @p taken if no other need look at it.
 */
#ifndef HT_RTOS_NUTTX_READER_H
#define HT_RTOS_NUTTX_READER_H

#include <stdatomic.h>

#include "heaptally/console/dialect.h"
#include "heaptally/console/rejoin.h"
#include "heaptally/console/stack_cache.h"
#include "rtos/nuttx/row_template.h"
#include "rtos/nuttx/words.h"

/** A malformed row counts as damage unless most earlier rows have the same flaw. */
struct ht_votes {
	uint64_t sound;
	uint64_t flawed;
};

bool ht_votes_mostly_flawed(struct ht_votes votes);
void ht_votes_add(struct ht_votes *votes, bool sound, uint64_t count);

enum { HT_FAST_ROWS_MOST_PARTS = 64 };

/** One job's part of the stretch, and the plain rows in it. */
struct ht_fast_rows_part {
	struct ht_span text;
	struct ht_blocks blocks;
	HT_VECTOR(struct ht_scanned_line) lines;
};

struct ht_fast_rows {
	struct ht_row_template template;
	/** What the backtraces must be like: HT_FRAMES_PADDED, unless the firmware does not pad. */
	enum ht_row_frames frames;
	/** The layouts that the template's was chosen from. */
	unsigned layouts;
	const struct ht_stack_cache *cache;
	struct ht_span stretch;
	struct ht_fast_rows_part parts[HT_FAST_ROWS_MOST_PARTS];
	atomic_bool scanned[HT_FAST_ROWS_MOST_PARTS];
	size_t part_count;
	/** While workers look stacks up, none may be added. */
	bool cache_is_shared;
	/** The next row. */
	size_t part;
	size_t row;
	/** Since the template was learned. A stretch is at most twice that, to limit waste. */
	size_t taken_bytes;
};

void ht_fast_rows_deinit(struct ht_fast_rows *fast);
/** The dialect's read_fast_rows(). */
struct ht_error *ht_fast_rows_read(void *state, struct ht_span previous, bool new_input,
				   struct ht_span *bytes);

struct ht_nuttx_table {
	bool open;
	struct ht_title title;
	bool has_header;
	unsigned header_layout;
	bool footer_due;
	/** Whether a prompt has come since the last row. */
	bool interrupted;
	/** Bit n: a row had layout n. */
	unsigned layouts_seen;
	bool has_backtraces;
	bool has_aligned_row;
	/** Where rows start in their lines, and where the last did: a prompt can shift one. */
	size_t column;
	size_t last_start;
	size_t longest_line;
	struct ht_block first_guard;
	/** In NuttX 12.1, which does not mark pool backing: whether the pools' rows have ended. */
	bool past_pools;
};

struct ht_nuttx_shell {
	/** The prompt's word, once a memdump command has shown it. */
	const char *prompt;
	/** Requests since the last table. */
	unsigned unanswered;
	/** Whether the last command starts another shell. */
	bool starts_shell;
	/** Whether the line being read has a prompt. */
	bool at_prompt;
};

enum { HT_FREE_MOST_COLUMNS = 8 };

struct ht_nuttx_status {
	/** Whether the last command lists tasks and has printed none yet, and whether only some. */
	bool ps_asked;
	bool ps_is_partial;
	/** Whether an earlier listing had pid 0. */
	bool lists_idle_task;
	int32_t highest_pid;
	size_t ps_rows;
	/** Of `ps`: columns before POLICY (0 outside a listing), and between SIGMASK and COMMAND.
	 */
	size_t columns_before_policy;
	size_t figure_count;
	/** Places among those figures; past them for a column that is not printed. */
	size_t stack_column;
	size_t used_column;
	/** In bytes of the header: where the id ends, and the distances to later columns. */
	size_t id_end;
	size_t id_to_policy;
	size_t policy_to_command;
	/** Where the lines of `ps` are wrapped (0 if they are not), and the head of the last. */
	size_t wrap_width;
	struct ht_buffer head;
	/** A line that fills the window, kept back since the next may be the rest of it. */
	struct ht_buffer at_edge;
	size_t longest_line;
	/** The width of the terminal's stamp on the lines of `ps`. */
	size_t margin;
	/** Of `free`: the number of columns (0 outside its output), and what each holds. */
	size_t free_column_count;
	size_t free_columns[HT_FREE_MOST_COLUMNS];
	size_t free_rows;
};

struct ht_nuttx {
	struct ht_dialect_host host;
	/** The line being read. */
	struct ht_span line;
	struct ht_fast_rows fast;
	struct ht_nuttx_table table;
	struct ht_nuttx_shell shell;
	struct ht_nuttx_status status;
	/** What stands before the table's column, in one of its lines. */
	struct ht_buffer prefix;
	/** The last line, if it has the start of a title but not all of it. */
	struct ht_buffer title_head;
	struct ht_votes columns;
	struct ht_votes frames;
	struct ht_stack_cache cache;
	/** The size of a guard block, where there is no Overhead column to tell one; else 0. */
	uint64_t guard_bytes;
	/** In NuttX 12.1: the first blocks, which may be the pools'. Sorted once past them. */
	HT_VECTOR(uint64_t) pool_addresses;
	uint64_t smallest_pool_block;
	uint64_t lowest_pool_address;
	/** The last row, since more of it may follow, and the lines after it that are not rows. */
	struct ht_rejoiner rejoiner;
	/** The window's width, once a row was seen to be wrapped; else 0. */
	size_t wrap_width;
	/** The length of the last row that ended within a frame. */
	size_t cut_width;
	bool holds_row;
	struct ht_row held_row;
	/** Whether the capture ends or the target restarts, perhaps in the middle of a row. */
	bool cut;
};

extern const struct ht_dialect ht_nuttx_dialect;
extern const struct ht_dialect ht_ostest_listing;
bool ht_ostest_find_marker(struct ht_span line, struct ht_span *ret);
extern const struct ht_crash_format ht_nuttx_crashes;
extern const struct ht_backtrace_form ht_nuttx_backtrace_forms[];

/** Takes a title, header or footer. */
struct ht_error *ht_nuttx_read_heading(struct ht_nuttx *nuttx, struct ht_span line, bool *taken);
/** Starts a table of which neither title nor header was seen. */
struct ht_error *ht_nuttx_open_bare_table(struct ht_nuttx *nuttx);
/** Notes that the table's lines start at @p column, as @p line does. */
struct ht_error *ht_nuttx_set_column(struct ht_nuttx *nuttx, struct ht_span line, size_t column);
/** Ends the open table, if any, with what it has. */
struct ht_error *ht_nuttx_close_table(struct ht_nuttx *nuttx);

/** With no header, the first row may be a tail, so the second decides the layout. */
bool ht_nuttx_layout_is_tentative(const struct ht_nuttx *nuttx);
struct ht_row_rules ht_nuttx_row_rules(const struct ht_nuttx *nuttx);
struct ht_error *ht_nuttx_read_row(struct ht_nuttx *nuttx, struct ht_span line, bool *taken);
/** A first row with fewer columns than its header is a tail, unless it starts where rows do. */
bool ht_nuttx_is_misplaced(const struct ht_nuttx *nuttx, const struct ht_row *row);
/** Whether nothing about a row suggests damage. */
bool ht_nuttx_is_sound(const struct ht_nuttx *nuttx, const struct ht_row *row);
/** Enters a sound row, whose line is @p text. */
struct ht_error *ht_nuttx_enter(struct ht_nuttx *nuttx, struct ht_span text, struct ht_row *row,
				uint64_t line);
/** Its numbers are intact, so the block counts, but with no backtrace. */
struct ht_error *ht_nuttx_enter_broken(struct ht_nuttx *nuttx, struct ht_row *row, uint64_t line);

/** Enters a row that lost or doubled one byte of @p text, with its backtrace if that is known. */
struct ht_error *ht_nuttx_enter_repaired(struct ht_nuttx *nuttx, struct ht_span text,
					 struct ht_row *row, uint64_t line);

/** Keeps a line that may be a piece of a row. */
struct ht_error *ht_nuttx_keep_piece(struct ht_nuttx *nuttx, struct ht_span line);
/** Enters the held row, and what the pieces make. That may give the table its footer. */
struct ht_error *ht_nuttx_settle(struct ht_nuttx *nuttx);
/** Gives the table its footer if the pieces make one that agrees with the rows. */
struct ht_error *ht_nuttx_rejoin_footer(struct ht_nuttx *nuttx);
/** The stack for the text of a backtrace whose ht_row_form() is @p form. It stands at @p line. */
struct ht_error *ht_nuttx_intern(struct ht_nuttx *nuttx, struct ht_span text, uint8_t form,
				 uint64_t line, uint32_t *ret);
/** Notes how the backtraces of @p count rows were printed. */
void ht_nuttx_note_frames(struct ht_nuttx *nuttx, enum ht_row_frames frames, unsigned digits,
			  uint64_t count);
/** Whether each row of @p layout has to be compared with the pools' blocks. */
bool ht_nuttx_seeks_backing(const struct ht_nuttx *nuttx, unsigned layout);
/** Flags the blocks that the open table lists before those of the heap itself. */
void ht_nuttx_mark_pools(struct ht_nuttx *nuttx);

/** Whether @p line has the shell's prompt; @p ret is what follows it. */
bool ht_nuttx_find_prompt(const struct ht_nuttx *nuttx, struct ht_span line, struct ht_span *ret);
/** The command that @p line echoes, after any prompt. Its text is NULL if there is none. */
struct ht_error *ht_nuttx_find_command(struct ht_nuttx *nuttx, struct ht_span line,
				       struct ht_span *ret);
/** Whether @p command asks for a table. */
bool ht_nuttx_parse_command(struct ht_span command, struct ht_request *ret);

/** Tells the builder of the workload in @p command, and notes whether it lists tasks. */
struct ht_error *ht_nuttx_note_command(struct ht_nuttx *nuttx, struct ht_span command);

/** Whether terminals often are so many columns wide. */
bool ht_nuttx_is_usual_width(size_t width);

bool ht_ps_is_header(const struct ht_words *words);
struct ht_error *ht_ps_read_header(struct ht_nuttx *nuttx, const struct ht_words *words);
struct ht_error *ht_ps_read_row(struct ht_nuttx *nuttx, const struct ht_words *words, bool *taken);
/** If @p line, which no reader took, is a piece of a row, the listing is damaged. */
struct ht_error *ht_ps_see_unread(struct ht_nuttx *nuttx, struct ht_span line);
/** No more rows follow. */
void ht_ps_end(struct ht_nuttx *nuttx);

/** Whether the used and the free bytes make the total, which shows that no digit is lost. */
bool ht_nuttx_totals_add_up(const struct ht_heap_stat *stat);
struct ht_error *ht_nuttx_read_status(void *state, struct ht_span line);
/** No more lines of `ps` or `free` follow. */
struct ht_error *ht_nuttx_end_status(void *state);

#endif
