/* Failed allocations: the hook that ESP-IDF's manual shows, and the message before an abort. */
#include "heaptally/console/scan.h"
#include "rtos/espidf/espidf.h"

/** `heap_caps_malloc was called but failed to allocate 1460 bytes with 0x804 capabilities.` */
static struct ht_error *read_hook(void *state, struct ht_span line)
{
	const struct ht_dialect_host *host = state;
	int64_t bytes = 0;

	if (!ht_scan(line, "failed to allocate %d bytes with", &bytes))
		return NULL;
	return ht_boot_see_failed_allocation(host->builder, host->rtos, line, (uint64_t)bytes);
}

/** `Mem alloc fail. size 0x00012000 caps 0x00001800` */
static struct ht_error *read_abort(void *state, struct ht_span line)
{
	const struct ht_dialect_host *host = state;
	int64_t bytes = 0;

	if (!ht_scan(line, "Mem alloc fail. size 0x%x caps", &bytes) ||
	    ht_boot_has_just_failed(host->builder, (uint64_t)bytes))
		return NULL;
	return ht_boot_see_failed_allocation(host->builder, host->rtos, line, (uint64_t)bytes);
}

const struct ht_dialect ht_espidf_failure_hook = {
	.opener = "was called but failed",
	.read_status = read_hook,
};

const struct ht_dialect ht_espidf_failure_abort = {
	.opener = "Mem alloc fail.",
	.read_status = read_abort,
};
