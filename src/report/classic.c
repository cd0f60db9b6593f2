/* The layout of NuttX's parsememdump.py, its spelling included, since scripts match on it. */
#include <inttypes.h>

#include "heaptally/base/text.h"
#include "heaptally/model/alike.h"
#include "heaptally/report/format.h"

static void write_number(FILE *out, bool known, int64_t value, int width, const char *after)
{
	if (known)
		fprintf(out, "%-*" PRId64 "%s", width, value, after);
	else
		fprintf(out, "%-*s%s", width, "?", after);
}

static void write_amount(FILE *out, uint64_t value, int width, const char *after)
{
	write_number(out, value <= INT64_MAX, (int64_t)value, width, after);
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

static struct ht_error *write_backtrace(FILE *out, const struct ht_stacks *stacks, uint32_t id,
					struct location_texts *texts)
{
	struct ht_stack stack = ht_stacks_get(stacks, id);

	for (size_t part = 0; part < 2; part++) {
		for (size_t i = 0; i < stack.depth && (part == 0 || stacks->namer); i++) {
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

struct ht_error *ht_write_classic(FILE *out, const struct ht_report *report)
{
	const struct ht_alike *alike = report->alike;
	const struct ht_profile *profile = alike->snapshot->profile;
	ht_scoped(location_texts) texts = { .digits = (int)alike->snapshot->dump.frame_digits };

	texts.starts = calloc(profile->stacks->locations.count + 1, sizeof(*texts.starts));
	if (!texts.starts)
		return &ht_out_of_memory;
	fputs("total memory used for ervey pid\npid       total size\n", out);
	ht_vector_for_each(task, &alike->tasks) {
		int32_t pid = profile->labels.items[task->label].pid;
		write_number(out, pid != HT_PID_UNKNOWN, pid, 3, "       ");
		write_amount(out, task->amount.weight, 6, "\n");
	}
	fputs("all used memory ", out);
	write_amount(out, profile->total.weight, 6, "\n");

	fputs("cnt   size   pid  overhead   addr         mem\n", out);
	ht_vector_for_each(row, &alike->rows) {
		const struct ht_block *block = row->first;
		write_amount(out, row->count, 4, "  ");
		write_amount(out, block->size_bytes, 6, " ");
		write_number(out, block->pid != HT_PID_UNKNOWN, block->pid, 6, " ");
		write_number(out, block->flags & HT_BLOCK_HAS_OVERHEAD, block->overhead_bytes, 3,
			     "   ");
		if (block->flags & HT_BLOCK_HAS_ADDRESS)
			fprintf(out, "0x%" PRIx64 "   ", block->address);
		else
			fputs("?   ", out);
		HT_TRY(write_backtrace(out, profile->stacks, block->stack, &texts));
	}
	return NULL;
}
