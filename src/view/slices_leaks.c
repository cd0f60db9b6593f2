/* The slices of `leaks`. All is judged once; a slice lists and counts the findings that are its
 * own. */
#include "heaptally/view/slices.h"

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"

struct slicer {
	const struct ht_leak_findings *whole;
	size_t top;
	const char *part;
	struct ht_slices *slices;
};

/** Of its findings, it owns only the two lists. */
struct narrowed {
	struct ht_leak_findings findings;
};

static void narrowed_deinit(struct narrowed *narrowed)
{
	ht_vector_deinit(&narrowed->findings);
	ht_vector_deinit(&narrowed->findings.lost);
}

/** A pid may be used again by another task, and a task that has exited may have lost its name. */
static bool is_task(const struct ht_label *wanted, struct ht_label task)
{
	if (!wanted)
		return true;
	return wanted->pid == task.pid &&
	       (!wanted->name || !task.name || ht_text_compare(wanted->name, task.name) == 0);
}

static struct ht_error *narrow(const struct ht_leak_findings *whole, const struct ht_leak *in_heap,
			       const struct ht_label *task, struct ht_leak_findings *ret)
{
	*ret = (struct ht_leak_findings){ .timeline = whole->timeline,
					  .exits_unknown = whole->exits_unknown,
					  .lost.graph = whole->lost.graph,
					  .only_images = whole->only_images,
					  .run = whole->run,
					  .whole = whole };
	ht_vector_for_each(leak, whole) {
		if (!is_task(task, leak->task) || (in_heap && leak->heap != in_heap->heap))
			continue;
		HT_TRY(ht_vector_push(ret, *leak));
		ret->counts[leak->verdict]++;
		ret->suspect_count += leak->verdict <= HT_LEAK_LAST_SUSPECT;
	}
	ht_vector_for_each(lost, &whole->lost) {
		if (!is_task(task, lost->task))
			continue;
		HT_TRY(ht_vector_push(&ret->lost, *lost));
		ret->lost.proven_count += lost->proven;
		ht_amount_add(lost->proven ? &ret->lost.proven : &ret->lost.possible, lost->amount);
	}
	return NULL;
}

/** For the heap of the finding @p in_heap, and for @p task; either may be NULL. */
static struct ht_error *add_slice(const struct slicer *slicer, const struct ht_leak *in_heap,
				  const struct ht_label *task, bool worked_out)
{
	struct ht_number_text number = ht_grouped(in_heap ? in_heap->heap + 1 : 0);
	const char *heap = in_heap ? in_heap->heap_name ?: number.text : NULL;
	ht_scoped(narrowed) one = { 0 };
	struct ht_slice *slice = NULL;

	HT_TRY(ht_slices_add(slicer->slices, slicer->part, heap, task, &slice));
	if (!worked_out)
		return NULL;
	HT_TRY(narrow(slicer->whole, in_heap, task, &one.findings));
	HT_TRY(ht_leak_findings_result(&one.findings, slicer->top, &slice->result));
	return task ? NULL : ht_leak_findings_profile(&one.findings, &slice->profile);
}

/** Adds that slice unless @p seen has it. */
static struct ht_error *add_once(const struct slicer *slicer, struct ht_intern *seen,
				 const struct ht_leak *in_heap, const struct ht_label *task)
{
	ht_scoped(ht_buffer) key = { 0 };
	size_t known = ht_intern_count(seen);
	uint32_t id = 0;

	if (task && task->pid == HT_PID_UNKNOWN)
		return NULL;
	ht_buffer_printf(&key, "%d", in_heap ? in_heap->heap : -1);
	if (task)
		ht_buffer_printf(&key, " %d %s", task->pid, task->name ?: "");
	HT_TRY(ht_buffer_check(&key));
	HT_TRY(ht_intern_add(seen, key.items, key.count, &id));
	return id < known ? NULL : add_slice(slicer, in_heap, task, id < HT_MOST_SLICED_TASKS);
}

struct ht_error *ht_slice_leaks(const struct ht_leak_findings *findings, size_t top,
				const char *part, struct ht_slices *slices)
{
	struct slicer slicer = { findings, top, part, slices };
	ht_scoped(ht_intern) seen = { 0 };
	bool by_heap = false;

	// What is lost is not told apart by heap.
	ht_vector_for_each(dump, &findings->run->dumps)
		by_heap |= dump->heap_count > 1 && findings->lost.count == 0;
	ht_vector_for_each(lost, &findings->lost)
		HT_TRY(add_once(&slicer, &seen, NULL, &lost->task));
	ht_vector_for_each(leak, findings) {
		HT_TRY(add_once(&slicer, &seen, NULL, &leak->task));
		if (!by_heap)
			continue;
		HT_TRY(add_once(&slicer, &seen, leak, NULL));
		HT_TRY(add_once(&slicer, &seen, leak, &leak->task));
	}
	return NULL;
}
