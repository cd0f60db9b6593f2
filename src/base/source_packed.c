/* The source layers for gzip and zstd. */
#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/source_layer.h"
#include "config.h"

#ifdef CONFIG_ZSTD
#include <zstd.h>
#endif

enum {
	/** So much of the input's start stays unread below, for look_ahead(). */
	KEPT_BYTES = 1 << 20,
	/** An input that has given this much, at this ratio, is looked ahead in. */
	DENSE_BYTES = 4 << 20,
	DENSE_RATIO = 100,
	LOOK_AHEAD_BYTES = 64 << 20,
	ROOM_BYTES = 1 << 20,
};

static const uint64_t most_unpacked_bytes = (uint64_t)CONFIG_MAX_UNPACKED_MIB << 20;

/** What one call of a decompressor did. */
struct step {
	size_t consumed;
	size_t produced;
	const char *fault;
};

struct packed {
	struct ht_layer layer;
	struct step (*step)(struct packed *packed, struct ht_span in, char *room, size_t capacity);
	const char *format;
	/** Between two members, where the input may end. */
	bool at_boundary;
	uint64_t produced_bytes;
	/** Unpacked already, but still unread below, until the start is let go. */
	size_t kept_bytes;
	bool start_let_go;
	z_stream gzip;
	void *zstd;
};

static struct ht_error *refuse(const struct packed *packed, const char *verb)
{
	return ht_error_input("%s %s to more than the limit of %d MiB; if that is as meant, unpack "
			      "it with '%s -dc' and pipe it to '-'",
			      packed->layer.name, verb, CONFIG_MAX_UNPACKED_MIB, packed->format);
}

/**
 * Reading up to the limit would take minutes, so a dense input is first unpacked with nothing read.
 * From an eighth of the limit on, the rest is taken to unpack at the same ratio.
 */
static struct ht_error *look_ahead(const struct packed *packed)
{
	ht_cleanup_free char *room = malloc(ROOM_BYTES);
	ht_cleanup_free struct ht_layer *layer = NULL;
	struct ht_span all;
	double produced = 0;
	bool over = false;

	HT_TRY(room ? ht_layer_peek(packed->layer.below, LOOK_AHEAD_BYTES, &all) :
		      &ht_out_of_memory);
	HT_TRY(ht_layer_for_packing(packed->layer.name, all, &layer));
	if (!layer)
		return NULL;
	struct packed *counter = (struct packed *)layer;
	for (size_t consumed = 0; consumed < all.length && !over;) {
		struct step step =
			counter->step(counter, ht_span_after(all, consumed), room, ROOM_BYTES);
		if (step.fault || step.consumed + step.produced == 0)
			break;
		consumed += step.consumed;
		produced += (double)step.produced;
		over = produced * 8 > (double)most_unpacked_bytes &&
		       produced * (double)all.length >
			       (double)most_unpacked_bytes * (double)consumed;
	}
	layer->release(layer);
	return over ? refuse(packed, "unpacks, at the rate of its start,") : NULL;
}

static struct ht_error *consume(struct packed *packed, size_t size)
{
	packed->kept_bytes += size;
	if (!packed->start_let_go && packed->produced_bytes > DENSE_BYTES &&
	    packed->produced_bytes / DENSE_RATIO > packed->kept_bytes) {
		HT_TRY(look_ahead(packed));
		packed->start_let_go = true;
	}
	packed->start_let_go |= packed->kept_bytes > KEPT_BYTES;
	if (packed->start_let_go) {
		ht_layer_consume(packed->layer.below, packed->kept_bytes);
		packed->kept_bytes = 0;
	}
	return NULL;
}

static struct ht_error *fill(struct ht_layer *layer, char *room, size_t capacity, size_t *ret)
{
	struct packed *packed = (struct packed *)layer;
	struct step step = { 0 };

