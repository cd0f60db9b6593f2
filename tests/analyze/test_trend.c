#include <stdlib.h>

#include "analyze/leaks/trend.h"
#include "support/unit.h"

enum { BLOCK_BYTES = 200 };

/** What the numbers of a row are. */
enum shape {
	/** Blocks, of which the newest are freed first. */
	KEPT,
	/** Blocks, none of which lasts until the next dump. */
	REPLACED,
	/** The bytes of one buffer. */
	BUFFER,
};

static void add_point(struct ht_series *series, enum shape shape, uint32_t value)
{
	size_t point = series->count++;
	uint32_t blocks = shape == BUFFER ? 1 : value;
	uint32_t before = point ? series->levels[point - 1].blocks : 0;
	uint32_t aged = shape == KEPT ? HT_MIN(before, blocks) : 0;
	uint64_t room = aged;

	series->levels[point] =
		(struct ht_level){ shape == BUFFER ? value : value * BLOCK_BYTES, blocks, aged };
	series->has_freed |= aged < before;
	for (size_t i = 0; i < point; i++) {
		uint64_t count = HT_MIN(series->survivors[i].count, room);
		series->survivors[i] = (struct ht_amount){ count, count * BLOCK_BYTES };
		room -= count;
	}
	series->survivors[point] =
		(struct ht_amount){ blocks - aged, (uint64_t)(blocks - aged) * BLOCK_BYTES };
	if (point && blocks > aged) {
		series->first_arrival = series->first_arrival ?: series->positions[point];
		series->last_arrival = series->positions[point];
	}
}

static void gives_each_case_its_kind(void **state)
{
	static const struct {
		const char *name;
		enum shape shape;
		const char *values;
		enum ht_trend_kind kind;
		/** Checked for what is new or open. */
		unsigned dumps_needed;
	} rows[] = {
		{ "constant", KEPT, "3 3 3 3", HT_TREND_FLAT },
		{ "steady leak", KEPT, "1 2 3 4", HT_TREND_GROWING },
		{ "too few dumps", KEPT, "1 2 3", HT_TREND_OPEN, 2 },
		{ "slow leak", KEPT, "0 1 1 1 2 2", HT_TREND_GROWING },
		{ "set-up, then a leak", KEPT, "0 100 101 102 103 104", HT_TREND_GROWING },
		{ "short idle tail", KEPT, "1 2 3 4 5 6 7 8 8 8", HT_TREND_OPEN, 5 },
		{ "set-up, leak and idle tail", KEPT, "0 100 101 102 103 104 104 104",
		  HT_TREND_OPEN, 3 },
		{ "rest one short of the rise", KEPT, "0 1 2 3 4 4 4 4", HT_TREND_OPEN, 1 },
		{ "rest as long as the rise", KEPT, "0 1 2 3 4 4 4 4 4", HT_TREND_RESTED },
		{ "late set-up", KEPT, "0 0 0 0 0 0 5 5", HT_TREND_RESTED },
		{ "step in the last dump", KEPT, "1 1 1 1 1 5", HT_TREND_NEW, 1 },
		{ "late leak", KEPT, "0 0 0 0 0 0 0 0 0 0 1 2 3", HT_TREND_OPEN, 3 },
		{ "late leak, for longer", KEPT, "0 0 0 0 0 0 0 0 0 0 1 2 3 4 5",
		  HT_TREND_GROWING },
		{ "cache that died down", KEPT, "4 22 30 33 37 38 38 38", HT_TREND_DIED_DOWN },
		{ "cache that still fills", KEPT, "4 22 30 33 37 38", HT_TREND_OPEN, 2 },
		{ "queue", REPLACED, "3 0 5 1 4 2 0 6", HT_TREND_BOUNDED },
		{ "periodic flush", KEPT, "3 4 5 0 1 2 3 4 5 0 1 2 3 4 5", HT_TREND_BOUNDED },
		{ "queue on a slope", REPLACED,
		  "0 6 12 3 9 15 6 12 18 9 15 21 12 18 24 15 21 27 18 24", HT_TREND_OPEN },
		{ "climb with one peak", REPLACED, "0 2 4 6 200 10 12 14 16 18 20 22",
		  HT_TREND_OPEN },
		{ "climb with one dip", KEPT, "10 12 14 16 18 20 0 24 26 28 30 32", HT_TREND_OPEN },
		{ "rebuilt table", REPLACED, "1 2 3 4 5 6 7 8", HT_TREND_GROWING },
		{ "rebuilt table, briefly", REPLACED, "1 2 3 4 5", HT_TREND_OPEN, 4 },
		{ "buffer that doubles", BUFFER, "112 176 304 560", HT_TREND_GROWING },
		{ "buffer that creeps", BUFFER, "64 80 96 112 128 144 160 176", HT_TREND_GROWING },
		{ "small steps, then a short rest", BUFFER, "112 176 240 304 368 368 368 368",
		  HT_TREND_OPEN, 1 },
		{ "allocator's slack", BUFFER, "64 64 64 64 64 120", HT_TREND_FLAT },
		{ "buffer of any size", BUFFER, "900 200 1500 300 700 1900", HT_TREND_BOUNDED },
	};
	double positions[HT_LEAK_MAX_POINTS];

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(positions); i++)
		positions[i] = (double)i + 1;
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++) {
		struct ht_series series = { .positions = positions, .has_sequences = true };
		char *end = NULL;
		for (const char *next = rows[i].values; *next; next = end)
			add_point(&series, rows[i].shape, (uint32_t)strtoul(next, &end, 10));
		struct ht_trend trend = ht_trend_of(&series);
		if (trend.kind != rows[i].kind ||
		    (rows[i].dumps_needed && trend.dumps_needed != rows[i].dumps_needed))
			fail_msg("%s: kind %d, %zu more dumps", rows[i].name, trend.kind,
				 trend.dumps_needed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(gives_each_case_its_kind) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
