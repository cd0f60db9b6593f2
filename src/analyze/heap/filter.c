#include "heaptally/analyze/heap/filter.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "heaptally/base/number.h"
#include "heaptally/base/patterns.h"
#include "heaptally/base/text.h"

struct selection {
	const struct ht_block_filter *filter;
	const struct ht_snapshot *snapshot;
	struct ht_patterns task;
	size_t heap;
	struct ht_profile *kept;
};

static void selection_deinit(struct selection *selection)
{
	ht_patterns_deinit(&selection->task);
	ht_profile_destroy(selection->kept);
}

bool ht_block_filter_needs_blocks(const struct ht_block_filter *filter)
{
	return filter->has_since || filter->heap;
}

bool ht_block_filter_is_set(const struct ht_block_filter *filter)
{
	return filter->has_pid || filter->task || ht_block_filter_needs_blocks(filter);
}

static struct ht_error *check_owners(const struct ht_dump *dump, const char *option)
{
	const char *advice = dump->rtos ? dump->rtos->advice.owners : NULL;

	if (dump->has_owners)
		return NULL;
	return ht_error_input(HT_PLACE_FORMAT
			      ": the dump names no owners, so %s cannot be used%s%s",
			      HT_PLACE_ARGS(dump->place), option, advice ? "; " : "", advice ?: "");
}

/** A task that has exited is named by the command that ran it, which may have had arguments. */
static bool takes_name(const struct selection *selection, const char *name)
{
	char program[64];

	snprintf(program, sizeof(program), "%.*s", name ? (int)strcspn(name, " ") : 0, name ?: "");
	return ht_patterns_match(&selection->task, name) ||
	       (name && ht_patterns_match(&selection->task, program));
}

/** A pattern that no task has is more likely a slip than a task that holds nothing. */
static struct ht_error *find_tasks(struct selection *selection)
{
	enum { MOST_NAMED = 12 };
	const struct ht_snapshot *snapshot = selection->snapshot;
	const struct ht_dump *dump = &snapshot->dump;
	const char *lister = dump->rtos ? dump->rtos->shell.list_tasks : NULL;
	ht_scoped(ht_buffer) names = { 0 };
	size_t named = 0;

	HT_TRY(check_owners(dump, "--task"));
	HT_TRY(ht_patterns_add(&selection->task, ht_span_of(selection->filter->task)));
	for (size_t i = 0; i < snapshot->tasks.count; i++) {
		const char *name = snapshot->tasks.items[i].name;
		if (takes_name(selection, name))
			return NULL;
		if (!name || (i && ht_text_compare(name, snapshot->tasks.items[i - 1].name) == 0))
			continue;
		if (named++ <= MOST_NAMED)
			ht_buffer_printf(&names, "%s%s", names.count ? ", " : "",
					 named <= MOST_NAMED ? name : "...");
	}
	if (!named)
		return ht_error_input(HT_PLACE_FORMAT ": no task has a name, so --task cannot be "
						      "used; capture a '%s' too, or use --pid",
				      HT_PLACE_ARGS(dump->place), lister ?: "task list");
	return ht_error_input(HT_PLACE_FORMAT ": no task matches '%s'; the tasks are %s",
			      HT_PLACE_ARGS(dump->place), selection->filter->task,
			      ht_buffer_text(&names));
}

static struct ht_error *find_heap(struct selection *selection)
{
	const struct ht_dump *dump = &selection->snapshot->dump;
	const char *wanted = selection->filter->heap;
	const char *lister = dump->rtos ? dump->rtos->shell.list_heaps : NULL;
	ht_scoped(ht_buffer) names = { 0 };

