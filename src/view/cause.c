#include "view/cause.h"

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "view/describe.h"

const struct ht_column ht_resource_columns[] = {
	{ "kind", NULL, HT_TYPE_TEXT },
	{ "count", NULL, HT_TYPE_COUNT },
	{ "exact", NULL, HT_TYPE_BOOL },
	{ 0 },
};

const struct ht_column ht_leak_part_columns[] = {
	{ "site", NULL, HT_TYPE_TEXT },
	{ "blocks", NULL, HT_TYPE_COUNT },
	{ "bytes", NULL, HT_TYPE_BYTES },
	{ "frames", NULL, HT_TYPE_FRAMES },
	{ 0 },
};

void ht_put_cause_sentences(struct ht_result *table, const struct ht_run *run,
			    const struct ht_cause *cause, bool proven)
{
	ht_scoped(ht_buffer) text = { 0 };

	ht_cause_add_sentences(&text, run, cause, proven);
	ht_put_sentences(table, &text);
}

void ht_put_cause(struct ht_result *table, const struct ht_run *run, const struct ht_cause *cause,
		  bool proven)
{
	static const struct ht_cause unknown = { 0 };

	ht_put_text(table, cause ? cause->call.caller.function : NULL);
	ht_put_cause_sentences(table, run, cause, proven);
	cause = cause ?: &unknown;
	ht_put_text(table, cause->call.callee);

	struct ht_result *resources = ht_put_child(table);
	for (const struct ht_resource_count *entry = cause->resources; entry->type; entry++) {
		ht_put_text(resources, entry->type->kind);
		ht_put_integer_if(resources, entry->count > 0, (int64_t)entry->count);
		ht_put_bool(resources, entry->count && !entry->type->uncounted);
	}

	struct ht_result *parts = ht_put_child(table);
	for (size_t i = 0; cause->part_count > 1 && i < cause->part_count; i++) {
		const struct ht_leak_part *part = &cause->parts[i];
		ht_put_text(parts, part->site.function);
		ht_put_unsigned(parts, part->amount.count);
		ht_put_unsigned(parts, part->amount.weight);
		ht_put_frames(parts, run->stacks, part->stack, part->site.frame_index);
	}
}

bool ht_cause_has_no_caller(const struct ht_cause *cause)
{
	return cause && cause->resources->type && cause->resources->type->has_no_caller;
}

static void add_count(struct ht_buffer *text, const struct ht_resource_count *entry)
{
	if (entry->count)
		ht_buffer_printf(text, "%s%s ", ht_grouped((int64_t)entry->count).text,
				 entry->type->uncounted ? " or more" : "");
	ht_buffer_printf(text, "%s%s", entry->type->noun,
			 entry->type->uncounted ? "s" : ht_plural(entry->count));
}

void ht_cause_add_resource(struct ht_buffer *text, const struct ht_cause *cause)
{
	if (cause && cause->resources->type)
		add_count(text, cause->resources);
}

static void add_resource(struct ht_buffer *text, const struct ht_resource_count *entry,
			 const char *caller, bool proven)
{
	const struct ht_resource_type *type = entry->type;

	if (!entry->count) {
		ht_buffer_printf(text,
				 "The table of %ss grew, as it does when they are not %s. The call "
				 "that found it full need not be to blame. ",
				 type->noun, type->released);
		return;
	}
	add_count(text, entry);
	ht_buffer_printf(text, ", %s%s%s and %s %s. ", type->made, caller ? " in " : "",
			 caller ?: "", proven ? "never" : "not yet", type->released);
	if (type->uncounted)
		ht_buffer_printf(text, "%s ", type->uncounted);
}

void ht_cause_add_sentences(struct ht_buffer *text, const struct ht_run *run,
			    const struct ht_cause *cause, bool proven)
{
	if (!cause)
		return;

	const struct ht_call *call = &cause->call;
	const struct ht_site *site = &cause->parts->site;
	for (const struct ht_resource_count *entry = cause->resources; entry->type; entry++)
		add_resource(text, entry, call->caller.function, proven);
	if (!cause->resources->type && call->caller.frame_index > site->frame_index)
		ht_buffer_printf(text, "Allocated by its call of %s. ", call->callee);
	if (!cause->is_cut || ht_cause_has_no_caller(cause))
		return;
	ht_buffer_printf(text, "The backtrace ends at depth %zu, before it reaches the application",
			 ht_stacks_get(run->stacks, cause->parts->stack).depth);
	ht_add_depth_advice(text, run);
	ht_buffer_add_text(text, ". ");
}

void ht_add_depth_advice(struct ht_buffer *text, const struct ht_run *run)
{
	const char *advice = ht_run_rtos(run)->advice.deeper;

	if (advice)
		ht_buffer_printf(text, "; %s", advice);
}
