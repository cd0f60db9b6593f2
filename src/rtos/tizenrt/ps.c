/*
 * TizenRT's `ps`, for the tasks' names. Builds differ in the columns before the last.
 *
 *       PID | PRIO | FLAG |  TYPE   | NP |  STATUS  | NAME
 *         0 |    0 | FIFO | KTHREAD |    | READY    | Idle Task
 */
#include <string.h>

#include "heaptally/console/dialect.h"
#include "heaptally/console/scan.h"

static struct ht_error *read_status(void *state, struct ht_span line)
{
	struct ht_dialect_host *host = state;
	const char *bar = memrchr(line.text, '|', line.length);
	int64_t figures[2];

	if (ht_scan(line, "PID | PRIO | FLAG", NULL)) {
		host->active = ht_scan(line, "| NAME$", NULL);
		HT_TRY(ht_boot_use(host->builder));
		HT_TRY(ht_builder_start_tasks(host->builder));
		// Nothing would show a lost row, so the listing proves no exit.
		ht_builder_limit_tasks(host->builder, HT_LISTING_PARTIAL);
		return NULL;
	}
	host->active = bar != NULL;
	if (!bar ||
	    !(ht_scan_start(line, "%d | %d |", figures) || ht_scan(line, " %d | %d |", figures)))
		return NULL;

	struct ht_span name = ht_span_trim(ht_span_after(line, (size_t)(bar + 1 - line.text)));
	if (name.length == 0 || figures[0] > INT32_MAX)
		return NULL;
	return ht_builder_add_task(host->builder, (int32_t)figures[0], name, -1);
}

const struct ht_dialect ht_tizenrt_ps = {
	.opener = "PID | PRIO | FLAG",
	.read_status = read_status,
};
