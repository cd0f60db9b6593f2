/* The boots of a log: which are kept, and how their findings make one list. */
#include <math.h>

#include "analyze/leaks/groups.h"

/** A boot older than these is kept only if it was the first to show some suspect. */
enum { RECENT_BOOTS = 8 };

struct ht_leaks {
	HT_VECTOR(struct ht_history *) boots;
	/** The suspects of the pinned boots, as struct ht_track_key. */
	struct ht_intern pinned_suspects;
	/** NULL unless memory was offered. */
	struct ht_graph *graph;
};

struct ht_error *ht_leaks_create(struct ht_leaks **ret)
{
	*ret = calloc(1, sizeof(**ret));
	return *ret ? NULL : &ht_out_of_memory;
}

void ht_leaks_destroy(struct ht_leaks *leaks)
{
	if (!leaks)
		return;
	ht_vector_for_each(history, &leaks->boots)
		ht_history_destroy(*history);
	ht_vector_deinit(&leaks->boots);
	ht_intern_deinit(&leaks->pinned_suspects);
	ht_graph_destroy(leaks->graph);
	free(leaks);
}

void ht_leak_findings_deinit(struct ht_leak_findings *findings)
{
	ht_vector_deinit(findings);
	ht_vector_deinit(&findings->outlooks);
	ht_vector_deinit(&findings->totals);
	ht_lost_findings_deinit(&findings->lost);
	ht_arena_deinit(&findings->arena);
	*findings = (struct ht_leak_findings){ 0 };
}

/** The last boot that is long enough to judge, or else the longest. */
static const struct ht_history *main_boot(const struct ht_leaks *leaks)
{
	const struct ht_history *best = NULL;

	ht_vector_for_each(history, &leaks->boots) {
		size_t dumps = (*history)->timeline.whole_dumps;
		if (!best || dumps >= HT_LEAK_MIN_DUMPS || dumps >= best->timeline.whole_dumps)
			best = *history;
	}
	return best;
}

const struct ht_history *ht_leaks_history(const struct ht_leaks *leaks, uint32_t boot)
{
	for (size_t i = leaks->boots.count; i-- > 0;) {
		const struct ht_leak_timeline *timeline = &leaks->boots.items[i]->timeline;
		if (timeline->whole_dumps && (boot == HT_LATEST_BOOT || boot == timeline->boot))
			return leaks->boots.items[i];
	}
	return NULL;
}

static struct ht_error *judge_boot(const struct ht_history *history, const struct ht_run *run,
				   const struct ht_wrappers *wrappers, bool is_main,
				   struct ht_leak_findings *findings)
{
	ht_scoped(ht_members) members = { 0 };
	size_t first = findings->count;
	const struct ht_leak_timeline *timeline =
		ht_arena_copy(&findings->arena, &history->timeline, sizeof(*timeline));

	if (!timeline)
		return &ht_out_of_memory;
	HT_TRY(ht_members_init(&members, history, run, wrappers));
	HT_TRY(ht_leak_rules_apply(&members, !is_main, findings));
	for (size_t i = first; i < findings->count; i++)
		findings->items[i].timeline = timeline;
	if (is_main) {
		const struct ht_owners *owners = &members.owners;
		findings->timeline = *timeline;
		findings->exits_unknown =
			owners->count && owners->items[owners->count - 1].task.pid >= 0 &&
			owners->first_listing == owners->listings_end && !history->leak_table_end;
	}
	return NULL;
}

static struct ht_error *pin_if_new(struct ht_leaks *leaks, struct ht_history *history,
				   const struct ht_run *run)
{
	ht_scoped(ht_leak_findings) findings = { 0 };
	size_t known = ht_intern_count(&leaks->pinned_suspects);

	HT_TRY(judge_boot(history, run, NULL, false, &findings));
	ht_vector_for_each(leak, &findings) {
		bool by_task = leak->stack == HT_STACK_EMPTY && leak->verdict == HT_LEAK_GROWING;
		struct ht_track_key key = { by_task ? leak->task.pid : -1, leak->stack,
					    leak->heap };
		uint32_t id = 0;
		HT_TRY(ht_intern_add(&leaks->pinned_suspects, &key, sizeof(key), &id));
	}
	history->pinned = ht_intern_count(&leaks->pinned_suspects) > known;
	return NULL;
}

