#include "heaptally/model/result.h"
#include "heaptally/base/text.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/** Shared by a root and all below it. */
struct ht_result_memory {
	struct ht_arena arena;
	bool failed;
};

static struct ht_result *create_in(struct ht_result_memory *memory, const struct ht_column *columns)
{
	struct ht_result *result = ht_arena_new(&memory->arena, struct ht_result, 1);
	if (!result)
		return NULL;
	result->columns = columns;
	result->memory = memory;
	while (columns[result->column_count].key || columns[result->column_count].heading)
		result->column_count++;
	return result;
}

struct ht_error *ht_result_create(const struct ht_column *columns, struct ht_result **ret)
{
	struct ht_result_memory *memory = calloc(1, sizeof(*memory));
	*ret = memory ? create_in(memory, columns) : NULL;
	if (*ret)
		return NULL;
	free(memory);
	return &ht_out_of_memory;
}

void ht_result_destroy(struct ht_result *result)
{
	if (!result)
		return;
	struct ht_result_memory *memory = result->memory;
	ht_arena_deinit(&memory->arena);
	free(memory);
}

struct ht_error *ht_result_check(const struct ht_result *result)
{
	return result && result->memory->failed ? &ht_out_of_memory : NULL;
}

static bool is_usable(const struct ht_result *result)
{
	return result && !result->memory->failed;
}

/** Passes on what an allocation gave, noting a failure. */
static void *checked(struct ht_result *result, void *allocated)
{
	result->memory->failed |= !allocated;
	return allocated;
}

static const struct ht_column *next_column(const struct ht_result *result)
{
	return &result->columns[result->cell_count % result->column_count];
}

/** The number of columns if none has @p key. */
static size_t column_of(const struct ht_result *result, const char *key)
{
	size_t i = 0;

	while (i < result->column_count && ht_text_compare(result->columns[i].key, key) != 0)
		i++;
	return i;
}

/** Appends @p cell, whose column must be of a type from @p first to @p last. */
static void put(struct ht_result *result, enum ht_type first, enum ht_type last,
		struct ht_cell cell)
{
	if (!is_usable(result))
		return;
	assert(next_column(result)->type >= first && next_column(result)->type <= last);
	(void)first;
	(void)last;

	if (result->cell_count == result->cell_capacity) {
		size_t capacity = HT_MAX(result->cell_capacity * 2, result->column_count);
		struct ht_cell *cells =
			ht_arena_new(&result->memory->arena, struct ht_cell, capacity);
		if (!checked(result, cells))
			return;
		if (result->cell_count)
			memcpy(cells, result->cells, result->cell_count * sizeof(*cells));
		result->cells = cells;
		result->cell_capacity = capacity;
	}
	result->cells[result->cell_count++] = cell;
	// The capacity is a whole number of rows, so the rest of this row has room.
	for (const char *key; (key = next_column(result)->same_as); result->cell_count++) {
		size_t row = result->cell_count - result->cell_count % result->column_count;
		size_t source = column_of(result, key);
		result->cells[result->cell_count] = result->cells[row + source];
		result->cells[result->cell_count].known &= !(result->unrepeated >> source & 1);
	}
}

void ht_put_unknown(struct ht_result *result)
{
	put(result, HT_TYPE_TEXT, HT_TYPE_TABLE, (struct ht_cell){ .known = false });
}

void ht_put_text(struct ht_result *result, const char *text)
{
	if (text && is_usable(result))
		text = checked(result, ht_arena_copy(&result->memory->arena, text, strlen(text)));
	put(result, HT_TYPE_TEXT, HT_TYPE_TEXT, (struct ht_cell){ text != NULL, .text = text });
}

void ht_put_buffer(struct ht_result *result, const struct ht_buffer *text)
{
	if (result)
		result->memory->failed |= text->failed;
	ht_put_text(result, text->count ? ht_buffer_text(text) : NULL);
}

void ht_put_textf(struct ht_result *result, const char *format, ...)
{
	if (!is_usable(result))
		return;
	va_list arguments;
	va_start(arguments, format);
	char *text = checked(result, ht_arena_vprintf(&result->memory->arena, format, arguments));
	va_end(arguments);
	put(result, HT_TYPE_TEXT, HT_TYPE_TEXT, (struct ht_cell){ true, .text = text });
}

