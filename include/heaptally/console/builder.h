/**
 * @file
 * The dump builder: a dialect reports tables, blocks, commands and events to it, and it fills the
 * run. It groups tables into dumps, decides whether each dump is whole, and counts boots.
 *
 * One table is open at a time. Threading: one thread at a time.
 */
#ifndef HT_CONSOLE_BUILDER_H
#define HT_CONSOLE_BUILDER_H

#include "heaptally/model/run.h"

struct ht_dump_builder;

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
	/** It says "all used blocks", but is also printed over a part of them. */
	bool ambiguous;
	/** The table is a dump by itself, and the dialect knows its kind for sure. */
	bool alone;
	const char *task_name;
};

/** What a dialect tells of the open table besides its rows. It starts out zeroed. */
struct ht_table_notes {
	/** Why blocks are not listed: a clause that lasts as long as the run. */
	const char *omission;
	uint64_t rejoined_rows;
	/** The heap's name, and the totals that the table itself gives; NULL if it has none. */
	const char *heap_name;
	const struct ht_heap_stat *stat;
	/** For a title that stands alone, where a trace is printed one kind of RAM at a time:
	 * another table may follow, this one follows the last, and it lacks some of the records. */
	bool may_be_continued;
	bool continues;
	bool lacks_other_kind;
	unsigned frame_digits;
	/** No more rows follow; the footer's numbers are next. */
	bool footer_due;
};

/** Adds what a dialect still holds of its table, and closes it. @p cut: the target restarted. */
typedef struct ht_error *ht_table_end_fn(void *dialect, bool cut);

/** A copy that lasts as long as the run. */
struct ht_error *ht_builder_keep(struct ht_dump_builder *builder, struct ht_span text,
				 const char **ret);
/** The shell echoed a command. @p replays: it prints old lines again, with their old stamps. */
void ht_builder_see_command(struct ht_dump_builder *builder, bool replays);
/** What the next tables were asked to list. */
void ht_builder_set_request(struct ht_dump_builder *builder, struct ht_request request);
/** Starts a listing of tasks. Call ht_boot_use() first. */
struct ht_error *ht_builder_start_tasks(struct ht_dump_builder *builder);
/** The latest listing may lack tasks. */
void ht_builder_limit_tasks(struct ht_dump_builder *builder, enum ht_listing_extent extent);
/** @p stack_bytes is -1 if unknown. */
struct ht_error *ht_builder_add_task(struct ht_dump_builder *builder, int32_t pid,
				     struct ht_span name, int64_t stack_bytes);
/** How much of its stack the task that was added last has used. */
void ht_builder_see_stack_use(struct ht_dump_builder *builder, int64_t used_bytes);
/** The shell echoed a command that does more than look at the target. */
struct ht_error *ht_builder_add_command(struct ht_dump_builder *builder, struct ht_span command);
/** The first heap's high-water mark, which never falls within one boot. */
void ht_builder_see_most_used(struct ht_dump_builder *builder, uint64_t bytes);
/** One heap's totals; @p first starts a new listing. The builder fills in the place and boot. */
struct ht_error *ht_builder_add_heap_stat(struct ht_dump_builder *builder, struct ht_heap_stat stat,
					  bool first);

/** Totals that no table depends on. @p first takes the time from this line, for the next too. */
struct ht_error *ht_builder_add_reading(struct ht_dump_builder *builder, struct ht_reading reading,
					bool first);

/** Starts a table at the current line, after ending any open one. @p end may be NULL. */
struct ht_error *ht_table_open(struct ht_dump_builder *builder, struct ht_title title,
			       ht_table_end_fn *end, void *dialect);
/** The open table so far, or else the last one. */
const struct ht_table *ht_table_current(const struct ht_dump_builder *builder);
/** The kind of the open table, as far as its title, its rows and the command tell. */
enum ht_dump_kind ht_table_kind(const struct ht_dump_builder *builder);
struct ht_table_notes *ht_table_notes(struct ht_dump_builder *builder);
/** Its blocks, for the dialect to flag. Empty unless the command needs single blocks. */
struct ht_blocks *ht_table_blocks(struct ht_dump_builder *builder);
/** Its title or header was seen, at @p place. */
void ht_table_set_start(struct ht_dump_builder *builder, struct ht_place place);
/** Overrules the title. */
void ht_table_set_kind(struct ht_dump_builder *builder, enum ht_dump_kind kind);
/** @p line is that of the last block. */
struct ht_error *ht_table_add(struct ht_dump_builder *builder, const struct ht_block *blocks,
			      size_t count, uint64_t line);
/** A block that other rows are carved from: it counts as printed, but is not in the snapshot. */
struct ht_error *ht_table_add_backing(struct ht_dump_builder *builder, const struct ht_block *block,
				      uint64_t line);
void ht_table_note_damage(struct ht_dump_builder *builder, uint64_t line);
void ht_table_note_lost_backtrace(struct ht_dump_builder *builder, uint64_t line);
/** The next block has the frames that the edge of the window left whole. */
void ht_table_note_cut_backtrace(struct ht_dump_builder *builder, uint64_t line);
/** Whether the command wants single damaged bytes repaired: see HT_DETAIL_REPAIRS. */
bool ht_table_takes_repairs(const struct ht_dump_builder *builder);
/** The next block has no address, since a digit of the one @p printed was lost or doubled. */
struct ht_error *ht_table_note_lost_address(struct ht_dump_builder *builder, uint64_t printed,
					    uint64_t line);
/** Warns of a block with an impossible value. @p what follows the words "this block". */
struct ht_error *ht_table_note_corrupt(struct ht_dump_builder *builder,
				       const struct ht_block *block, uint64_t line,
				       const char *what);
/** Whether a footer's two numbers, which may have wrapped at 32 bits, are the rows' sums. */
bool ht_table_agrees(const struct ht_dump_builder *builder, int64_t blocks, int64_t bytes);
void ht_table_set_footer(struct ht_dump_builder *builder, int64_t blocks, int64_t bytes);
/** For a format with no footer: the table is complete unless lines were damaged. */
void ht_table_set_no_footer(struct ht_dump_builder *builder, uint64_t damaged_lines);
struct ht_error *ht_table_close(struct ht_dump_builder *builder);
/** Drops the open table, whose lines were no table after all. */
void ht_table_discard(struct ht_dump_builder *builder);

/** Finishes the open dump, if any, and calls back. An open table will belong to the next one. */
struct ht_error *ht_dump_close(struct ht_dump_builder *builder);
/** The same, unless a heap's table is still to come. */
struct ht_error *ht_dump_close_if_full(struct ht_dump_builder *builder);

/** Call before anything is added under the current boot. Opening a table does so itself. */
struct ht_error *ht_boot_use(struct ht_dump_builder *builder);
/** The value of the allocator's sequence counter, as the target gave it. */
struct ht_error *ht_boot_see_counter(struct ht_dump_builder *builder, uint64_t sequence);
struct ht_error *ht_boot_see_failed_allocation(struct ht_dump_builder *builder,
					       const struct ht_rtos *rtos, struct ht_span text,
					       uint64_t request_bytes);
/** Whether the last event, apart from a crash, is a failed request for as much. */
bool ht_boot_has_just_failed(const struct ht_dump_builder *builder, uint64_t request_bytes);
/** The heap's totals, as printed after the last failed allocation. */
void ht_boot_see_failure_summary(struct ht_dump_builder *builder, struct ht_heap_stat stat);

#endif
