/*
 * What ostest prints: a marker before each test, and after it a table of mallinfo(), in which all
 * but ordblks is in hex.
 *
 *     VARIABLE  BEFORE   AFTER
 *     arena       40000    40000
 *     ordblks         2        3
 *     mxordblk    3c000    3a000
 *     uordblks     2000     2400
 *     fordblks    3e000    3dc00
 */
#include "heaptally/console/scan.h"
#include "rtos/nuttx/reader.h"

enum { ARENA, FREE_BLOCKS, LARGEST, USED, FREE, ROWS };
enum { BEFORE, AFTER, COLUMNS };

struct ostest {
	struct ht_dialect_host host;
	int64_t figures[ROWS][COLUMNS];
	/** Whether this boot had a table. In later ones, BEFORE repeats an earlier reading. */
	bool has_start;
};

static struct ht_error *add_column(struct ostest *ostest, size_t column)
{
	struct ht_reading reading = { HT_NO_FIGURES, "ostest" };
	struct ht_heap_stat *stat = &reading.stat;

	stat->name = "mallinfo";
	stat->total_bytes = ostest->figures[ARENA][column];
	stat->free_blocks = ostest->figures[FREE_BLOCKS][column];
	stat->largest_free_bytes = ostest->figures[LARGEST][column];
	stat->used_bytes = ostest->figures[USED][column];
	stat->free_bytes = ostest->figures[FREE][column];
	reading.damaged = !ht_nuttx_totals_add_up(stat);
	return ht_builder_add_reading(ostest->host.builder, reading, true);
}

static struct ht_error *read_status(void *state, struct ht_span line)
{
	static const char *const patterns[ROWS] = { "arena %x %x$", "ordblks %d %d$",
						    "mxordblk %x %x$", "uordblks %x %x$",
						    "fordblks %x %x$" };
	struct ostest *ostest = state;
	int64_t pair[COLUMNS];
	size_t row = ROWS;

	if (ht_scan(line, "VARIABLE BEFORE AFTER", NULL)) {
		ostest->host.active = true;
		for (size_t i = 0; i < ROWS; i++)
			ostest->figures[i][BEFORE] = ostest->figures[i][AFTER] = -1;
	}
	// From the last row up, since its name and that before it end in "ordblks" too.
	while (row > 0 && !ht_scan(line, patterns[row - 1], pair))
		row--;
	if (row-- == 0 || !ostest->host.active)
		return NULL;
	ostest->figures[row][BEFORE] = pair[BEFORE];
	ostest->figures[row][AFTER] = pair[AFTER];
	if (row != FREE)
		return NULL;
	ostest->host.active = false;
	if (!ostest->has_start)
		HT_TRY(add_column(ostest, BEFORE));
	ostest->has_start = true;
	return add_column(ostest, AFTER);
}

static struct ht_error *end_boot(void *state)
{
	struct ostest *ostest = state;

	ostest->host.active = ostest->has_start = false;
	return NULL;
}

const struct ht_dialect ht_ostest_listing = {
	.state_bytes = sizeof(struct ostest),
	.opener = "VARIABLE BEFORE",
	.read_status = read_status,
	.end_boot = end_boot,
};

/** `user_main: mutex test` */
bool ht_ostest_find_marker(struct ht_span line, struct ht_span *ret)
{
	if (!ht_span_find_words(line, "user_main:", ret))
		return false;
	if (!ht_span_ends_with(*ret, " test") && !ht_span_ends_with(*ret, " tests"))
		ret->length = 0;
	return true;
}
