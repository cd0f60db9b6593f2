/*
 * TizenRT's `mem_leak`, which scans the target's memory for blocks that nothing points to.
 *
 *     Type   |    Addr    | Size(byte) |    Owner   | PID
 *     LEAK   | 0x20004100 |        48  |     0x12e7 | 7
 *     BROKEN | 0x20004200
 *     *** 1 LEAKS, 1 BROKENS.
 */
#include "heaptally/console/dialect.h"
#include "heaptally/console/scan.h"

enum { ADDRESS, SIZE, CALLER, PID, FIGURES };

/** @p stated_rows is -1 if the last line is lost. */
static struct ht_error *close_list(struct ht_dialect_host *host, int64_t stated_rows)
{
	bool complete = stated_rows == (int64_t)ht_table_current(host->builder)->rows.count;

	host->active = false;
	ht_table_set_no_footer(host->builder, !complete);
	if (!complete)
		ht_table_notes(host->builder)->omission =
			"it lists only blocks that nothing points to, and lacks some of its lines";
	return ht_table_close(host->builder);
}

static struct ht_error *break_off(void *state, bool cut)
{
	(void)cut;
	return close_list(state, -1);
}

static struct ht_error *open_list(struct ht_dialect_host *host)
{
	HT_TRY(ht_table_open(host->builder, (struct ht_title){ host->rtos, HT_DUMP_LOST },
			     break_off, host));
	ht_table_set_start(host->builder, *host->place);
	host->active = true;
	return NULL;
}

static struct ht_error *add_leak(const struct ht_dialect_host *host, const int64_t *row)
{
	uint64_t caller = (uint64_t)row[CALLER];
	struct ht_block block = { (uint64_t)row[ADDRESS], (uint64_t)row[SIZE],
				  .pid = (int32_t)HT_MIN(row[PID], INT32_MAX),
				  .flags = HT_BLOCK_HAS_ADDRESS };

	HT_TRY(ht_stacks_add_addresses(host->stacks, HT_ADDRESS_PRINTED, &caller, caller != 0,
				       &block.stack));
	return ht_table_add(host->builder, &block, 1, host->place->line);
}

static struct ht_error *read_status(void *state, struct ht_span line)
{
	struct ht_dialect_host *host = state;
	int64_t at[FIGURES] = { 0 };

	if (ht_scan(line, "Size(byte) | Owner | PID", NULL))
		return open_list(host);
	if (ht_scan(line, "LEAK | 0x%x | %d | 0x%x | %d", at))
		return add_leak(host, at);
	if (ht_scan(line, "BROKEN | 0x%x", at))
		return ht_table_note_corrupt(host->builder,
					     &(struct ht_block){ (uint64_t)at[ADDRESS] },
					     host->place->line, "has a broken header");
	return ht_scan(line, "*** %d LEAKS,", at) ? close_list(host, at[0]) : NULL;
}

/** A heap without leaks gets this one line, with no header. */
static struct ht_error *read_no_leak(void *state, struct ht_span line)
{
	(void)line;
	HT_TRY(open_list(state));
	return close_list(state, 0);
}

const struct ht_dialect ht_tizenrt_mem_leak = {
	.opener = "Size(byte) | Owner | PID",
	.read_status = read_status,
};

const struct ht_dialect ht_tizenrt_no_mem_leak = {
	.opener = "*** NO MEMORY LEAK.",
	.read_status = read_no_leak,
};
