/* Reads budget files. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "heaptally/analyze/check/budget.h"
#include "heaptally/base/ini.h"
#include "heaptally/base/number.h"

struct reader {
	struct ht_budget *budget;
	const char *file;
	/** The index of this file's first section. */
	size_t first;
};

void ht_budget_deinit(struct ht_budget *budget)
{
	ht_vector_deinit(budget);
	ht_vector_deinit(&budget->tasks);
	ht_intern_deinit(&budget->task_ids);
	ht_arena_deinit(&budget->arena);
}

static struct ht_error *start_section(struct reader *reader, const struct ht_ini_entry *entry)
{
	static const char *const kinds[] = { "heap", "task", NULL };
	struct ht_arena *arena = &reader->budget->arena;
	size_t length = strcspn(entry->section, " \t:");
	const char *kind = ht_arena_copy(arena, entry->section, length);
	struct ht_span pattern = ht_span_of(entry->section + length);
	struct ht_budget_section section = { .place = { reader->file, entry->line } };

	if (!kind)
		return &ht_out_of_memory;
	section.is_task = strcasecmp(kind, "task") == 0;
	if (!section.is_task && strcasecmp(kind, "heap") != 0)
		return ht_ini_unknown("section", kind, kinds);
	ht_span_take_prefix(&pattern, ":");
	pattern = ht_span_unquote(ht_span_trim(pattern));
	if (section.is_task && pattern.length == 0)
		return ht_error_usage(
			"say which tasks, as in [task sensor*], or [task *] for each");
	if (pattern.length) {
		section.pattern = ht_arena_copy(arena, pattern.text, pattern.length);
		if (!section.pattern)
			return &ht_out_of_memory;
	}
	return ht_vector_push(reader->budget, section);
}

static struct ht_error *set_stack_limit(struct ht_budget_section *section, struct ht_span value)
{
	struct ht_span rest = value;

	if (!section->is_task)
		return ht_error_usage("'stack' belongs under [task PATTERN]");
	if (section->stack_percent > 0)
		return ht_error_usage("'stack' is set twice in this section");
	if (!ht_span_take_real(&rest, &section->stack_percent) ||
	    !ht_span_equals(ht_span_trim(rest), "%") || section->stack_percent <= 0 ||
	    section->stack_percent > 100)
		return ht_error_usage(
			"'%.*s' is no share of a stack; write one like 80%%, up to 100%%",
			(int)HT_MIN(value.length, 40), value.text);
	return NULL;
}

static struct ht_error *set_limit(struct ht_budget_section *section,
				  const struct ht_ini_entry *entry)
{
	static const char *const keys[] = { "bytes", "blocks", "stack", NULL };
	struct ht_span text = ht_span_unquote(ht_span_of(entry->value));
	ht_cleanup_free char *value = strndup(text.text, text.length);
	size_t measure = 0;

	if (!value)
		return &ht_out_of_memory;
	if (strcasecmp(entry->key, "stack") == 0)
		return set_stack_limit(section, text);
	while (measure < HT_MEASURE_COUNT && strcasecmp(entry->key, keys[measure]) != 0)
		measure++;
	if (measure == HT_MEASURE_COUNT)
		return ht_ini_unknown("key", entry->key, keys);
	if (section->has_limit[measure])
		return ht_error_usage("'%s' is set twice in this section", keys[measure]);

	uint64_t *limit = &section->limits[measure];
	section->has_limit[measure] = true;
	if (measure == HT_MEASURE_BYTES && (!ht_parse_size(value, limit) || *limit > INT64_MAX))
		return ht_error_usage("'%.40s' is no size; write one like 98304, 96K or 1.5M",
				      value);
	if (measure == HT_MEASURE_BLOCKS && (!ht_parse_integer(value, limit) || *limit > INT64_MAX))
		return ht_error_usage("'%.40s' is no number of blocks; write one like 1200", value);
	return NULL;
}

static struct ht_error *take_entry(void *context, const struct ht_ini_entry *entry)
{
	struct reader *reader = context;
	struct ht_budget *budget = reader->budget;

	if (!entry->key)
		return start_section(reader, entry);
	if (budget->count == reader->first)
		return ht_error_usage("'%.40s' must come under [heap] or [task PATTERN]",
				      entry->key);
	return set_limit(&budget->items[budget->count - 1], entry);
}

struct ht_error *ht_budget_read(struct ht_budget *budget, struct ht_source *source)
{
	struct reader reader = { budget, ht_source_name(source), budget->count };

	HT_TRY(ht_ini_read(source, take_entry, &reader));
	if (budget->count == reader.first)
		return ht_error_usage("%s sets no budget; it needs [heap] or [task PATTERN]",
				      reader.file);
	for (size_t i = reader.first; i < budget->count; i++) {
		const struct ht_budget_section *section = &budget->items[i];
		if (!section->has_limit[HT_MEASURE_BYTES] &&
		    !section->has_limit[HT_MEASURE_BLOCKS] && section->stack_percent <= 0)
			return ht_error_usage("%s:%" PRIu64
					      ": this section sets neither 'bytes' nor 'blocks'%s",
					      reader.file, section->place.line,
					      section->is_task ? " nor 'stack'" : "");
	}
	return NULL;
}
