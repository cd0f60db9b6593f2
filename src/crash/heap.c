/* What the heaps add to a crash: its task, the block at the fault address, and any damage. */
#include "crash/explainer.h"
#include "heaptally/inspect/inspect.h"
#include "heaptally/memory/core.h"

/** An access this close after a block has run off its end. */
enum { NEAR_BLOCK_BYTES = 64 };

static void offer_block(struct ht_crash *crash, const struct ht_block *block, bool is_free)
{
	struct ht_crash_findings *findings = &crash->findings;

	if (crash->has_fault_address &&
	    crash->fault_address - block->address < block->size_bytes + NEAR_BLOCK_BYTES &&
	    block->address >= findings->block.address) {
		findings->block = *block;
		findings->block_is_free = is_free;
	}
}

static void offer_blocks(struct ht_crash *crash, const struct ht_blocks *blocks, bool is_free)
{
	ht_vector_for_each(block, blocks) {
		if ((block->flags & (HT_BLOCK_HAS_ADDRESS | HT_BLOCK_CORRUPT | HT_BLOCK_GUARD)) ==
		    HT_BLOCK_HAS_ADDRESS)
			offer_block(crash, block, is_free);
	}
}

void ht_crash_find_block(struct ht_crash *crash, const struct ht_snapshot *snapshot)
{
	offer_blocks(crash, &snapshot->blocks, snapshot->dump.kind == HT_DUMP_FREE);
	offer_blocks(crash, &snapshot->free_blocks, true);
}

/** The task that ran. If the target has moved on since, only one whose stack holds sp. */
static struct ht_error *find_task(const struct ht_attempt *attempt, const struct ht_walk *walk,
				  struct ht_crash *crash)
{
	uint64_t sp = attempt->state.registers[attempt->state.cpu->stack_pointer];

	ht_vector_for_each(task, &walk->tasks) {
		struct ht_crash_stack stack = { HT_STACK_OF_TASK, task->stack.start,
						task->stack.end - task->stack.start };
		bool holds_sp = sp - stack.base < stack.size_bytes;
		if (!task->control_block || !(crash->outlived ? holds_sp : task->running))
			continue;
		crash->pid = task->pid;
		if (task->name)
			HT_TRY(ht_explainer_keep(attempt->explainer, task->name, &crash->task));
		// An interrupt's sp may lie just below the task's stack, and is no overflow.
		ht_vector_for_each(other, &walk->tasks) {
			if (!other->control_block && sp >= other->stack.start &&
			    sp < other->stack.end)
				return NULL;
		}
		if (ht_stack_holding(&stack, 1, sp))
			return ht_vector_push(&crash->stacks, stack);
	}
	return NULL;
}

static struct ht_error *note_damage(const struct ht_explainer *explainer,
				    const struct ht_walk *walk, struct ht_crash_findings *findings)
{
	findings->heap_is_sound = !walk->missing.count && !walk->busy;
	ht_vector_for_each(problem, &walk->problems) {
		if (problem->kind == HT_PROBLEM_DANGLING)
			continue;
		findings->heap_is_sound = false;
		findings->damage = *problem;
		findings->damage.variable = NULL;
		return ht_explainer_keep(explainer, problem->evidence, &findings->damage.evidence);
	}
	return NULL;
}

struct ht_error *ht_attempt_walk_heaps(const struct ht_attempt *attempt, const struct ht_core *core,
				       struct ht_crash *crash)
{
	struct ht_inspect_input input = { &core->memory, attempt->build->program, crash->place };
	ht_scoped(ht_walk) walk = { 0 };
	ht_owned(ht_error) *error =
		ht_walk_heaps(&input, attempt->explainer->options.rtos_table, &walk);

	// A firmware need not have a heap, nor a core hold it.
	if (error)
		return error == &ht_out_of_memory ? error : NULL;
	ht_vector_for_each(chunk, &walk.chunks) {
		struct ht_block block = { chunk->payload, chunk->usable_bytes, .pid = chunk->pid };
		if (chunk->state <= HT_CHUNK_DELAYED)
			offer_block(crash, &block, chunk->state != HT_CHUNK_LIVE);
	}
	if (!crash->task && attempt->has_pc)
		HT_TRY(find_task(attempt, &walk, crash));
	// What followed the first crash may have done damage of its own.
	if (crash->findings.fault_came_later)
		return NULL;
	return note_damage(attempt->explainer, &walk, &crash->findings);
}
