/* The backtrace reader must not depend on how its input is split. */
#include <stdlib.h>

#include "heaptally/console/backtraces.h"
#include "heaptally/rtos/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct reading {
	struct ht_backtraces reader;
	struct ht_backtrace_list list;
};

static void reading_deinit(struct reading *reading)
{
	ht_stacks_destroy(reading->reader.stacks);
	ht_backtraces_deinit(&reading->reader);
	ht_vector_deinit(&reading->list);
}

static struct ht_error *read_in_steps(struct reading *reading, struct ht_span input, size_t step)
{
	struct ht_span bytes;

	HT_TRY(ht_stacks_create(&reading->reader.stacks));
	reading->reader.rtos_table = ht_rtos_table;
	reading->reader.list = &reading->list;
	do {
		bytes = (struct ht_span){ input.text, HT_MIN(input.length, step) };
		input = ht_span_after(input, bytes.length);
		HT_TRY(ht_backtraces_feed(&reading->reader, bytes));
		ht_vector_for_each(piece, &reading->reader.pieces) {
			if (piece->end > bytes.length)
				abort();
		}
	} while (bytes.length > 0);
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ht_span input = { (const char *)data, size };
	ht_scoped(reading) whole = { 0 };
	ht_scoped(reading) split = { 0 };
	ht_owned(ht_error) *whole_error = read_in_steps(&whole, input, SIZE_MAX);
	ht_owned(ht_error) *split_error = read_in_steps(&split, input, 7);

	if (whole_error || split_error || whole.list.count != split.list.count)
		abort();
	for (size_t i = 0; i < whole.list.count; i++) {
		if (whole.list.items[i].line != split.list.items[i].line ||
		    whole.list.items[i].stack != split.list.items[i].stack)
			abort();
	}
	return 0;
}
