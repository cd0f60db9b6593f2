/* Systems whose heaps are recognised in an ELF, so that their memory is refused by name. */
#include "heaptally/inspect/allocator.h"
#include "heaptally/rtos/table.h"

static const struct ht_allocator *const allocators[] = {
	&(const struct ht_allocator){ "Zephyr", "_system_heap" },
	&(const struct ht_allocator){ "Zephyr", "kheap__system_heap" },
	&(const struct ht_allocator){ "Zephyr", "z_malloc_heap" },
	&(const struct ht_allocator){ "Zephyr", "_k_heap_list_start" },
	&(const struct ht_allocator){ "ESP-IDF", "registered_heaps" },
	&(const struct ht_allocator){ "ThreadX", "_tx_byte_pool_created_ptr" },
	&(const struct ht_allocator){ "RT-Thread", "_object_container" },
	&(const struct ht_allocator){ "RT-Thread", "rt_object_container" },
	NULL,
};

const struct ht_rtos ht_other_rtos = {
	.name = "another RTOS",
	.allocators = allocators,
};
