#include "heaptally/analyze/setup/doctor.h"

#include <string.h>

void ht_diagnosis_deinit(struct ht_diagnosis *diagnosis)
{
	ht_vector_deinit(&diagnosis->abilities);
	ht_vector_deinit(&diagnosis->advice);
	ht_vector_deinit(&diagnosis->unchecked);
	ht_vector_deinit(&diagnosis->notes);
}

/** Whether the build has the line, or can do without it. */
static enum ht_truth is_met(const struct ht_config *config, const struct ht_setup_line *line)
{
	const char *value = ht_config_get(config, ht_span_of(line->option));
	enum ht_truth needless = HT_TRUE - ht_config_test(config, line->when);
	enum ht_truth present = strcmp(value ?: "n", line->value) == 0 ? HT_TRUE : HT_FALSE;

	if (line->enough)
		present = ht_config_test(config, line->enough);
	else if (!value && config->partial)
		present = HT_UNKNOWN;
	return HT_MAX(needless, present);
}

static enum ht_truth has_ability(const struct ht_diagnosis *diagnosis, const char *name)
{
	ht_vector_for_each(state, &diagnosis->abilities) {
		if (name && strcmp(state->ability->name, name) == 0)
			return state->available;
	}
	return HT_TRUE;
}

static struct ht_error *add_ability(struct ht_diagnosis *diagnosis, const struct ht_config *config,
				    const struct ht_ability *ability)
{
	struct ht_ability_state state = {
		ability,
		has_ability(diagnosis, ability->needs),
		!ability->impossible || ht_config_test(config, ability->impossible) != HT_TRUE,
	};
	enum ht_truth own = state.possible ? HT_TRUE : HT_FALSE;

	for (const struct ht_setup_line *line = ability->lines; line->option; line++) {
		enum ht_truth met = is_met(config, line);
		own = HT_MIN(own, met);
	}
	for (const struct ht_setup_line *line = ability->lines; state.possible && line->option;
	     line++) {
		enum ht_truth met = is_met(config, line);
		// A switch that may be on already does no harm, and the missing line may need it.
		bool harmless = own == HT_FALSE && strcmp(line->value, "y") == 0 &&
				ht_config_test(config, line->when) == HT_TRUE;
		if (met == HT_FALSE || (met == HT_UNKNOWN && harmless))
			HT_TRY(ht_vector_push(&diagnosis->advice, line));
		else if (met == HT_UNKNOWN && ht_config_test(config, line->when) == HT_TRUE)
			HT_TRY(ht_vector_push(&diagnosis->unchecked, line));
	}
	state.available = HT_MIN(state.available, own);
	return ht_vector_push(&diagnosis->abilities, state);
}

struct ht_error *ht_diagnose(const struct ht_rtos *rtos, const struct ht_config *config,
			     struct ht_diagnosis *ret)
{
	ret->rtos = rtos;
	for (const struct ht_ability *ability = rtos->setup->abilities; ability->name; ability++)
		HT_TRY(add_ability(ret, config, ability));
	for (const struct ht_setup_note *note = rtos->setup->notes; note->text; note++) {
		if (ht_config_test(config, note->when) == HT_TRUE)
			HT_TRY(ht_vector_push(&ret->notes, note->text));
	}
	return NULL;
}
