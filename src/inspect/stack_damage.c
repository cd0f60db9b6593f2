/*
 * A stack in the heap grows down towards its own header. When a task overruns it, the walk sees
 * only that a header is overwritten, and blames the block before.
 */
#include <inttypes.h>

#include "inspect/steps.h"

/** How far from the damage frames are looked for, and how many of their words must show. */
enum { REACH_BYTES = 128, FEWEST_LINKS = 2 };

/** Frames point up into their own stack. Besides them, only the task's control block does. */
static bool has_frames(const struct ht_walker *walker, uint64_t address,
		       const struct ht_walk_task *task)
{
	const struct ht_chunk *control = ht_walker_chunk_at(walker, task->control_block);
	struct ht_range stack = task->stack;
	uint64_t start = ht_align_up(address - HT_MIN(address, REACH_BYTES), walker->word);
	uint64_t end = HT_MIN(stack.start, address + REACH_BYTES);
	unsigned links = 0;
	uint64_t value = 0;

	for (uint64_t word = start; word < end; word += walker->word) {
		if (control && control->state == HT_CHUNK_LIVE && word >= control->payload &&
		    word < control->address + control->size_bytes)
			continue;
		links += ht_memory_number(walker->input->memory, word, walker->word, &value) &&
			 value > HT_MAX(word, address) && value <= stack.end;
	}
	return links >= FEWEST_LINKS;
}

static void judge(struct ht_walker *walker, struct ht_problem *problem,
		  const struct ht_walk_task *task)
{
	struct ht_arena *arena = &walker->walk->arena;
	const char *name = task->name ?: "a task";

	// Nothing should be writing near the end of a freed block, so the stack is likelier.
	if (problem->kind == HT_PROBLEM_OVERFLOW && !has_frames(walker, problem->address, task)) {
		problem->evidence = ht_arena_printf(
			arena, "%s; or else %s overran its stack, which starts at 0x%" PRIx64,
			problem->evidence, name, task->stack.start);
	} else {
		*problem = (struct ht_problem){
			HT_PROBLEM_STACK_OVERFLOW,
			problem->address,
			ht_arena_printf(arena,
					"a header %" PRIu64 " bytes below the stack of %s is "
					"overwritten",
					task->stack.start - problem->address, name),
			.culprit = { task->stack.start, task->stack.end - task->stack.start,
				     task->pid },
		};
	}
	ht_walker_fail(walker, problem->evidence ? NULL : &ht_out_of_memory);
}

/** A task's control block often lies just below its stack, and then forgets where that is. */
static void judge_wrecked(struct ht_walker *walker, struct ht_problem *problem,
			  const struct ht_chunk *gap, uint64_t control_block)
{
	uint64_t end = gap->address + gap->size_bytes;
	// After its header, a stack starts with pointers to its arguments, which are no frames.
	struct ht_walk_task task = {
		.stack = { control_block < gap->address ? problem->address : end, end }
	};
	bool framed = has_frames(walker, problem->address, &task);

	problem->evidence =
		ht_arena_printf(&walker->walk->arena,
				"%s%s a task overran its stack, which ends near 0x%" PRIx64
				", and wrecked its control block at 0x%" PRIx64,
				framed ? "by the frames over this header," : problem->evidence,
				framed ? "" : "; or else", end, control_block);
	if (framed)
		*problem = (struct ht_problem){ HT_PROBLEM_STACK_OVERFLOW, problem->address,
						problem->evidence, .culprit.pid = HT_PID_UNKNOWN };
	ht_walker_fail(walker, problem->evidence ? NULL : &ht_out_of_memory);
}

void ht_walker_blame_stacks(struct ht_walker *walker)
{
	ht_vector_for_each(problem, &walker->walk->problems) {
		const struct ht_chunk *gap = ht_walker_chunk_at(walker, problem->address);
		const struct ht_walk_task *nearest = NULL;
		uint64_t wrecked = 0;

		if (!gap || gap->state != HT_CHUNK_UNKNOWN ||
		    (problem->kind != HT_PROBLEM_OVERFLOW &&
		     problem->kind != HT_PROBLEM_WRITE_AFTER_FREE))
			continue;
		ht_vector_for_each(task, &walker->walk->tasks) {
			if (task->stack.start > problem->address &&
			    task->stack.start < gap->address + gap->size_bytes &&
			    (!nearest || task->stack.start < nearest->stack.start))
				nearest = task;
			if (!task->stack.start && task->control_block &&
			    (task->control_block == problem->culprit.address ||
			     task->control_block - gap->address < gap->size_bytes))
				wrecked = task->control_block;
		}
		if (nearest)
			judge(walker, problem, nearest);
		else if (wrecked)
			judge_wrecked(walker, problem, gap, wrecked);
	}
}
