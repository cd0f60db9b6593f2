/* Joins the records that are parts of one line, and parts the lines that share a record. */
#include "heaptally/console/unwrap.h"

#include <ctype.h>
#include <string.h>

#include "config.h"
#include "console/unwrap/forms.h"

enum { LONGEST_LINE_BYTES = CONFIG_MAX_LINE_KIB * 1024, LONGEST_MARGIN = 64 };

/** The columns of GitLab's header: a time, a stream, and '+' if the record continues a line. */
enum { GITLAB_TIME_LENGTH = 27, GITLAB_STREAM = 28, GITLAB_FLAG = 31, GITLAB_TEXT = 32 };

void ht_unwrapper_deinit(struct ht_unwrapper *unwrapper)
{
	ht_buffer_deinit(&unwrapper->held.bytes);
	ht_buffer_deinit(&unwrapper->open.bytes);
	ht_buffer_deinit(&unwrapper->steps[0]);
	ht_buffer_deinit(&unwrapper->steps[1]);
	ht_buffer_deinit(&unwrapper->margin);
	ht_buffer_deinit(&unwrapper->bytes);
	ht_vector_deinit(&unwrapper->lines);
	*unwrapper = (struct ht_unwrapper){ 0 };
}

/** The first part gives the line its margin and its number. */
static struct ht_error *join(struct ht_joined_line *line, const struct ht_line *part)
{
	if (!line->number) {
		line->number = part->number;
		line->margin_length = HT_MIN(part->margin.length, LONGEST_MARGIN);
		ht_buffer_clear(&line->bytes);
		ht_buffer_add(&line->bytes, part->margin.text, line->margin_length);
	}
	if (line->bytes.count - line->margin_length + part->text.length > LONGEST_LINE_BYTES)
		return ht_error_input("the line is over the limit of %d KiB", CONFIG_MAX_LINE_KIB);
	ht_buffer_add(&line->bytes, part->text.text, part->text.length);
	return ht_buffer_check(&line->bytes);
}

static struct ht_error *end_open_line(struct ht_unwrapper *unwrapper, bool unterminated)
{
	struct ht_joined_line *open = &unwrapper->open;
	struct ht_kept_line line = { unwrapper->bytes.count, open->margin_length,
				     open->bytes.count - open->margin_length, open->number,
				     unterminated };

	if (!open->number)
		return NULL;
	open->number = 0;
	ht_buffer_add(&unwrapper->bytes, open->bytes.items, open->bytes.count);
	HT_TRY(ht_buffer_check(&unwrapper->bytes));
	return ht_vector_push(&unwrapper->lines, line);
}

/** Adds @p text to the open line, which each run of line ends in it ends. */
static struct ht_error *add_text(struct ht_unwrapper *unwrapper, struct ht_line part,
				 struct ht_span text)
{
	while (text.length > 0) {
		part.text = (struct ht_span){ text.text, ht_span_line_length(text) };
		text = ht_span_after(text, part.text.length);
		if (part.text.length > 0)
			HT_TRY(join(&unwrapper->open, &part));
		if (text.length > 0)
			HT_TRY(end_open_line(unwrapper, false));
		text = ht_span_after(text, 1);
	}
	return NULL;
}

static struct ht_error *add_record(struct ht_unwrapper *unwrapper, const struct ht_line *record)
{
	struct ht_stored_text stored = { record->text, record->margin };

	if (ht_forms_may_apply(stored.text))
		HT_TRY(ht_forms_undo(unwrapper, &stored));
	if (stored.foreign)
		return NULL;
	struct ht_line part = { .number = record->number, .margin = stored.margin };
	unwrapper->shows_line_ends |=
		stored.quoted && memchr(stored.text.text, '\n', stored.text.length);
	if (stored.quoted && unwrapper->shows_line_ends)
		return add_text(unwrapper, part, stored.text);

