/**
 * @file
 * What an analysis found: typed columns and rows, from which every format is made.
 *
 * A report's result has one row, whose cells are its figures, sentences and tables. Cells are put
 * in the order of the columns, row after row. A column with a key goes to programs (JSON, CSV),
 * and one with a heading to people (text, Markdown, HTML).
 *
 * A failed allocation sticks, and every ht_put_*() takes the NULL that ht_put_child() then gives,
 * so a builder calls ht_result_check() once, at its end. A builder that fails may leave a
 * half-built result in its `ret`, which the caller destroys as usual.
 *
 * Ownership: the root owns its children and copies all text. Columns and stacks are borrowed.
 */
#ifndef HT_MODEL_RESULT_H
#define HT_MODEL_RESULT_H

#include "heaptally/base/buffer.h"
#include "heaptally/model/profile.h"
#include "heaptally/model/warnings.h"

enum ht_type {
	HT_TYPE_TEXT,
	/** A number that is no amount, such as a pid or a line. */
	HT_TYPE_ID,
	HT_TYPE_COUNT,
	HT_TYPE_BYTES,
	HT_TYPE_ADDRESS,
	HT_TYPE_BOOL,
	/** From 0 to 100. */
	HT_TYPE_PERCENT,
	HT_TYPE_SECONDS,
	HT_TYPE_REAL,
	/** Whole numbers over time, such as bytes at each dump. People see it under its row. */
	HT_TYPE_SERIES,
	/** A stack's frames. People see them under their row. */
	HT_TYPE_FRAMES,
	/** A child with one row: a JSON object. People see its cells as further columns. */
	HT_TYPE_RECORD,
	/** A child with any number of rows: a JSON array. People see it under its row. */
	HT_TYPE_TABLE,
};

enum ht_column_flag {
	/** Text: sentences, wrapped under the row (after the heading, unless that is ""). */
	HT_COLUMN_PROSE = 1 << 0,
	/** Text: lines that are shown as they are, under the row. */
	HT_COLUMN_CODE = 1 << 1,
	/** Stands out: a title, a verdict, the name that a row is about. */
	HT_COLUMN_STRONG = 1 << 2,
	/** Text: a path, which people see shortened. */
	HT_COLUMN_PATH = 1 << 3,
	/** Number: a change, shown with its sign. */
	HT_COLUMN_SIGNED = 1 << 4,
	/** Percent: drawn as a bar too, where there is room. */
	HT_COLUMN_BAR = 1 << 5,
	/** Hidden from people when it is unknown in every row, and blank where it is unknown. */
	HT_COLUMN_OPTIONAL = 1 << 6,
	/** Table: the one that CSV holds. */
	HT_COLUMN_CSV = 1 << 7,
	/** Has a key for CSV alone. */
	HT_COLUMN_NO_JSON = 1 << 8,
	/** Table: a JSON object, keyed by the text of each row's first cell. */
	HT_COLUMN_MAP = 1 << 9,
	/**
	 * Table: people see each row as a section, titled by its first shown cell.
	 * Record: a whole command's result, as one of the parts that a root is made of.
	 */
	HT_COLUMN_SECTIONS = 1 << 10,
	/** Table that takes its parent's columns: its rows follow their parent, indented. */
	HT_COLUMN_TREE = 1 << 11,
	/** Text: unknown means "as above", which a format that reorders rows must spell out. */
	HT_COLUMN_DITTO = 1 << 12,
	/** Has a key for JSON alone. */
	HT_COLUMN_NO_CSV = 1 << 13,
	/** Table with one column: a JSON array of bare values. */
	HT_COLUMN_LIST = 1 << 14,
	/** Frames that minor rows leave out. A page shows the unheaded ones in their place. */
	HT_COLUMN_ABRIDGED = 1 << 15,
};

/** A list of columns ends with one that has neither key nor heading. */
struct ht_column {
	const char *key;
	const char *heading;
	enum ht_type type;
	/** Of enum ht_column_flag. */
	unsigned flags;
	/** Of a record or table. */
	const struct ht_column *columns;
	/**
	 * The key of an earlier column whose cell this one repeats, under another key or heading.
	 * The repeat fills itself: no value is put for it.
	 */
	const char *same_as;
};

struct ht_cell {
	bool known;
	union {
		const char *text;
		int64_t integer;
		uint64_t address;
		bool truth;
		double real;
		struct {
			/** NaN where unknown. */
			const double *values;
			size_t count;
		} series;
		struct {
			const struct ht_stacks *stacks;
			uint32_t stack;
			/** People see the frames from this one on: the allocator's are noise. */
			uint32_t first_shown;
		} frames;
		struct ht_result *child;
	};
};

