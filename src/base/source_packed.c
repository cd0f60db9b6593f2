/* The source layers for gzip and zstd. */
#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/source_layer.h"
#include "config.h"

#ifdef CONFIG_ZSTD
#include <zstd.h>
#endif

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
	z_stream gzip;
	void *zstd;
};

static struct ht_error *fill(struct ht_layer *layer, char *room, size_t capacity, size_t *ret)
{
	struct packed *packed = (struct packed *)layer;
	struct step step = { 0 };

	while (step.produced == 0) {
		struct ht_span in;
		HT_TRY(ht_layer_peek(layer->below, 1, &in));
		if (in.length == 0 && packed->at_boundary)
			break;
		step = packed->step(packed, in, room, capacity);
		ht_layer_consume(layer->below, step.consumed);
		if (step.fault)
			return ht_error_input("%s: damaged %s data: %s", layer->name,
					      packed->format, step.fault);
		if (in.length == 0 && step.produced == 0 && !packed->at_boundary)
			return ht_error_input("%s: the %s data is cut short; to use what is there, "
					      "unpack it with '%s -dc' and pipe it to '-'",
					      layer->name, packed->format, packed->format);
	}
	packed->produced_bytes += step.produced;
	if (packed->produced_bytes > (uint64_t)CONFIG_MAX_UNPACKED_MIB << 20)
		return ht_error_input("%s unpacks to more than the limit of %d MiB; if that is as "
				      "meant, unpack it with '%s -dc' and pipe it to '-'",
				      layer->name, CONFIG_MAX_UNPACKED_MIB, packed->format);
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