	HT_TRY(end_open_line(unwrapper, false));
	HT_TRY(join(&unwrapper->open, &part));
	HT_TRY(add_text(unwrapper, part, stored.text));
	return end_open_line(unwrapper, record->unterminated);
}

static struct ht_error *release_held(struct ht_unwrapper *unwrapper, bool unterminated)
{
	struct ht_joined_line *held = &unwrapper->held;
	struct ht_span all = { ht_buffer_text(&held->bytes), held->bytes.count };
	struct ht_line record = { ht_span_after(all, held->margin_length),
				  held->number,
				  { all.text, held->margin_length },
				  unterminated };

	held->number = 0;
	return record.number ? add_record(unwrapper, &record) : NULL;
}

/* 2026-12-25T10:00:00.450789Z 01O+_main */
static bool has_gitlab_header(struct ht_span record)
{
	const char *text = record.text;

	return record.length >= GITLAB_FLAG && text[GITLAB_TIME_LENGTH - 1] == 'Z' &&
	       text[GITLAB_TIME_LENGTH] == ' ' && isxdigit((unsigned char)text[GITLAB_STREAM]) &&
	       isxdigit((unsigned char)text[GITLAB_STREAM + 1]) &&
	       (text[GITLAB_FLAG - 1] == 'O' || text[GITLAB_FLAG - 1] == 'E') &&
	       (record.length == GITLAB_FLAG || text[GITLAB_FLAG] == ' ' ||
		text[GITLAB_FLAG] == '+');
}

static bool continues_held(const struct ht_unwrapper *unwrapper, struct ht_span record)
{
	return record.length > GITLAB_FLAG && record.text[GITLAB_FLAG] == '+' &&
	       memcmp(record.text + GITLAB_STREAM, unwrapper->held_stream,
		      sizeof(unwrapper->held_stream)) == 0;
}

bool ht_unwrapper_wants(const struct ht_unwrapper *unwrapper, struct ht_span record)
{
	return unwrapper->held.number || unwrapper->open.number || has_gitlab_header(record) ||
	       ht_forms_may_apply(record);
}

struct ht_error *ht_unwrapper_add(struct ht_unwrapper *unwrapper, const struct ht_line *record,
				  struct ht_span following)
{
	struct ht_span text = record->text;
	bool is_gitlab = has_gitlab_header(text);

	ht_buffer_clear(&unwrapper->bytes);
	unwrapper->lines.count = unwrapper->next = 0;
	if (!is_gitlab || !continues_held(unwrapper, text))
		HT_TRY(release_held(unwrapper, false));
	if (!is_gitlab)
		return add_record(unwrapper, record);

	memcpy(unwrapper->held_stream, text.text + GITLAB_STREAM, sizeof(unwrapper->held_stream));
	HT_TRY(join(&unwrapper->held, &(struct ht_line){ ht_span_after(text, GITLAB_TEXT),
							 record->number,
							 { text.text, GITLAB_TIME_LENGTH } }));
	// `decode` writes its names under the line, so that is given as early as can be.
	ht_span_take_prefix(&following, "\n");
	bool is_whole = following.length > GITLAB_FLAG &&
			isdigit((unsigned char)following.text[0]) &&
			!continues_held(unwrapper, following);
	return is_whole || record->unterminated ? release_held(unwrapper, record->unterminated) :
						  NULL;
}

struct ht_error *ht_unwrapper_flush(struct ht_unwrapper *unwrapper)
{
	HT_TRY(release_held(unwrapper, false));
	return end_open_line(unwrapper, true);
}

bool ht_unwrapper_next(struct ht_unwrapper *unwrapper, struct ht_line *ret)
{
	if (unwrapper->next == unwrapper->lines.count)
		return false;
	const struct ht_kept_line *line = &unwrapper->lines.items[unwrapper->next++];
	const char *start = ht_buffer_text(&unwrapper->bytes) + line->start;
	*ret = (struct ht_line){ { start + line->margin_length, line->length },
				 line->number,
				 { start, line->margin_length },
				 line->unterminated };
	return true;
}
