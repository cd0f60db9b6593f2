/**
 * @file
 * All that the console reader makes of a log, as text, so that two readings can be compared.
 */
#ifndef HT_TESTS_CONSOLE_DIGEST_H
#define HT_TESTS_CONSOLE_DIGEST_H

#include <inttypes.h>

#include "heaptally/base/buffer.h"
#include "heaptally/console/console.h"
#include "heaptally/rtos/table.h"

struct feeding {
	/** Bytes in each call; short pieces keep the reader off its fast way. */
	size_t piece_bytes;
	unsigned jobs;
	/** Whether to tell the reader each time that the prompt is back, as `watch` does. */
	bool live;
};

static struct ht_error *digest_dump(void *context, const struct ht_run *run,
				    struct ht_snapshot *snapshot)
{
	const struct ht_dump *dump = &snapshot->dump;
	struct ht_amount sum = { 0 };

	(void)run;
	ht_buffer_printf(context, "dump %" PRIu64 " %d %u %u %" PRIu64 " %s\n", dump->place.line,
			 dump->kind, dump->boot, dump->frame_digits, dump->lost_backtraces,
			 dump->whole ? "whole" : dump->shortfall);
	ht_vector_for_each(block, &snapshot->blocks) {
		ht_amount_add(&sum, (struct ht_amount){ 1, block->size_bytes });
		ht_buffer_printf(context, "%" PRIx64 " %" PRIu64 " %" PRIu64 " %d %u %u %u %x\n",
				 block->address, block->size_bytes, block->sequence, block->pid,
				 block->stack, block->overhead_bytes, block->heap, block->flags);
	}
	if (sum.count != dump->total.count || sum.weight != dump->total.weight ||
	    sum.weight != snapshot->profile->total.weight)
		abort();
	return NULL;
}

static struct ht_error *digest_console(struct ht_span log, struct feeding feeding,
				       struct ht_buffer *ret)
{
	struct ht_console_options options = { HT_DETAIL_BLOCKS | HT_DETAIL_PROFILE |
						      HT_DETAIL_TABLE_PIDS | HT_DETAIL_REPAIRS |
						      HT_DETAIL_MARKERS,
					      digest_dump, ret, feeding.jobs };
	ht_scoped(ht_warnings) warnings = { 0 };
	ht_owned(ht_stacks) *stacks = NULL;
	ht_owned(ht_run) *run = NULL;
	ht_owned(ht_console) *console = NULL;

	HT_TRY(ht_stacks_create(&stacks));
	HT_TRY(ht_run_create(stacks, ht_rtos_table, &run));
	HT_TRY(ht_console_create(run, &warnings, &options, &console));
	while (log.length > 0) {
		size_t length = HT_MIN(log.length, feeding.piece_bytes);
		HT_TRY(ht_console_feed(console, (struct ht_span){ log.text, length }));
		log = ht_span_after(log, length);
		if (feeding.live && ht_console_at_prompt(console))
			HT_TRY(ht_console_idle(console));
	}
	HT_TRY(ht_console_finish(console));
	ht_vector_for_each(table, &run->tables)
		ht_buffer_printf(ret, "table %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
				 table->place.line, table->mended_rows, table->damaged_lines);
	ht_vector_for_each(warning, &warnings)
		ht_buffer_printf(ret, "%s\n", warning->message);
	return ht_buffer_check(ret);
}

#endif
