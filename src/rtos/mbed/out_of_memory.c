/*
 * The error report of an operator new that failed. Its value is the size asked for.
 *
 *     Error Message: Operator new[] out of memory
 *     Location: 0x12E7
 *     Error Value: 0x1800
 */
#include "heaptally/console/dialect.h"
#include "heaptally/console/scan.h"

enum { MOST_LINES_APART = 8 };

struct out_of_memory {
	struct ht_dialect_host host;
	unsigned lines_left;
};

static struct ht_error *read_status(void *state, struct ht_span line)
{
	struct out_of_memory *report = state;
	struct ht_dump_builder *builder = report->host.builder;
	int64_t bytes = 0;

	if (!report->host.active) {
		report->host.active = ht_span_find(line, "out of memory");
		report->lines_left = MOST_LINES_APART;
		return NULL;
	}
	bool found = ht_scan(line, "Error Value: 0x%x", &bytes);
	report->host.active = !found && --report->lines_left > 0;
	// With tracing on, the trace has shown the same call.
	if (!found || ht_boot_has_just_failed(builder, (uint64_t)bytes))
		return NULL;
	return ht_boot_see_failed_allocation(builder, report->host.rtos, line, (uint64_t)bytes);
}

const struct ht_dialect ht_mbed_out_of_memory = {
	.state_bytes = sizeof(struct out_of_memory),
	.opener = "Operator new",
	.read_status = read_status,
};
