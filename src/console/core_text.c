#include "console/core_text.h"

#include <string.h>

/** A core that is never finished must not keep all the rest of a long log in memory. */
enum { MOST_TEXT_BYTES = 256 << 20 };

struct ht_error *ht_core_text_end(struct ht_core_text *text, struct ht_dump_builder *builder)
{
	if (!ht_take(text->dialect))
		return NULL;
	HT_TRY(ht_buffer_check(&text->words));
	HT_TRY(ht_table_end(builder, false));
	HT_TRY(ht_dump_close(builder));
	text->core.words = ht_buffer_span(&text->words);
	return builder->options.on_core(builder->options.core_context, &text->core);
}

static struct ht_error *start(struct ht_core_text *text, struct ht_dump_builder *builder,
			      const struct ht_dialect *dialect)
{
	HT_TRY(ht_core_text_end(text, builder));
	HT_TRY(ht_boot_use(builder));
	ht_buffer_clear(&text->words);
	text->dialect = dialect;
	text->core =
		(struct ht_printed_core){ builder->place, .seconds = ht_events_seconds(builder) };
	text->last_line = builder->place.line;
	return NULL;
}

struct ht_error *ht_core_text_see(struct ht_core_text *text, struct ht_dump_builder *builder,
				  const struct ht_dialect *dialect)
{
	struct ht_span line = ht_span_trim(builder->line);

	if (!dialect->core_start || !builder->options.on_core)
		return NULL;
	if (ht_span_ends_with(line, dialect->core_start))
		return start(text, builder, dialect);
	if (text->dialect != dialect)
		return NULL;
	text->core.finished = ht_span_find(line, dialect->core_end) != NULL;
	if (text->core.finished || text->words.count > MOST_TEXT_BYTES)
		return ht_core_text_end(text, builder);

	const char *blank = memrchr(line.text, ' ', line.length);
	struct ht_span word = ht_span_after(line, blank ? (size_t)(blank + 1 - line.text) : 0);
	for (text->last_line++; text->last_line < builder->place.line; text->last_line++)
		ht_buffer_add_text(&text->words, "\n");
	ht_buffer_add(&text->words, word.text, word.length);
	ht_buffer_add_text(&text->words, "\n");
	return NULL;
}
