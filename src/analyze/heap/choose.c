#include "heaptally/analyze/heap/choose.h"

#include <inttypes.h>

#include "heaptally/base/number.h"

enum { NAMED_DAMAGED_DUMPS = 5, MOST_WARNINGS = 10 };

void ht_choice_deinit(struct ht_choice *choice)
{
	ht_snapshot_deinit(&choice->snapshot);
}

/** A dump that is not whole counts as damaged unless its command asked for a part of the heap. */
static bool is_damaged(const struct ht_dump *dump)
{
	return !dump->whole && (dump->kind == HT_DUMP_USED || dump->kind == HT_DUMP_UNKNOWN);
}

/** How much of the heap a dump is likely to show; 0 if none of what is in use. */
static int rank(const struct ht_dump *dump)
{
	if (dump->kind == HT_DUMP_FREE)
		return 0;
	if (dump->whole)
		return 4;
	if (dump->total.count == 0)
		return 1;
	return is_damaged(dump) ? 3 : 2;
}

static bool is_better(const struct ht_dump *later, const struct ht_dump *earlier)
{
	if (rank(later) != rank(earlier))
		return rank(later) > rank(earlier);
	return later->whole || later->total.weight >= earlier->total.weight;
}

struct ht_error *ht_choice_offer(void *choice, const struct ht_run *run,
				 struct ht_snapshot *snapshot)
{
	struct ht_choice *self = choice;
	const struct ht_dump *dump = &snapshot->dump;
	bool wanted = dump->index + 1 == self->number;

	(void)run;
	if (!self->number)
		wanted = self->made ? is_better(dump, &self->snapshot.dump) : rank(dump) > 0;
	if (wanted) {
		HT_SWAP(self->snapshot, *snapshot);
		self->made = true;
	}
	return NULL;
}

struct ht_error *ht_choice_offer_pair(void *choices, const struct ht_run *run,
				      struct ht_snapshot *snapshot)
{
	struct ht_choice *old = choices;
	size_t index = snapshot->dump.index;

	if (!old->number && snapshot->dump.whole)
		old->number = index + 1;
	if (!old->number)
		return NULL;
	return ht_choice_offer(old->number == index + 1 ? old : old + 1, run, snapshot);
}

struct ht_error *ht_dumps_warn_of_left_out(const struct ht_run *run, struct ht_warnings *warnings)
{
	size_t count = 0;

	for (size_t i = 0; i < run->dumps.count; i++) {
		const struct ht_dump *dump = &run->dumps.items[i];
		if (!is_damaged(dump))
			continue;
		if (count++ < NAMED_DAMAGED_DUMPS)
			HT_TRY(ht_warn(warnings, "incomplete-dump",
				       HT_PLACE_FORMAT ": dump %zu is left out: %s",
				       HT_PLACE_ARGS(dump->place), i + 1, dump->shortfall));
	}
	if (count <= NAMED_DAMAGED_DUMPS)
		return NULL;
	return ht_warn(warnings, "incomplete-dump",
		       "%zu dumps in all are left out; 'heaptally dumps' tells why", count);
}

static struct ht_error *warn_of_lost_backtraces(const struct ht_dump *dump,
						struct ht_warnings *warnings)
{
	if (!dump->lost_backtraces)
		return NULL;
	return ht_warn(warnings, "damaged-backtraces",
		       "%s:%" PRIu64 ": dump %zu has %" PRIu64
		       " block%s whose backtrace is damaged",
		       dump->place.file, dump->lost_backtrace_line, dump->index + 1,
		       dump->lost_backtraces, ht_plural(dump->lost_backtraces));
}

struct ht_error *ht_dump_warn_of_passed_over(const struct ht_run *run, size_t chosen,
					     struct ht_warnings *warnings)
{
	for (size_t i = run->dumps.count - 1; i > chosen; i--) {
		const struct ht_dump *dump = &run->dumps.items[i];
		if (is_damaged(dump))
			return ht_warn(
				warnings, "incomplete-dump",
				HT_PLACE_FORMAT ": dump %zu is used, not the later dump %zu: %s",
				HT_PLACE_ARGS(dump->place), chosen + 1, i + 1, dump->shortfall);
	}
	return NULL;
}

struct ht_error *ht_dumps_warn_of_damage(const struct ht_run *run, struct ht_warnings *warnings)
{
	size_t count = 0;

	ht_vector_for_each(dump, &run->dumps) {
		// A dump that was asked to list a part of the heap, and did, needs no warning.
		bool lacks_rows = !dump->complete || (dump->kind == HT_DUMP_USED && !dump->whole);
		if ((!lacks_rows && !dump->lost_backtraces) || ++count > MOST_WARNINGS)
			continue;
		if (lacks_rows)
			HT_TRY(ht_warn(warnings, "incomplete-dump",
				       "%s: dump %zu is incomplete: %s", dump->place.file,
				       dump->index + 1, dump->shortfall));
		else
			HT_TRY(warn_of_lost_backtraces(dump, warnings));
	}
	if (count <= MOST_WARNINGS)
		return NULL;
	return ht_warn(warnings, "incomplete-dump", "more dumps are damaged: %zu in all", count);
}

const char *ht_run_log_name(const struct ht_run *run)
{
	return run->dumps.count ? run->dumps.items[0].place.file : "the log";
}

struct ht_error *ht_dump_missing(const struct ht_run *run, uint64_t number)
{
	return ht_error_usage("there is no dump %" PRIu64 ": %s has %zu dump%s", number,
			      ht_run_log_name(run), run->dumps.count, ht_plural(run->dumps.count));
}

struct ht_error *ht_choice_finish(struct ht_choice *choice, const struct ht_run *run,
				  struct ht_warnings *warnings)
{
	if (!choice->made && choice->number)
		return ht_dump_missing(run, choice->number);
	if (!choice->made)
		return ht_error_input("%s lists only free blocks; 'heaptally frag' reads those",
				      ht_run_log_name(run));

	const struct ht_dump *dump = &choice->snapshot.dump;
	size_t index = dump->index;
	if (dump->kind == HT_DUMP_FREE)
		return ht_error_usage(
			"dump %zu of %s lists free blocks; 'heaptally frag' reads those", index + 1,
			dump->place.file);
	if (!dump->complete && dump->total.count == 0)
		return ht_error_input(HT_PLACE_FORMAT ": dump %zu has no row that can be read: %s",
				      HT_PLACE_ARGS(dump->place), index + 1, dump->shortfall);
	HT_TRY(ht_run_name_tasks(run, &choice->snapshot));
	if (!dump->whole)
		HT_TRY(ht_warn(warnings, "incomplete-dump",
			       HT_PLACE_FORMAT ": dump %zu is not the whole heap: %s",
			       HT_PLACE_ARGS(dump->place), index + 1, dump->shortfall));
	HT_TRY(warn_of_lost_backtraces(dump, warnings));
	return choice->number ? NULL : ht_dump_warn_of_passed_over(run, index, warnings);
}