struct ht_result {
	const struct ht_column *columns;
	size_t column_count;
	/** For people, under a table: what was left out, or why it is empty. May be NULL. */
	const char *note;

	struct ht_cell *cells;
	size_t cell_count;
	size_t cell_capacity;
	/** A bit for each column whose repeats are left unknown. */
	uint64_t unrepeated;
	struct ht_result_memory *memory;
};

struct ht_error *ht_result_create(const struct ht_column *columns, struct ht_result **ret);
/** For a root. */
void ht_result_destroy(struct ht_result *result);
HT_DEFINE_OWNED(ht_result)
struct ht_error *ht_result_check(const struct ht_result *result);

/** For a column of any type. */
void ht_put_unknown(struct ht_result *result);
/** NULL is unknown. */
void ht_put_text(struct ht_result *result, const char *text);
void ht_put_textf(struct ht_result *result, const char *format, ...) HT_PRINTF(2, 3);
/** An empty buffer is unknown. If the buffer failed, so has the result. */
void ht_put_buffer(struct ht_result *result, const struct ht_buffer *text);
/** For an id, a count or bytes. */
void ht_put_integer(struct ht_result *result, int64_t value);
void ht_put_unsigned(struct ht_result *result, uint64_t value);
void ht_put_integer_if(struct ht_result *result, bool known, int64_t value);
void ht_put_address(struct ht_result *result, uint64_t address);
void ht_put_bool(struct ht_result *result, bool value);
/** For a percentage, seconds or a real. NaN is unknown. */
void ht_put_real(struct ht_result *result, double value);
void ht_put_series(struct ht_result *result, const double *values, size_t count);
void ht_put_frames(struct ht_result *result, const struct ht_stacks *stacks, uint32_t stack,
		   size_t first_shown);
/** For a record or table: the child, which may be filled at any later time. */
struct ht_result *ht_put_child(struct ht_result *result);
/** For a record: another root, which is borrowed, and has that record's columns. NULL is unknown.
 */
void ht_put_borrowed(struct ht_result *result, struct ht_result *other);
/**
 * Puts unknown up to the next column whose key or heading is @p name, or for NULL to the end of a
 * row that was begun. Gives @p result.
 */
struct ht_result *ht_skip_to(struct ht_result *result, const char *name);
/** Before the first row: unless @p wanted, the columns that repeat @p key are left unknown. */
void ht_result_repeat_if(struct ht_result *result, const char *key, bool wanted);
void ht_result_set_note(struct ht_result *result, const char *format, ...) HT_PRINTF(2, 3);

size_t ht_result_row_count(const struct ht_result *result);
/** A row's cells, one for each column. */
const struct ht_cell *ht_result_row(const struct ht_result *result, size_t row);
/** The cell under @p key, or NULL if there is no such column. */
const struct ht_cell *ht_result_find(const struct ht_result *result, size_t row, const char *key);

struct ht_alike;
struct ht_heap_map;
struct ht_slices;

/** What a perf diff did to its two profiles, so that a picture of them agrees with its table. */
struct ht_alignment {
	/** The CPU time that one unit of each profile's weight stands for; NaN if unknown. */
	double old_weight_seconds;
	double weight_seconds;
	/** Replaces the contents of @p ret with the name that a function is compared under. */
	struct ht_error *(*rename)(const void *context, const char *name, struct ht_buffer *ret);
	const void *context;
};

/** What the stream that a report goes to can show. */
struct ht_style {
	bool colour;
	/** Whether characters beyond ASCII may be drawn. */
	bool unicode;
	size_t width;
};

/** A result with what else the formats need. All of it is borrowed. */
struct ht_report {
	/** For a page's title: the command and its inputs. */
	const char *title;
	const struct ht_result *result;
	/** For flame graphs, folded stacks and pprof; NULL if the command has no stacks. */
	const struct ht_profile *profile;
	/** What a diff compares that profile with; else NULL. */
	const struct ht_profile *old_profile;
	/** May be NULL. */
	const struct ht_alignment *alignment;
	/** For formats that draw; either may be NULL. The usage is from ht_usage_chart(). */
	const struct ht_heap_map *map;
	const struct ht_result *usage;
	/** For formats that let the reader choose a task or a heap; may be NULL. */
	const struct ht_slices *slices;
	/** What the classic mode has in place of a result. */
	const struct ht_alike *alike;
	const struct ht_warnings *warnings;
	struct ht_style style;
};

#endif
