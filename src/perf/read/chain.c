#include "perf/read/chain.h"

/** Entries from the last of these up say whose addresses follow. */
enum marker {
	MARKER_KERNEL = -128,
	MARKER_USER = -512,
	MARKER_USER_DEFERRED = -640,
	MARKER_LOWEST = -4095,
};

struct ht_error *ht_chain_start(struct ht_chain *chain, struct ht_processes *processes,
				const struct ht_thread *thread, bool kernel, uint64_t ip)
{
	chain->depth = 1;
	chain->deferred = false;
	return ht_processes_locate(processes, thread, kernel, HT_ADDRESS_EXACT, ip,
				   &chain->locations[0]);
}

struct ht_error *ht_chain_add(struct ht_chain *chain, struct ht_processes *processes,
			      const struct ht_thread *thread, bool kernel, const uint64_t *entries,
			      size_t count)
{
	enum ht_address_kind kind = HT_ADDRESS_EXACT;
	bool in_kernel = kernel;
	bool first = true;

	for (size_t i = 0; i < count && chain->depth < HT_COUNT_OF(chain->locations); i++) {
		uint64_t entry = entries[i];
		if (entry >= (uint64_t)MARKER_LOWEST) {
			chain->deferred = entry == (uint64_t)MARKER_USER_DEFERRED;
			// Any other context is a guest's or a hypervisor's.
			if (entry != (uint64_t)MARKER_KERNEL && entry != (uint64_t)MARKER_USER)
				break;
			in_kernel = entry == (uint64_t)MARKER_KERNEL;
			kind = HT_ADDRESS_EXACT;
			continue;
		}

		// A chain opens with the sampled instruction, or with one just past it.
		if (!first || in_kernel != kernel) {
			if (!in_kernel && !ht_thread_mapping(thread, entry))
				break;
			HT_TRY(ht_processes_locate(processes, thread, in_kernel, kind, entry,
						   &chain->locations[chain->depth++]));
		}
		first = false;
		kind = HT_ADDRESS_RETURN;
	}
	return NULL;
}
