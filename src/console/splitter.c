#include "heaptally/console/splitter.h"

#include "config.h"
#include "heaptally/base/text.h"

enum { LONGEST_LINE_BYTES = CONFIG_MAX_LINE_KIB * 1024, MOST_NULS = 64 << 20 };

void ht_splitter_deinit(struct ht_splitter *splitter)
{
	ht_buffer_deinit(&splitter->partial);
	ht_buffer_deinit(&splitter->clean);
	ht_unwrapper_deinit(&splitter->unwrapper);
}

struct ht_error *ht_splitter_more(struct ht_splitter *splitter, struct ht_line *ret)
{
	ret->text = (struct ht_span){ 0 };
	if (!splitter->unwrapped || !ht_unwrapper_next(&splitter->unwrapper, ret))
		return NULL;
	return ht_clean_line(ret->text, &splitter->clean, &ret->text);
}

static struct ht_error *give_line(struct ht_splitter *splitter, struct ht_span raw,
				  struct ht_span following, struct ht_line *ret)
{
	if (raw.length > 0) {
		splitter->lines_ended += splitter->has_line_feeds ? 0 : splitter->carriage_returns;
		splitter->carriage_returns = 0;
	}
	ret->number = splitter->lines_ended + 1;
	// Its bytes stay in place until more are added.
	splitter->partial.count = 0;
	splitter->line_given = true;
	splitter->too_long = false;
	splitter->dropped_nuls = 0;
	if (ret->too_long)
		return NULL;
	splitter->unwrapped = ht_unwrapper_wants(&splitter->unwrapper, raw);
	if (!splitter->unwrapped)
		return ht_clean_line(raw, &splitter->clean, &ret->text);
	ret->text = raw;
	HT_TRY(ht_unwrapper_add(&splitter->unwrapper, ret, following));
	if (ret->unterminated)
		HT_TRY(ht_unwrapper_flush(&splitter->unwrapper));
	return ht_splitter_more(splitter, ret);
}

static struct ht_error *end_line(struct ht_splitter *splitter, struct ht_span raw, bool line_feed,
				 struct ht_span following, struct ht_line *ret)
{
	bool is_blank_line = line_feed ?
				     !splitter->line_given :
				     !splitter->has_line_feeds && splitter->carriage_returns == 1;

	if (raw.length > 0 || is_blank_line || splitter->too_long)
		HT_TRY(give_line(splitter, raw, following, ret));
	splitter->carriage_returns = line_feed ? 0 : splitter->carriage_returns + 1;
	if (line_feed) {
		splitter->has_line_feeds = true;
		splitter->line_given = false;
		splitter->lines_ended++;
	}
	return NULL;
}

/** Moves @p raw into the line. A board in reset sends NULs, which do not count against its limit.
 */
static struct ht_error *add_without_nuls(struct ht_splitter *splitter, struct ht_span *raw)
{
	struct ht_buffer *line = &splitter->partial;

	splitter->too_long = raw->length > LONGEST_LINE_BYTES + MOST_NULS;
	if (splitter->too_long)
		return NULL;
	ht_buffer_add(line, raw->text, raw->length);
	HT_TRY(ht_buffer_check(line));
	raw->length = 0;

	size_t kept = ht_text_drop_all_nuls(line->items, line->count);
	splitter->dropped_nuls += line->count - kept;
	line->count = kept;
	splitter->too_long = kept > LONGEST_LINE_BYTES || splitter->dropped_nuls > MOST_NULS;
	return NULL;
}

struct ht_error *ht_splitter_next(struct ht_splitter *splitter, struct ht_span *bytes,
				  struct ht_line *ret)
{
	struct ht_span raw = { bytes->text, 0 };

	*ret = (struct ht_line){ .number = splitter->lines_ended + 1 };
	// CR NUL LF is one line end: telnet sends it, and so does UTF-16 without a byte order mark.
	if (raw.text[0] == '\0' && splitter->carriage_returns > 0 && splitter->partial.count == 0) {
		*bytes = ht_span_after(*bytes, 1);
		return NULL;
	}
	raw.length = ht_span_line_length(*bytes);
	bool ended = raw.length < bytes->length;
	bool line_feed = ended && raw.text[raw.length] == '\n';

	*bytes = ht_span_after(*bytes, raw.length + ended);
	if (splitter->partial.count + raw.length > LONGEST_LINE_BYTES && !splitter->too_long)
		HT_TRY(add_without_nuls(splitter, &raw));
	ret->too_long = splitter->too_long;
	if (!splitter->too_long && (!ended || splitter->partial.count > 0)) {
		ht_buffer_add(&splitter->partial, raw.text, raw.length);
		HT_TRY(ht_buffer_check(&splitter->partial));
		raw = ht_buffer_span(&splitter->partial);
	}
	return ended ? end_line(splitter, raw, line_feed, *bytes, ret) : NULL;
}

struct ht_error *ht_splitter_flush(struct ht_splitter *splitter, struct ht_line *ret)
{
	*ret = (struct ht_line){ .number = splitter->lines_ended + 1,
				 .unterminated = true,
				 .too_long = splitter->too_long };
	if (splitter->partial.count > 0)
		return give_line(splitter, ht_buffer_span(&splitter->partial), ht_span_of(""), ret);
	HT_TRY(ht_unwrapper_flush(&splitter->unwrapper));
	return ht_splitter_more(splitter, ret);
}

struct ht_error *ht_splitter_peek(struct ht_splitter *splitter, struct ht_span *ret)
{
	return ht_clean_line(ht_buffer_span(&splitter->partial), &splitter->clean, ret);
}