	while (step.produced == 0) {
		struct ht_span in;
		HT_TRY(ht_layer_peek(layer->below, packed->kept_bytes + 1, &in));
		in = ht_span_after(in, packed->kept_bytes);
		if (in.length == 0 && packed->at_boundary)
			break;
		step = packed->step(packed, in, room, capacity);
		HT_TRY(consume(packed, step.consumed));
		if (step.fault)
			return ht_error_input("%s: damaged %s data: %s", layer->name,
					      packed->format, step.fault);
		if (in.length == 0 && step.produced == 0 && !packed->at_boundary)
			return ht_error_input("%s: the %s data is cut short; to use what is there, "
					      "unpack it with '%s -dc' and pipe it to '-'",
					      layer->name, packed->format, packed->format);
	}
	packed->produced_bytes += step.produced;
	if (packed->produced_bytes > most_unpacked_bytes)
		return refuse(packed, "unpacks");
	*ret = step.produced;
	return NULL;
}

static struct step step_gzip(struct packed *packed, struct ht_span in, char *room, size_t capacity)
{
	z_stream *stream = &packed->gzip;

	if (packed->at_boundary)
		inflateReset(stream);
	stream->next_in = (const Bytef *)in.text;
	stream->avail_in = (uInt)HT_MIN(in.length, UINT_MAX);
	stream->next_out = (Bytef *)room;
	stream->avail_out = (uInt)HT_MIN(capacity, UINT_MAX);
	int status = inflate(stream, Z_NO_FLUSH);
	packed->at_boundary = status == Z_STREAM_END;

	struct step step = {
		.consumed = (size_t)((const char *)stream->next_in - in.text),
		.produced = (size_t)((char *)stream->next_out - room),
	};
	if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
		step.fault = stream->msg ? stream->msg : zError(status);
	return step;
}

static void release_gzip(struct ht_layer *layer)
{
	inflateEnd(&((struct packed *)layer)->gzip);
}

static struct ht_error *start_gzip(struct packed *packed)
{
	enum { EXPECT_GZIP_HEADER = 16 };

	packed->format = "gzip";
	packed->step = step_gzip;
	packed->layer.release = release_gzip;
	int status = inflateInit2(&packed->gzip, MAX_WBITS + EXPECT_GZIP_HEADER);
	return status == Z_OK ? NULL : &ht_out_of_memory;
}

#ifdef CONFIG_ZSTD
// NOLINTNEXTLINE(readability-non-const-parameter): written through the ZSTD_outBuffer.
static struct step step_zstd(struct packed *packed, struct ht_span in, char *room, size_t capacity)
{
	ZSTD_inBuffer from = { in.text, in.length, 0 };
	ZSTD_outBuffer to = { room, capacity, 0 };
	size_t status = ZSTD_decompressStream(packed->zstd, &to, &from);

	packed->at_boundary = status == 0;
	return (struct step){ from.pos, to.pos,
			      ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL };
}

static void release_zstd(struct ht_layer *layer)
{
	ZSTD_freeDStream(((struct packed *)layer)->zstd);
}

static struct ht_error *start_zstd(struct packed *packed)
{
	packed->format = "zstd";
	packed->step = step_zstd;
	packed->layer.release = release_zstd;
	packed->zstd = ZSTD_createDStream();
	return packed->zstd ? NULL : &ht_out_of_memory;
}
#else
static struct ht_error *start_zstd(struct packed *packed)
{
	return ht_error_input("%s is packed with zstd, which this build leaves out (CONFIG_ZSTD); "
			      "unpack it first",
			      packed->layer.name);
}
#endif

struct ht_error *ht_layer_for_packing(const char *name, struct ht_span start, struct ht_layer **ret)
{
	bool gzip = ht_span_starts_with(start, "\x1f\x8b\x08");
	bool zstd = ht_span_starts_with(start, "\x28\xb5\x2f\xfd");

	*ret = NULL;
	if (!gzip && !zstd)
		return NULL;
	ht_cleanup_free struct packed *packed = calloc(1, sizeof(*packed));
	if (!packed)
		return &ht_out_of_memory;
	packed->layer = (struct ht_layer){ .fill = fill, .name = name };
	HT_TRY(gzip ? start_gzip(packed) : start_zstd(packed));
	*ret = &ht_take(packed)->layer;
	return NULL;
}