static struct ht_error *forget_old_boots(struct ht_leaks *leaks, const struct ht_run *run)
{
	const struct ht_history *needed = main_boot(leaks);

	for (size_t i = 0; i + RECENT_BOOTS < leaks->boots.count;) {
		struct ht_history *history = leaks->boots.items[i];
		if (!history->pinned && history != needed)
			HT_TRY(pin_if_new(leaks, history, run));
		if (history->pinned || history == needed) {
			i++;
			continue;
		}
		ht_history_destroy(history);
		leaks->boots.count--;
		for (size_t j = i; j < leaks->boots.count; j++)
			leaks->boots.items[j] = leaks->boots.items[j + 1];
	}
	return NULL;
}

struct ht_error *ht_leaks_offer(void *leaks, const struct ht_run *run, struct ht_snapshot *snapshot)
{
	struct ht_leaks *self = leaks;
	const struct ht_dump *dump = &snapshot->dump;
	size_t count = self->boots.count;

	ht_lost_keep(&self->graph, snapshot->graph);
	if (dump->kind != HT_DUMP_USED && dump->kind != HT_DUMP_LEAK && !dump->whole)
		return NULL;
	if (count == 0 || self->boots.items[count - 1]->timeline.boot != dump->boot) {
		HT_TRY(forget_old_boots(self, run));
		HT_TRY(ht_vector_reserve(&self->boots, self->boots.count + 1));
		struct ht_history *fresh = malloc(sizeof(*fresh));
		if (!fresh)
			return &ht_out_of_memory;
		*fresh = (struct ht_history){ .timeline.boot = dump->boot, .stride = 1 };
		self->boots.items[self->boots.count++] = fresh;
	}

	struct ht_history *history = self->boots.items[self->boots.count - 1];
	history->used_dumps += dump->kind != HT_DUMP_LEAK;
	return dump->whole || dump->kind == HT_DUMP_LEAK ? ht_history_add(history, run, snapshot) :
							   NULL;
}

static struct ht_error *find_sites(struct ht_leak_findings *findings,
				   const struct ht_wrappers *wrappers)
{
	struct ht_stacks *stacks = findings->run->stacks;

	ht_vector_for_each(leak, findings)
		HT_TRY(ht_stacks_want(stacks, leak->stack));
	HT_TRY(ht_stacks_name(stacks));
	ht_vector_for_each(leak, findings)
		leak->site = ht_site_find(stacks, wrappers, leak->stack);
	return NULL;
}

/** Adds a key that is equal across boots, in which pids and allocator frames may differ. */
static void add_identity(struct ht_buffer *key, const struct ht_stacks *stacks,
			 const struct ht_leak *leak)
{
	struct ht_stack stack = ht_stacks_get(stacks, leak->stack);
	size_t depth = stack.depth - leak->site.location_index;

	ht_buffer_printf(key, "%d %u %s\n", leak->verdict, leak->heap,
			 leak->task.name ? leak->task.name : "");
	if (stack.depth == 0 && !leak->task.name)
		ht_buffer_printf(key, "%d", leak->task.pid);
	if (stack.depth)
		ht_buffer_add(key, stack.locations + leak->site.location_index,
			      (leak->site.function ? HT_MIN(depth, 3) : depth) *
				      sizeof(*stack.locations));
}

/** A suspect of several boots is listed once, with the figures of the longest. */
static struct ht_error *merge_boots(struct ht_leak_findings *findings)
{
	ht_scoped(ht_intern) identities = { 0 };
	ht_scoped(ht_buffer) key = { 0 };
	ht_scoped_vector(size_t) places = { 0 };
	ht_scoped_vector(uint32_t) last_boots = { 0 };
	size_t kept = 0;

	ht_vector_for_each(leak, findings) {
		uint32_t id = 0;
		ht_buffer_clear(&key);
		add_identity(&key, findings->run->stacks, leak);
		HT_TRY(ht_buffer_check(&key));
		HT_TRY(ht_intern_add(&identities, key.items, key.count, &id));
		if (id >= places.count) {
			HT_TRY(ht_vector_push(&places, kept));
			HT_TRY(ht_vector_push(&last_boots, leak->timeline->boot));
		}
		if (last_boots.items[id] == leak->timeline->boot) {
			findings->items[kept++] = *leak;
			continue;
		}
		struct ht_leak *earlier = &findings->items[places.items[id]];
		leak->boot_count = ++earlier->boot_count;
		last_boots.items[id] = leak->timeline->boot;
		if (leak->timeline->whole_dumps >= earlier->timeline->whole_dumps)
			*earlier = *leak;
	}
	findings->count = kept;
	return NULL;
}

