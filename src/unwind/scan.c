/*
 * The last resort: guesses a caller from the words on the stack. Calls that have returned leave
 * words there too, so the best guess is one whose call leads to the function in question.
 */
#include "unwind/tracer.h"

/** Where a stack's top is unknown, as in a core, a scan ends after this many bytes. */
enum { MOST_SCANNED_BYTES = 4096 };

bool ht_scan_stack(const struct ht_tracer *tracer, uint64_t start, uint64_t callee,
		   struct ht_scan_hit *ret)
{
	const struct ht_cpu *cpu = tracer->cpu;
	const struct ht_images *images = tracer->input->images;
	const struct ht_memory *memory = &tracer->state.memory;
	const struct ht_crash_stack *stack = tracer->stack;
	uint64_t end = stack ? stack->base + stack->size_bytes : start + MOST_SCANNED_BYTES;
	// On a CPU that runs Thumb code alone, every return address is odd.
	uint64_t needed_bits = cpu->thumb ? 0 : cpu->thumb_bit;
	bool found = false;
	size_t words = 0;

	for (struct ht_scan_hit at = { start };
	     at.slot < end && at.slot >= start && words < (size_t)16 * MOST_SCANNED_BYTES;
	     at.slot += cpu->word_bytes, words++) {
		if (!ht_memory_number(memory, at.slot, cpu->word_bytes, &at.word) ||
		    (at.word & needed_bits) != needed_bits ||
		    ht_classify_word(images, cpu, at.word) != HT_WORD_AFTER_CALL)
			continue;
		enum ht_call_link link =
			callee ? ht_follow_call(images, cpu, at.word, callee) : HT_CALL_LEADS_THERE;
		if (link == HT_CALL_LEADS_THERE || (link == HT_CALL_UNKNOWN && !found)) {
			*ret = at;
			found = true;
		}
		if (link == HT_CALL_LEADS_THERE)
			break;
	}
	return found;
}
