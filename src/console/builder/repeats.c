/*
 * Finds the dumps that a log has twice, as when a stretch was pasted again.
 *
 * Equal blocks prove nothing, since a quiet heap stays as it is and a queue empties again. A dump
 * is a repeat only if the log also went back: it has the time of the earlier dump, or blocks that
 * were freed since, or it follows a lower high-water mark or a table that starts in its middle.
 */
#include <math.h>

#include "console/builder/state.h"
#include "heaptally/base/hash.h"

/** How far back a dump with the same time is looked for. */
enum { MOST_DUMPS_BACK = 4096 };

static const struct ht_dump *find_by_time(const struct ht_dump_builder *builder, double seconds)
{
	const struct ht_run *run = builder->run;

	for (size_t i = run->dumps.count; i-- > 0 && i + MOST_DUMPS_BACK >= run->dumps.count;) {
		const struct ht_dump *dump = &run->dumps.items[i];
		if (dump->repeat)
			continue;
		if (dump->boot != builder->boot.number || !(dump->seconds >= seconds))
			break;
		if (dump->seconds == seconds)
			return dump;
	}
	return NULL;
}

bool ht_repeats_has_time(const struct ht_dump_builder *builder, double seconds)
{
	return find_by_time(builder, seconds) != NULL;
}

/** The first whole dump that held just what the open one does; NULL if there is none. */
static struct ht_error *find_by_blocks(struct ht_dump_builder *builder, const struct ht_dump **ret)
{
	const struct ht_row_stats *stats = &builder->dump.stats;
	const uint64_t state[] = {
		builder->boot.number, stats->rows.count,
		stats->rows.weight,   stats->high_sequence,
		stats->high_address,  ht_hash_bytes(stats->sequences, sizeof(stats->sequences))
	};
	uint64_t key = ht_hash_bytes(state, sizeof(state));
	uint32_t id = 0;

	HT_TRY(ht_intern_add(&builder->states, &key, sizeof(key), &id));
	if (id == builder->state_dumps.count)
		return ht_vector_push(&builder->state_dumps, builder->run->dumps.count);
	*ret = &builder->run->dumps.items[builder->state_dumps.items[id]];
	return NULL;
}

static struct ht_error *mark(struct ht_dump_builder *builder, const struct ht_dump *original)
{
	struct ht_run *run = builder->run;
	struct ht_dump *dump = &builder->dump.entry;
	const struct ht_dump *previous = &run->dumps.items[run->dumps.count - 1];

	// What stands between the two is old as well, and a task that started later is not in it.
	for (size_t i = previous->listings_before; i < dump->listings_before; i++)
		run->listings.items[i].extent = HT_LISTING_PARTIAL;
	dump->repeat = true;
	dump->whole = false;
	dump->kind = HT_DUMP_UNKNOWN;
	dump->shortfall = ht_arena_printf(&run->arena, "it repeats dump %zu", original->index + 1);
	return dump->shortfall ? NULL : &ht_out_of_memory;
}

void ht_builder_see_most_used(struct ht_dump_builder *builder, uint64_t bytes)
{
	builder->boot.rewound |= bytes < builder->boot.most_used_bytes;
	builder->boot.most_used_bytes = bytes;
}

static struct ht_error *check_blocks(struct ht_dump_builder *builder, bool *restarted)
{
	const struct ht_row_stats *stats = &builder->dump.stats;
	struct ht_boot *boot = &builder->boot;
	const struct ht_dump *same = NULL;

	HT_TRY(find_by_blocks(builder, &same));
	bool revives = same && ht_row_stats_has_sequences(stats) &&
		       !ht_row_stats_could_be_part(stats, &boot->whole);
	// If the dump before was the first repeat, it has already passed for a heap that shrank.
	*restarted = revives && boot->returned;
	boot->rewound = revives || (same && boot->rewound && same->index >= boot->next_original);
	boot->next_original = boot->rewound ? same->index + 1 : 0;
	boot->returned = same && !boot->rewound && stats->rows.count < boot->whole.rows.count;
	return boot->rewound && !*restarted ? mark(builder, same) : NULL;
}

struct ht_error *ht_repeats_check(struct ht_dump_builder *builder, bool *ret)
{
	const struct ht_open_dump *dump = &builder->dump;
	const struct ht_run *run = builder->run;
	struct ht_boot *boot = &builder->boot;
	double seconds = dump->entry.seconds;

	*ret = boot->uptime_repeats;
	boot->uptime_repeats = false;
	// A clock that stands still, or counts whole seconds, gives two dumps one time.
	boot->clock_moves |= boot->has_dump && seconds != floor(seconds) &&
			     seconds > run->dumps.items[run->dumps.count - 1].seconds;
	const struct ht_dump *same_time = *ret || boot->clock_moves || dump->end_seconds > seconds ?
						  find_by_time(builder, seconds) :
						  NULL;
	if (same_time && same_time->kind == dump->entry.kind &&
	    (same_time->total.weight == dump->entry.total.weight ||
	     (*ret && !dump->entry.complete))) {
		*ret = false;
		return mark(builder, same_time);
	}
	// A pasted stretch seldom starts with a whole line.
	boot->rewound |= !dump->has_start && !dump->entry.complete;
	return *ret || !dump->entry.whole ? NULL : check_blocks(builder, ret);
}