static struct ht_error *add_to_outlook(struct ht_leak_findings *findings,
				       const struct ht_leak *leak)
{
	size_t place = 0;

	while (place < findings->outlooks.count &&
	       findings->outlooks.items[place].heap != leak->heap)
		place++;
	if (place == findings->outlooks.count) {
		struct ht_leak_outlook fresh = {
			.heap = leak->heap,
			.heap_name = leak->heap_name,
			.free_bytes = ht_leak_free_bytes(findings->run, leak->timeline, leak->heap),
		};
		HT_TRY(ht_vector_push(&findings->outlooks, fresh));
	}

	struct ht_leak_outlook *outlook = &findings->outlooks.items[place];
	outlook->bytes_per_dump += leak->bytes_per_dump;
	outlook->bytes_per_hour += leak->bytes_per_hour;
	outlook->seconds_until_full = outlook->free_bytes / outlook->bytes_per_hour * 3600;
	return NULL;
}

static int compare_leaks(const void *a, const void *b)
{
	const struct ht_leak *x = a;
	const struct ht_leak *y = b;
	double x_rate = isnan(x->bytes_per_dump) ? 0 : x->bytes_per_dump;
	double y_rate = isnan(y->bytes_per_dump) ? 0 : y->bytes_per_dump;

	if (x->verdict != y->verdict)
		return HT_COMPARE(x->verdict, y->verdict);
	if (x_rate != y_rate)
		return HT_COMPARE(y_rate, x_rate);
	if (x->held.weight != y->held.weight)
		return HT_COMPARE(y->held.weight, x->held.weight);
	if (x->task.pid != y->task.pid)
		return HT_COMPARE(x->task.pid, y->task.pid);
	if (x->oldest->first_dump != y->oldest->first_dump)
		return HT_COMPARE(x->oldest->first_dump, y->oldest->first_dump);
	if (x->oldest->block.address != y->oldest->block.address)
		return HT_COMPARE(x->oldest->block.address, y->oldest->block.address);
	return x->heap != y->heap ? HT_COMPARE(x->heap, y->heap) : HT_COMPARE(x->stack, y->stack);
}

struct ht_error *ht_leaks_judge(const struct ht_leaks *leaks, const struct ht_run *run,
				const struct ht_leak_options *options, struct ht_leak_findings *ret)
{
	const struct ht_history *chosen = main_boot(leaks);
	bool use_names = run->stacks->namer && !options->names_doubtful;

	ht_leak_findings_deinit(ret);
	ret->run = run;
	if (ht_run_has_only_totals(run))
		return ht_totals_judge(run, &ret->totals);
	if (leaks->graph)
		HT_TRY(ht_lost_find(leaks->graph, run->stacks, options->wrappers, &ret->lost));
	ret->only_images = leaks->graph && run->dumps.count < HT_LEAK_MIN_DUMPS;
	ht_vector_for_each(dump, &run->dumps)
		ret->only_images &= dump->from_memory;
	if (ret->only_images) {
		ret->timeline = chosen ? chosen->timeline : ret->timeline;
		return NULL;
	}
	ht_vector_for_each(history, &leaks->boots)
		HT_TRY(judge_boot(*history, run, use_names ? options->wrappers : NULL,
				  *history == chosen, ret));
	ht_vector_for_each(leak, ret) {
		if (leak->timeline->boot == ret->timeline.boot && !isnan(leak->bytes_per_dump))
			HT_TRY(add_to_outlook(ret, leak));
	}
	if (run->stacks->namer)
		HT_TRY(find_sites(ret, options->wrappers));
	HT_TRY(merge_boots(ret));
	if (use_names)
		HT_TRY(ht_leak_findings_merge(ret, options->wrappers));
	ht_vector_sort(ret, compare_leaks);
	ht_vector_for_each(leak, ret) {
		ret->counts[leak->verdict]++;
		ret->suspect_count += leak->verdict <= HT_LEAK_LAST_SUSPECT;
	}
	return NULL;
}
