#include "perf/read/data/stream.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "config.h"
#include "heaptally/base/cursor.h"
#include "heaptally/base/number.h"

#ifdef CONFIG_ZSTD
#include <zstd.h>
#endif

enum {
	HEADER_BYTES = sizeof(struct perf_event_header),
	/** Leaves later versions of perf room for types of their own. */
	TYPE_LIMIT = 256,
	KERNEL_TYPE_LIMIT = 32,
	OWN_TYPE_LIMIT = 96,
	RECORDS_TO_RESYNC = 3,
	UNPACK_STEP_BYTES = 128 * 1024,
};

/** Whether records start at some byte, when looking for them after damage. */
enum resync { RESYNC_NO, RESYNC_YES, RESYNC_NEEDS_MORE };

void ht_record_stream_deinit(struct ht_record_stream *stream)
{
	ht_buffer_deinit(&stream->outer.pending);
	ht_buffer_deinit(&stream->inner.pending);
#ifdef CONFIG_ZSTD
	ZSTD_freeDStream(stream->zstd);
#endif
}

static void note_damage(struct ht_record_stream *stream, uint64_t offset, const char *reason)
{
	if (stream->damage_count++ == 0) {
		stream->first_damage_offset = offset;
		stream->first_damage = reason;
	}
}

void ht_record_stream_reject(struct ht_record_stream *stream, const struct ht_record *record,
			     const char *reason)
{
	note_damage(stream, record->offset, reason);
	stream->skipped_bytes += HEADER_BYTES + record->body.length;
}

struct ht_error *ht_record_stream_warn(const struct ht_record_stream *stream,
				       struct ht_warnings *warnings)
{
	if (stream->damage_count == 0)
		return NULL;
	return ht_warn(warnings, "damaged-recording",
		       "%s: is damaged in %s place%s, first at byte %" PRIu64
		       " (%s); the samples in %s bytes are left out",
		       stream->name, ht_grouped((int64_t)stream->damage_count).text,
		       ht_plural(stream->damage_count), stream->first_damage_offset,
		       stream->first_damage, ht_grouped((int64_t)stream->skipped_bytes).text);
}

static struct perf_event_header header_of(struct ht_span bytes)
{
	struct perf_event_header header;

	memcpy(&header, bytes.text, sizeof(header));
	return header;
}

static bool is_possible(struct perf_event_header header)
{
	if (header.size < HEADER_BYTES || header.type == 0 || header.type >= TYPE_LIMIT)
		return false;
	return header.type >= HT_RECORD_ATTR || header.size % sizeof(uint64_t) == 0;
}

static bool is_plausible(struct perf_event_header header)
{
	if (header.type == HT_RECORD_FINISHED_ROUND)
		return header.size == HEADER_BYTES && header.misc == 0;
	return is_possible(header) && header.size > HEADER_BYTES &&
	       (header.type < KERNEL_TYPE_LIMIT ||
		(header.type >= HT_RECORD_ATTR && header.type < OWN_TYPE_LIMIT));
}

static enum resync starts_records(struct ht_span bytes, bool at_end)
{
	for (unsigned seen = 0; seen < RECORDS_TO_RESYNC; seen++) {
		if (at_end && seen && bytes.length == 0)
			return RESYNC_YES;
		if (bytes.length >= HEADER_BYTES && !is_plausible(header_of(bytes)))
			return RESYNC_NO;
		if (bytes.length < HEADER_BYTES || header_of(bytes).size > bytes.length)
			return at_end ? RESYNC_NO : RESYNC_NEEDS_MORE;
		bytes = ht_span_after(bytes, header_of(bytes).size);
	}
	return RESYNC_YES;
}

static void find_records(struct ht_record_stream *stream, struct ht_framer *framer,
			 struct ht_span *rest, bool at_end)
{
	for (; rest->length; *rest = ht_span_after(*rest, 1), stream->skipped_bytes++) {
		enum resync resync = starts_records(*rest, at_end);
		if (resync != RESYNC_NO) {
			framer->lost = resync == RESYNC_NEEDS_MORE;
			return;
		}
	}
}

static struct ht_error *drain(struct ht_record_stream *stream, struct ht_framer *framer,
			      uint64_t offset, bool at_end);

char *ht_framer_room(struct ht_framer *framer, size_t size)
{
	struct ht_buffer *pending = &framer->pending;
	ht_owned(ht_error) *error = ht_vector_reserve(pending, pending->count + size);

	return error ? NULL : pending->items + pending->count;
}

#ifdef CONFIG_ZSTD
static struct ht_error *unpack(struct ht_record_stream *stream, const struct ht_record *record,
			       struct ht_span packed)
{
	ZSTD_inBuffer from = { packed.text, packed.length, 0 };

