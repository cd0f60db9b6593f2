/* Makes one finding of all that one call of the application leaks. */
#include <math.h>

#include "analyze/leaks/groups.h"

/** NaN is no steady growth, which adds nothing to a rate. */
static void add_rate(double *sum, double rate)
{
	*sum = isnan(*sum) ? rate : *sum + (isnan(rate) ? 0 : rate);
}

static struct ht_error *add_series(struct ht_arena *arena, const double **sum, const double *part,
				   size_t count)
{
	double *values = ht_arena_new(arena, double, count + 1);

	if (!values)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++)
		values[i] = (*sum)[i] + part[i];
	*sum = values;
	return NULL;
}

/** The lead keeps its verdict, its backtrace and its oldest blocks. */
static struct ht_error *absorb(struct ht_arena *arena, struct ht_leak *lead,
			       const struct ht_leak *part)
{
	size_t points = lead->timeline->point_count;
	double share_per_second = 1 / lead->seconds_until_full;

	ht_amount_add(&lead->held, part->held);
	add_rate(&lead->bytes_per_dump, part->bytes_per_dump);
	add_rate(&lead->bytes_per_hour, part->bytes_per_hour);
	add_rate(&share_per_second, 1 / part->seconds_until_full);
	lead->seconds_until_full = 1 / share_per_second;
	if (lead->verdict == part->verdict)
		lead->dumps_needed = HT_MAX(lead->dumps_needed, part->dumps_needed);
	HT_TRY(add_series(arena, &lead->blocks_series, part->blocks_series, points));
	return add_series(arena, &lead->bytes_series, part->bytes_series, points);
}

struct ht_error *ht_leak_findings_merge(struct ht_leak_findings *findings,
					const struct ht_wrappers *wrappers)
{
	ht_cleanup_free struct ht_leak_part *parts =
		ht_new_array(struct ht_leak_part, findings->count);
	size_t kept = 0;

	if (!parts)
		return &ht_out_of_memory;
	for (size_t i = 0; i < findings->count; i++) {
		const struct ht_leak *leak = &findings->items[i];
		const struct ht_block *oldest = &leak->oldest->block;
		parts[i] = (struct ht_leak_part){
			.stack = leak->stack,
			.amount = leak->held,
			.scope = { leak->timeline->boot,
				   (uint64_t)(uint32_t)leak->task.pid << 16 | leak->heap },
			.rank = leak->verdict,
			.is_proven = leak->verdict <= HT_LEAK_LAST_SUSPECT,
			.sequence = oldest->flags & HT_BLOCK_HAS_SEQUENCE ? oldest->sequence : 0,
		};
	}
	HT_TRY(ht_causes_find(findings->run->stacks, wrappers, &findings->arena, parts,
			      findings->count));
	for (size_t i = 0; i < findings->count; i++) {
		findings->items[i].cause = parts[i].cause;
		if (!parts[i].cause)
			HT_TRY(absorb(&findings->arena, &findings->items[parts[i].lead],
				      &findings->items[i]));
	}
	ht_vector_for_each(leak, findings) {
		if (leak->cause)
			findings->items[kept++] = *leak;
	}
	findings->count = kept;
	return NULL;
}
