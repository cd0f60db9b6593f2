#include "heaptally/perf/analyze/buckets.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

/** The lists come first, in the order of enum ht_rule_list. */
static const char *const keys[] = {
	"function", "library", "source", "under", "in", "beside", "space", "when", "order", NULL,
};

static const struct setting {
	const char *key;
	const char *values[3];
	unsigned flags[2];
} settings[] = {
	{ "space", { "kernel", "user" }, { HT_RULE_KERNEL, HT_RULE_USER } },
	{ "when", { "no-chain", "no-source" }, { HT_RULE_NO_CHAIN, HT_RULE_NO_SOURCE } },
	{ "order", { "first", "last" }, { 0, HT_RULE_LAST } },
};

struct parser {
	struct ht_bucket_rules *rules;
	const char *file;
	unsigned flags;
	size_t first_rule;
};

static struct ht_error *begin_rule(struct parser *parser, const struct ht_ini_entry *entry)
{
	struct ht_span title = ht_span_of(entry->section);
	struct ht_span name = ht_span_take_word(&title);
	struct ht_bucket_rule rule = { .flags = parser->flags,
				       .file = parser->file,
				       .line = entry->line };

	if (name.length == 0)
		return ht_error_usage("a section is named after its bucket, as in [engine]");
	for (uint32_t i = 0; i < ht_intern_count(&parser->rules->buckets); i++) {
		const char *known = ht_intern_key(&parser->rules->buckets, i);
		if (ht_span_equals_any_case(name, known))
			name.text = known;
	}
	HT_TRY(ht_intern_add(&parser->rules->buckets, name.text, name.length, &rule.bucket));
	return ht_vector_push(parser->rules, rule);
}

/** The length of the first item of a list. Commas in a C++ name's closed brackets part nothing. */
static size_t item_length(const char *list)
{
	size_t first_comma = strcspn(list, ",");
	size_t length = 0;
	int depth = 0;

	for (; list[length] && (list[length] != ',' || depth > 0); length++)
		depth +=
			(strchr("<(", list[length]) != NULL) - (strchr(">)", list[length]) != NULL);
	return depth > 0 ? first_comma : length;
}

static struct ht_error *add_patterns(struct ht_patterns *patterns, const char *value)
{
	struct ht_span whole = ht_span_unquote(ht_span_of(value));
	size_t before = patterns->count;

	if (memchr(whole.text, value[0], whole.length))
		whole = ht_span_of(value);
	ht_cleanup_free char *list = strndup(whole.text, whole.length);
	if (!list)
		return &ht_out_of_memory;
	for (const char *rest = list; *rest; rest += *rest == ',') {
		struct ht_span item = { rest, item_length(rest) };
		rest += item.length;
		item = ht_span_unquote(ht_span_trim(item));
		if (item.length)
			HT_TRY(ht_patterns_add(patterns, item));
	}
	return patterns->count > before ? NULL : ht_error_usage("a pattern must follow the '='");
}

static struct ht_error *apply_setting(const struct setting *setting, const char *value,
				      unsigned *flags)
{
	for (size_t i = 0; setting->values[i]; i++) {
		if (ht_span_equals_any_case(ht_span_unquote(ht_span_of(value)),
					    setting->values[i])) {
			*flags |= setting->flags[i];
			return NULL;
		}
	}
	return ht_ini_unknown("value", value, setting->values);
}

static struct ht_error *read_entry(void *context, const struct ht_ini_entry *entry)
{
	struct parser *parser = context;

	if (!entry->key)
		return begin_rule(parser, entry);
	if (parser->rules->count == parser->first_rule)
		return ht_error_usage("'%s' must follow a bucket's name, such as [engine]",
				      entry->key);

	struct ht_bucket_rule *rule = &parser->rules->items[parser->rules->count - 1];
	for (size_t i = 0; i < HT_RULE_LIST_COUNT; i++) {
		if (strcasecmp(entry->key, keys[i]) == 0)
			return add_patterns(&rule->lists[i], entry->value);
	}
	for (size_t i = 0; i < HT_COUNT_OF(settings); i++) {
		if (strcasecmp(entry->key, settings[i].key) == 0)
			return apply_setting(&settings[i], entry->value, &rule->flags);
	}
	return ht_ini_unknown("key", entry->key, keys);
}

struct ht_error *ht_bucket_rules_init(struct ht_bucket_rules *rules)
{
	static const char *const names[HT_BUCKET_BUILTIN_COUNT] = {
		"engine", "alloc", "libc", "memops", "kfault", "kother", "other",
	};
	struct parser parser = { rules, "data/buckets.ini", HT_RULE_BUILTIN, 0 };
	uint32_t bucket = 0;

	for (size_t i = 0; i < HT_COUNT_OF(names); i++)
		HT_TRY(ht_intern_add(&rules->buckets, names[i], strlen(names[i]), &bucket));
	return ht_ini_read_resource(parser.file, read_entry, &parser);
}

void ht_bucket_rules_deinit(struct ht_bucket_rules *rules)
{
	ht_vector_for_each(rule, rules) {
		for (size_t i = 0; i < HT_RULE_LIST_COUNT; i++)
			ht_patterns_deinit(&rule->lists[i]);
	}
	ht_vector_deinit(rules);
	ht_intern_deinit(&rules->buckets);
}

struct ht_error *ht_bucket_rules_read(struct ht_bucket_rules *rules, struct ht_source *source)
{
	struct parser parser = { rules, ht_source_name(source), 0, rules->count };

	HT_TRY(ht_ini_read(source, read_entry, &parser));
	for (size_t i = parser.first_rule; i < rules->count; i++) {
		size_t selectors = 0;
		for (size_t list = 0; list < HT_RULE_IN; list++)
			selectors += rules->items[i].lists[list].count;
		if (selectors == 0)
			return ht_error_usage("%s:%" PRIu64 ": this section selects nothing; give "
					      "it a function, library, source or under",
					      parser.file, rules->items[i].line);
	}
	return NULL;
}