	for (size_t i = 0; i < dump->heap_count; i++) {
		const char *name = dump->heaps[i].name;
		struct ht_number_text number = ht_grouped((int64_t)i + 1);
		selection->heap = i;
		if (strcasecmp(name ?: number.text, wanted) == 0 ||
		    strcasecmp(number.text, wanted) == 0)
			return NULL;
		ht_buffer_printf(&names, "%s%s", i ? ", " : "", name ?: number.text);
	}
	if (dump->heap_count && !dump->heaps[0].name && lister)
		return ht_error_input(HT_PLACE_FORMAT ": the dump has no heap '%s'; give a number "
						      "(%s), or capture a '%s' for the names",
				      HT_PLACE_ARGS(dump->place), wanted, ht_buffer_text(&names),
				      lister);
	return ht_error_input(HT_PLACE_FORMAT ": the dump has no heap '%s'; it has %s",
			      HT_PLACE_ARGS(dump->place), wanted,
			      names.count ? ht_buffer_text(&names) : "none");
}

static bool takes_owner(const struct selection *selection, struct ht_label owner)
{
	const struct ht_block_filter *filter = selection->filter;

	return (!filter->has_pid || owner.pid == filter->pid) &&
	       (!filter->task || takes_name(selection, owner.name));
}

static struct ht_error *keep(const struct selection *selection, struct ht_label owner,
			     uint32_t stack, struct ht_amount amount)
{
	uint32_t label = 0;

	if (!takes_owner(selection, owner))
		return NULL;
	HT_TRY(ht_profile_label(selection->kept, owner, &label));
	return ht_profile_add(selection->kept, stack, label, amount);
}

static struct ht_error *keep_blocks(const struct selection *selection, struct ht_snapshot *snapshot)
{
	const struct ht_block_filter *filter = selection->filter;
	size_t count = 0;

	ht_vector_for_each(block, &snapshot->blocks) {
		if (filter->heap && block->heap != selection->heap)
			continue;
		if (filter->has_since && !(block->flags & HT_BLOCK_HAS_SEQUENCE))
			return ht_error_input(HT_PLACE_FORMAT
					      ": the dump has blocks without a sequence "
					      "number, so --since cannot be used",
					      HT_PLACE_ARGS(snapshot->dump.place));
		if (filter->has_since && block->sequence < filter->since)
			continue;
		snapshot->blocks.items[count++] = *block;
		HT_TRY(keep(selection, ht_snapshot_task(snapshot, block->pid), block->stack,
			    (struct ht_amount){ 1, block->size_bytes }));
	}
	snapshot->blocks.count = count;
	return NULL;
}

struct ht_error *ht_block_filter_apply(const struct ht_block_filter *filter,
				       struct ht_snapshot *snapshot)
{
	const struct ht_dump *dump = &snapshot->dump;
	const struct ht_profile *all = snapshot->profile;
	ht_scoped(selection) selection = { filter, snapshot };

	if (!ht_block_filter_is_set(filter))
		return NULL;
	if (filter->has_pid)
		HT_TRY(check_owners(dump, "--pid"));
	if (filter->task)
		HT_TRY(find_tasks(&selection));
	if (filter->heap)
		HT_TRY(find_heap(&selection));
	HT_TRY(ht_profile_create(all->stacks, all->unit, &selection.kept));
	if (ht_block_filter_needs_blocks(filter)) {
		HT_TRY(keep_blocks(&selection, snapshot));
	} else {
		ht_vector_for_each(share, &all->shares)
			HT_TRY(keep(&selection, all->labels.items[share->label], share->stack,
				    share->amount));
	}
	if (selection.kept->total.count == 0 && !dump->whole) {
		ht_scoped(ht_buffer) which = { 0 };
		ht_buffer_printf(&which, filter->has_pid ? "pid %" PRId64 : "that kind",
				 filter->pid);
		return ht_error_input(
			HT_PLACE_FORMAT ": the dump has no block of %s, but it is not "
					"the whole heap: %s",
			HT_PLACE_ARGS(dump->place), ht_buffer_text(&which), dump->shortfall);
	}
	HT_SWAP(snapshot->profile, selection.kept);
	return NULL;
}
