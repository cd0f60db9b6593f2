/* The ranges and counts of the rows of a table or a dump. */
#include "console/builder/state.h"

void ht_row_stats_init(struct ht_row_stats *stats)
{
	*stats = (struct ht_row_stats){
		.low_address = UINT64_MAX,
		.low_sequence = UINT64_MAX,
		.low_pid = INT32_MAX,
		.high_pid = HT_PID_UNKNOWN,
	};
}

struct ht_error *ht_row_stats_add(struct ht_row_stats *restrict stats,
				  const struct ht_block *restrict blocks, size_t count)
{
	for (const struct ht_block *block = blocks; block < blocks + count; block++) {
		if (block->size_bytes > INT64_MAX - stats->rows.weight)
			return ht_error_input(
				"the sizes are too large to be real: their sum overflows");
		ht_amount_add(&stats->rows, (struct ht_amount){ 1, block->size_bytes });
		if (block->flags & HT_BLOCK_HAS_ADDRESS) {
			stats->low_address = HT_MIN(stats->low_address, block->address);
			stats->high_address = HT_MAX(stats->high_address, block->address);
		}
		if (block->flags & HT_BLOCK_CORRUPT) {
			stats->corrupt_blocks++;
			continue;
		}
		if (block->flags & HT_BLOCK_HAS_SEQUENCE) {
			uint64_t sequence = block->sequence;
			stats->low_sequence = HT_MIN(stats->low_sequence, sequence);
			stats->high_sequence = HT_MAX(stats->high_sequence, sequence);
			stats->sequences[sequence / 64 % HT_SEQUENCE_WORDS] |= 1ULL
									       << sequence % 64;
		}
		stats->low_pid = HT_MIN(stats->low_pid, block->pid);
		stats->high_pid = HT_MAX(stats->high_pid, block->pid);
		stats->guards += (block->flags & HT_BLOCK_GUARD) != 0;
	}
	return NULL;
}

void ht_row_stats_merge(struct ht_row_stats *stats, const struct ht_row_stats *more)
{
	ht_amount_add(&stats->rows, more->rows);
	stats->low_address = HT_MIN(stats->low_address, more->low_address);
	stats->high_address = HT_MAX(stats->high_address, more->high_address);
	stats->low_sequence = HT_MIN(stats->low_sequence, more->low_sequence);
	stats->high_sequence = HT_MAX(stats->high_sequence, more->high_sequence);
	stats->low_pid = HT_MIN(stats->low_pid, more->low_pid);
	stats->high_pid = HT_MAX(stats->high_pid, more->high_pid);
	stats->guards += more->guards;
	stats->corrupt_blocks += more->corrupt_blocks;
	stats->lost_backtraces += more->lost_backtraces;
	for (size_t i = 0; i < HT_SEQUENCE_WORDS; i++)
		stats->sequences[i] |= more->sequences[i];
}

bool ht_row_stats_has_addresses(const struct ht_row_stats *stats)
{
	return stats->low_address <= stats->high_address;
}

bool ht_row_stats_has_sequences(const struct ht_row_stats *stats)
{
	return stats->low_sequence <= stats->high_sequence;
}

bool ht_row_stats_has_owners(const struct ht_row_stats *stats)
{
	return stats->high_pid != HT_PID_UNKNOWN;
}

bool ht_row_stats_is_guarded(const struct ht_row_stats *stats)
{
	return stats->guards >= 2 && ht_row_stats_has_addresses(stats);
}

bool ht_row_stats_could_be_part(const struct ht_row_stats *part, const struct ht_row_stats *all)
{
	for (size_t i = 0; i < HT_SEQUENCE_WORDS; i++) {
		if (part->sequences[i] & ~all->sequences[i])
			return false;
	}
	return part->rows.count <= all->rows.count;
}