	if (!stream->zstd)
		stream->zstd = ZSTD_createDStream();
	for (bool filled = true; !stream->zstd_failed && (filled || from.pos < from.size);) {
		ZSTD_outBuffer to = { ht_framer_room(&stream->inner, UNPACK_STEP_BYTES),
				      UNPACK_STEP_BYTES, 0 };
		if (!stream->zstd || !to.dst)
			return &ht_out_of_memory;
		if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &to, &from))) {
			note_damage(stream, record->offset,
				    "zstd cannot unpack it, nor any that follows");
			stream->zstd_failed = true;
			break;
		}
		stream->unpacked_bytes += to.pos;
		if (stream->unpacked_bytes > (uint64_t)CONFIG_MAX_UNPACKED_MIB << 20)
			return ht_error_input("%s: unpacks to more than the limit of %d MiB",
					      stream->name, CONFIG_MAX_UNPACKED_MIB);
		stream->inner.pending.count += to.pos;
		filled = to.pos == to.size;
		HT_TRY(drain(stream, &stream->inner, record->offset, false));
	}
	if (stream->zstd_failed)
		stream->skipped_bytes += HEADER_BYTES + record->body.length;
	return NULL;
}
#else
static struct ht_error *unpack(struct ht_record_stream *stream, const struct ht_record *record,
			       struct ht_span packed)
{
	(void)record;
	(void)packed;
	return ht_error_input("%s: is packed with zstd (perf record -z), which this build leaves "
			      "out (CONFIG_ZSTD)",
			      stream->name);
}
#endif

static struct ht_error *hand_on(struct ht_record_stream *stream, struct ht_framer *framer,
				const struct ht_record *record)
{
	struct ht_cursor fields = ht_cursor_over(record->body);

	if (record->type == HT_RECORD_COMPRESSED || record->type == HT_RECORD_COMPRESSED2) {
		struct ht_span packed = record->body;
		if (record->type == HT_RECORD_COMPRESSED2) {
			uint64_t size = ht_cursor_u64(&fields);
			packed = ht_cursor_array(&fields, size, 1);
		}
		if (framer == &stream->outer && !fields.failed)
			return unpack(stream, record, packed);
		ht_record_stream_reject(stream, record, "a faulty compressed record");
		return NULL;
	}
	if (record->type == HT_RECORD_TRACING_DATA)
		framer->skip_bytes = ht_cursor_u32(&fields);
	else if (record->type == HT_RECORD_AUXTRACE)
		framer->skip_bytes = ht_cursor_u64(&fields);
	return stream->handle(stream->context, record);
}

/** @p offset is that of the pending bytes, or of the record that they were unpacked from. */
static struct ht_error *drain(struct ht_record_stream *stream, struct ht_framer *framer,
			      uint64_t offset, bool at_end)
{
	struct ht_buffer *pending = &framer->pending;
	struct ht_span rest = { pending->items, pending->count };
	bool outer = framer == &stream->outer;

	while (rest.length) {
		size_t skipped = (size_t)HT_MIN(framer->skip_bytes, rest.length);
		framer->skip_bytes -= skipped;
		rest = ht_span_after(rest, skipped);
		if (framer->lost)
			find_records(stream, framer, &rest, at_end);
		if (framer->lost || rest.length < HEADER_BYTES)
			break;

		struct perf_event_header header = header_of(rest);
		uint64_t place = offset + (outer ? pending->count - rest.length : 0);
		if (!is_possible(header)) {
			note_damage(stream, place, "no record starts there");
			framer->lost = true;
			continue;
		}
		if (header.size > rest.length)
			break;
		struct ht_span body = { rest.text + HEADER_BYTES, header.size - HEADER_BYTES };
		rest = ht_span_after(rest, header.size);
		HT_TRY(hand_on(stream, framer,
			       &(struct ht_record){ header.type, header.misc, body, place }));
	}
	if (outer)
		stream->offset += pending->count - rest.length;
	if (rest.length)
		memmove(pending->items, rest.text, rest.length);
	pending->count = rest.length;
	return NULL;
}

struct ht_error *ht_record_stream_feed(struct ht_record_stream *stream, size_t size)
{
	stream->outer.pending.count += size;
	return drain(stream, &stream->outer, stream->offset, false);
}

struct ht_error *ht_record_stream_end(struct ht_record_stream *stream)
{
	HT_TRY(drain(stream, &stream->outer, stream->offset, true));
	HT_TRY(drain(stream, &stream->inner, stream->offset, true));
	stream->torn = stream->outer.pending.count || stream->outer.skip_bytes ||
		       (stream->inner.pending.count && !stream->zstd_failed);
	return NULL;
}
