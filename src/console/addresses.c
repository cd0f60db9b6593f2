#include "heaptally/console/addresses.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 64 * 1024, MOST_IN_BATCH = 1 << 18 };

void ht_address_reader_deinit(struct ht_address_reader *reader)
{
	ht_buffer_deinit(&reader->pending);
}

bool ht_parse_address(struct ht_span word, uint64_t *ret)
{
	if (word.length > 2 && word.text[0] == '0' && (word.text[1] | 0x20) == 'x')
		word = ht_span_after(word, 2);
	return ht_span_take_hex(&word, ret) && word.length == 0;
}

static bool is_ready(const struct ht_address_reader *reader, int timeout_ms)
{
	struct pollfd input = { .fd = reader->descriptor, .events = POLLIN };
	return poll(&input, 1, timeout_ms) != 0;
}

static struct ht_error *read_more(struct ht_address_reader *reader)
{
	struct ht_buffer *pending = &reader->pending;
	// The start of an endless word is enough to show that it is no address.
	size_t kept = HT_MIN(pending->count - reader->start, READ_BYTES);
	ssize_t size = 0;

	HT_TRY(ht_vector_reserve(pending, kept + READ_BYTES));
	memmove(pending->items, pending->items + reader->start, kept);
	do
		size = read(reader->descriptor, pending->items + kept, READ_BYTES);
	while (size < 0 && (errno == EINTR || (errno == EAGAIN && is_ready(reader, -1))));
	if (size < 0)
		return ht_error_from_errno(errno, "cannot read %s", reader->name);
	pending->count = kept + (size_t)size;
	reader->start = 0;
	reader->source_ended = size == 0;
	return NULL;
}

static bool is_blank(char character)
{
	return (unsigned char)character <= ' ';
}

/** The next word; empty if there is none yet, or if more of it may follow. */
static struct ht_span take_word(struct ht_address_reader *reader)
{
	const struct ht_buffer *pending = &reader->pending;
	size_t start = reader->start;

	for (; start < pending->count && is_blank(pending->items[start]); start++)
		reader->lines += pending->items[start] == '\n';
	size_t end = start;
	while (end < pending->count && !is_blank(pending->items[end]))
		end++;

	reader->start = end < pending->count || reader->source_ended ? end : start;
	return (struct ht_span){ end > start ? pending->items + start : "", reader->start - start };
}

struct ht_error *ht_address_reader_next(struct ht_address_reader *reader, struct ht_addresses *ret)
{
	reader->stray[0] = '\0';
	for (size_t added = 0; added < MOST_IN_BATCH;) {
		struct ht_span word = take_word(reader);
		uint64_t address = 0;

		if (word.length == 0) {
			reader->ended = reader->source_ended;
			if (reader->ended || (added && !is_ready(reader, 0)))
				break;
			HT_TRY(read_more(reader));
		} else if (ht_parse_address(word, &address)) {
			HT_TRY(ht_vector_push(ret, address));
			added++;
		} else {
			snprintf(reader->stray, sizeof(reader->stray), "%.*s", HT_SPAN_ARGS(word));
			break;
		}
	}
	return NULL;
}
