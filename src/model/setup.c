#include "heaptally/model/setup.h"

#include <stdlib.h>
#include <string.h>

void ht_config_deinit(struct ht_config *config)
{
	ht_intern_deinit(&config->names);
	ht_vector_deinit(&config->values);
}

struct ht_error *ht_config_set(struct ht_config *config, struct ht_span name, struct ht_span value)
{
	const char *copy = ht_arena_copy(&config->names.arena, value.text, value.length);
	uint32_t id = 0;

	if (!copy)
		return &ht_out_of_memory;
	HT_TRY(ht_intern_add(&config->names, name.text, name.length, &id));
	if (id == config->values.count)
		return ht_vector_push(&config->values, copy);
	config->values.items[id] = copy;
	return NULL;
}

const char *ht_config_get(const struct ht_config *config, struct ht_span name)
{
	uint32_t id = 0;

	return ht_intern_find(&config->names, name.text, name.length, &id) ?
		       config->values.items[id] :
		       NULL;
}

/** @p test is what follows the option's name, within a text that ends with a NUL. */
static bool value_passes(const char *value, struct ht_span test)
{
	char *end = NULL;
	long long number = strtoll(value, &end, 0);

	if (ht_span_take_prefix(&test, "="))
		return ht_span_equals(test, value);
	if (ht_span_take_prefix(&test, ">="))
		return end != value && number >= strtoll(test.text, NULL, 0);
	if (ht_span_take_prefix(&test, "&"))
		return (number & strtoll(test.text, NULL, 0)) != 0;
	return strcmp(value, "n") != 0;
}

static enum ht_truth run_test(const struct ht_config *config, struct ht_span test)
{
	bool negated = ht_span_take_prefix(&test, "!");
	struct ht_span name = { test.text, strcspn(test.text, "=>&| ") };
	const char *value = ht_config_get(config, name);

	if (!value && config->partial)
		return HT_UNKNOWN;
	return value_passes(value ?: "n", ht_span_after(test, name.length)) != negated ? HT_TRUE :
											 HT_FALSE;
}

enum ht_truth ht_config_test(const struct ht_config *config, const char *condition)
{
	struct ht_span rest = ht_span_of(condition ?: "");
	enum ht_truth all = HT_TRUE;

	for (struct ht_span term; (term = ht_span_take_word(&rest)).length > 0;) {
		enum ht_truth any = HT_FALSE;
		for (bool more = true; more;) {
			struct ht_span test = term;
			more = ht_span_split(term, "|", &test, &term);
			enum ht_truth one = run_test(config, test);
			any = HT_MAX(any, one);
		}
		all = HT_MIN(all, any);
	}
	return all;
}