void ht_put_integer_if(struct ht_result *result, bool known, int64_t value)
{
	put(result, HT_TYPE_ID, HT_TYPE_BYTES, (struct ht_cell){ known, .integer = value });
}

void ht_put_integer(struct ht_result *result, int64_t value)
{
	ht_put_integer_if(result, true, value);
}

void ht_put_unsigned(struct ht_result *result, uint64_t value)
{
	ht_put_integer_if(result, value <= INT64_MAX, (int64_t)value);
}

void ht_put_address(struct ht_result *result, uint64_t address)
{
	put(result, HT_TYPE_ADDRESS, HT_TYPE_ADDRESS, (struct ht_cell){ true, .address = address });
}

void ht_put_bool(struct ht_result *result, bool value)
{
	put(result, HT_TYPE_BOOL, HT_TYPE_BOOL, (struct ht_cell){ true, .truth = value });
}

void ht_put_real(struct ht_result *result, double value)
{
	put(result, HT_TYPE_PERCENT, HT_TYPE_REAL,
	    (struct ht_cell){ isfinite(value), .real = value });
}

void ht_put_series(struct ht_result *result, const double *values, size_t count)
{
	if (!is_usable(result))
		return;
	const double *copy = checked(
		result, ht_arena_copy(&result->memory->arena, values, count * sizeof(*values)));
	put(result, HT_TYPE_SERIES, HT_TYPE_SERIES,
	    (struct ht_cell){ true, .series = { copy, count } });
}

void ht_put_frames(struct ht_result *result, const struct ht_stacks *stacks, uint32_t stack,
		   size_t first_shown)
{
	put(result, HT_TYPE_FRAMES, HT_TYPE_FRAMES,
	    (struct ht_cell){ true, .frames = { stacks, stack, (uint32_t)first_shown } });
}

struct ht_result *ht_put_child(struct ht_result *result)
{
	if (!is_usable(result))
		return NULL;
	const struct ht_column *column = next_column(result);
	const struct ht_column *columns =
		column->flags & HT_COLUMN_TREE ? result->columns : column->columns;
	struct ht_result *child = checked(result, create_in(result->memory, columns));
	put(result, HT_TYPE_RECORD, HT_TYPE_TABLE, (struct ht_cell){ true, .child = child });
	return child;
}

void ht_put_borrowed(struct ht_result *result, struct ht_result *other)
{
	put(result, HT_TYPE_RECORD, HT_TYPE_RECORD,
	    (struct ht_cell){ other != NULL, .child = other });
}

struct ht_result *ht_skip_to(struct ht_result *result, const char *name)
{
	while (is_usable(result) && result->cell_count % result->column_count) {
		const struct ht_column *column = next_column(result);
		if (name && (ht_text_compare(column->key, name) == 0 ||
			     ht_text_compare(column->heading, name) == 0))
			break;
		ht_put_unknown(result);
	}
	return result;
}

void ht_result_repeat_if(struct ht_result *result, const char *key, bool wanted)
{
	if (is_usable(result) && !wanted)
		result->unrepeated |= UINT64_C(1) << column_of(result, key);
}

void ht_result_set_note(struct ht_result *result, const char *format, ...)
{
	if (!is_usable(result))
		return;
	va_list arguments;
	va_start(arguments, format);
	result->note = checked(result, ht_arena_vprintf(&result->memory->arena, format, arguments));
	va_end(arguments);
}

size_t ht_result_row_count(const struct ht_result *result)
{
	assert(result->cell_count % result->column_count == 0);
	return result->cell_count / result->column_count;
}

const struct ht_cell *ht_result_row(const struct ht_result *result, size_t row)
{
	assert(row < ht_result_row_count(result));
	return &result->cells[row * result->column_count];
}

const struct ht_cell *ht_result_find(const struct ht_result *result, size_t row, const char *key)
{
	size_t i = column_of(result, key);

	return i < result->column_count ? &ht_result_row(result, row)[i] : NULL;
}
