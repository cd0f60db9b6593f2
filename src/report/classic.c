/* The layout of NuttX's parsememdump.py, its spelling included, since scripts match on it. */
#include <inttypes.h>

#include "heaptally/base/text.h"
#include "heaptally/report/format.h"

static void write_number(FILE *out, const struct ht_result *table, size_t row, const char *key,
			 int width, const char *after)
{
	const struct ht_cell *cell = ht_result_find(table, row, key);

	if (cell->known)
		fprintf(out, "%-*" PRId64 "%s", width, cell->integer, after);
	else
		fprintf(out, "%-*s%s", width, "?", after);
}

/** Each location's text is made once, since the same few thousand fill every backtrace. */
struct location_texts {
	struct ht_buffer bytes;
	/** For each location, where its address and then its names start, from 1; or 0. */
	size_t (*starts)[2];
	int digits;
};

static void location_texts_deinit(struct location_texts *texts)
{
	ht_buffer_deinit(&texts->bytes);
	free(texts->starts);
}

/** The names are as `addr2line -Cf` gives them: the innermost function, then its line. */
static void make_texts(struct location_texts *texts, const struct ht_location *location,
		       size_t starts[2])
{
	struct ht_buffer *bytes = &texts->bytes;
	const struct ht_frame *frame = location->frames;

	starts[0] = bytes->count + 1;
	ht_buffer_printf(bytes, "0x%0*" PRIx64 " %c", texts->digits, location->address, '\0');
	starts[1] = bytes->count + 1;
	ht_buffer_add_text(bytes, "    ");
	ht_text_add(bytes, frame->function ? frame->function : "??");
	ht_buffer_add_text(bytes, "\n    ");
	ht_text_add(bytes, frame->file ? frame->file : "??");
	if (frame->line)
		ht_buffer_printf(bytes, ":%" PRIu32 "\n%c", frame->line, '\0');
	else
		ht_buffer_printf(bytes, ":?\n%c", '\0');
}

static struct ht_error *write_backtrace(FILE *out, const struct ht_cell *cell, bool named,
					struct location_texts *texts)
{
	const struct ht_stacks *stacks = cell->frames.stacks;
	struct ht_stack stack = ht_stacks_get(stacks, cell->frames.stack);

	if (!texts->starts)
		texts->starts = calloc(stacks->locations.count + 1, sizeof(*texts->starts));
	if (!texts->starts)
		return &ht_out_of_memory;
	for (size_t part = 0; part < 2; part++) {
		for (size_t i = 0; i < stack.depth && (part == 0 || named); i++) {
			size_t *starts = texts->starts[stack.locations[i]];
			if (!starts[0])
				make_texts(texts, &stacks->locations.items[stack.locations[i]],
					   starts);
			HT_TRY(ht_buffer_check(&texts->bytes));
			fputs(texts->bytes.items + starts[part] - 1, out);
		}
		if (part == 0 || stack.depth)
			fputc('\n', out);
	}
	return NULL;
}

struct ht_error *ht_write_classic(FILE *out, const struct ht_report *report,
				  const struct ht_style *style)
{
	const struct ht_result *result = report->result;
	const struct ht_result *pids = ht_result_find(result, 0, "pids")->child;
	const struct ht_result *rows = ht_result_find(result, 0, "rows")->child;
	bool named = ht_result_find(result, 0, "named")->truth;
	ht_scoped(location_texts) texts = {
		.digits = (int)ht_result_find(result, 0, "frame_digits")->integer,
	};

	(void)style;
	fputs("total memory used for ervey pid\npid       total size\n", out);
	for (size_t row = 0; row < ht_result_row_count(pids); row++) {
		write_number(out, pids, row, "pid", 3, "       ");
		write_number(out, pids, row, "bytes", 6, "\n");
	}
	fputs("all used memory ", out);
	write_number(out, result, 0, "bytes", 6, "\n");

	fputs("cnt   size   pid  overhead   addr         mem\n", out);
	for (size_t row = 0; row < ht_result_row_count(rows); row++) {
		const struct ht_cell *address = ht_result_find(rows, row, "address");
		write_number(out, rows, row, "count", 4, "  ");
		write_number(out, rows, row, "size", 6, " ");
		write_number(out, rows, row, "pid", 6, " ");
		write_number(out, rows, row, "overhead", 3, "   ");
		if (address->known)
			fprintf(out, "0x%" PRIx64 "   ", address->address);
		else
			fputs("?   ", out);
		HT_TRY(write_backtrace(out, ht_result_find(rows, row, "frames"), named, &texts));
	}
	return NULL;
}
