/* Samsung's TizenRT. */
#include "heaptally/console/dialect.h"
#include "heaptally/rtos/table.h"

extern const struct ht_dialect ht_tizenrt_heapinfo;
extern const struct ht_dialect ht_tizenrt_mem_leak;
extern const struct ht_dialect ht_tizenrt_no_mem_leak;
extern const struct ht_dialect ht_tizenrt_ps;

static const struct ht_dialect *const listings[] = {
	&ht_tizenrt_heapinfo, &ht_tizenrt_mem_leak, &ht_tizenrt_no_mem_leak, &ht_tizenrt_ps, NULL,
};

static const struct ht_dialect dialect = {
	.listings = listings,
	.marks = (const char *const[]){ "TASH>>", NULL },
};

const struct ht_rtos ht_tizenrt_rtos = {
	.name = "TizenRT",
	.dialect = &dialect,
	.shell.list_tasks = "ps",
	.advice.dump = "build TizenRT with CONFIG_DEBUG_MM_HEAPINFO=y, and run `heapinfo -a`",
	.advice.series = "run 'heapinfo -a' after each round",
	.advice.free_blocks = "capture 'heapinfo -a'",
};
