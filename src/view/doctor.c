#include "heaptally/view/doctor.h"

#include "heaptally/base/number.h"
#include "view/describe.h"

static const struct ht_column ability_columns[] = {
	{ "name", NULL, HT_TYPE_TEXT },
	{ "available", NULL, HT_TYPE_BOOL },
	{ NULL, "Now", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "meaning", "What", HT_TYPE_TEXT },
	{ 0 },
};

static const struct ht_column line_columns[] = {
	{ "option", "Option", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "value", "Value", HT_TYPE_TEXT },
	{ "why", "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ 0 },
};

static const struct ht_column note_columns[] = {
	{ "note", "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ 0 },
};

static const struct ht_column columns[] = {
	{ "rtos", NULL, HT_TYPE_TEXT },
	{ "summary", "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },
	{ "abilities", "What it can tell", HT_TYPE_TABLE, 0, ability_columns },
	{ "advice", "What it lacks", HT_TYPE_TABLE, HT_COLUMN_CSV | HT_COLUMN_OPTIONAL,
	  line_columns },
	{ "unchecked", "Also needed, and not shown by the ELF", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL,
	  line_columns },
	{ "notes", "Notes", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL | HT_COLUMN_LIST, note_columns },
	{ "next", "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ "lines", "", HT_TYPE_TEXT, HT_COLUMN_CODE | HT_COLUMN_OPTIONAL },
	{ 0 },
};

void ht_diagnosis_add_lines(struct ht_buffer *text, const struct ht_diagnosis *diagnosis)
{
	ht_vector_for_each(line, &diagnosis->advice)
		ht_buffer_printf(text, HT_OPTION_PREFIX "%s=%s\n", (*line)->option, (*line)->value);
}

static void put_summary(struct ht_result *result, const struct ht_diagnosis *diagnosis)
{
	const char *rtos = diagnosis->rtos->name;
	size_t count = diagnosis->advice.count;

	if (count)
		ht_put_textf(result, "This %s build lacks %zu option%s.", rtos, count,
			     ht_plural(count));
	else if (diagnosis->unchecked.count)
		ht_put_textf(result,
			     "This %s build lacks no option that its ELF shows. For the rest, give "
			     "its configuration file.",
			     rtos);
	else
		ht_put_textf(result, "This %s build lacks no option.", rtos);
}

static void put_ability(struct ht_result *rows, const struct ht_ability_state *state)
{
	static const char *const words[] = {
		[HT_FALSE] = "no", [HT_UNKNOWN] = "unknown", [HT_TRUE] = "yes"
	};

	ht_put_text(rows, state->ability->name);
	if (state->available == HT_UNKNOWN)
		ht_put_unknown(rows);
	else
		ht_put_bool(rows, state->available == HT_TRUE);
	ht_put_text(rows, state->possible ? words[state->available] : "never");
	ht_put_text(rows, state->ability->meaning);
}

static void put_lines(struct ht_result *rows, const struct ht_setup_line *const *lines,
		      size_t count)
{
	for (size_t i = 0; i < count; i++) {
		ht_put_textf(rows, HT_OPTION_PREFIX "%s", lines[i]->option);
		ht_put_text(rows, lines[i]->value);
		ht_put_text(rows, lines[i]->why);
	}
}

struct ht_error *ht_doctor_report(const struct ht_diagnosis *diagnosis, struct ht_result **ret)
{
	const struct ht_setup *setup = diagnosis->rtos->setup;
	ht_scoped(ht_buffer) lines = { 0 };

	HT_TRY(ht_result_create(columns, ret));
	ht_put_text(*ret, diagnosis->rtos->name);
	put_summary(*ret, diagnosis);
	struct ht_result *rows = ht_put_child(*ret);
	ht_vector_for_each(state, &diagnosis->abilities)
		put_ability(rows, state);
	put_lines(ht_put_child(*ret), diagnosis->advice.items, diagnosis->advice.count);
	put_lines(ht_put_child(*ret), diagnosis->unchecked.items, diagnosis->unchecked.count);
	rows = ht_put_child(*ret);
	ht_vector_for_each(note, &diagnosis->notes)
		ht_put_text(rows, *note);
	ht_put_text(*ret, diagnosis->advice.count ? setup->apply : setup->next);
	ht_diagnosis_add_lines(&lines, diagnosis);
	ht_put_sentences(*ret, &lines);
	return ht_result_check(*ret);
}
