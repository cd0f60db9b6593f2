/**
 * @file
 * The inside of a source: a pile of layers, each of which decodes the bytes of the one below.
 */
#ifndef HT_BASE_SOURCE_LAYER_H
#define HT_BASE_SOURCE_LAYER_H

#include "heaptally/base/buffer.h"

struct ht_layer {
	/** Produces up to @p capacity bytes, which is 4 or more; 0 only at the end. */
	struct ht_error *(*fill)(struct ht_layer *layer, char *room, size_t capacity, size_t *ret);
	/** Frees what the layer holds beyond its own memory. May be NULL. */
	void (*release)(struct ht_layer *layer);
	struct ht_layer *below;
	const char *name;
	/** Produced, and unread from @c read_bytes on. */
	struct ht_buffer ahead;
	size_t read_bytes;
};

struct ht_error *ht_layer_peek(struct ht_layer *layer, size_t size, struct ht_span *ret);
/** Marks as read @p size bytes that a peek gave. */
static inline void ht_layer_consume(struct ht_layer *layer, size_t size)
{
	layer->read_bytes += size;
}

/** These give a new layer from malloc if @p start calls for one, and else NULL. */
struct ht_error *ht_layer_for_packing(const char *name, struct ht_span start,
				      struct ht_layer **ret);
struct ht_error *ht_layer_for_utf16(struct ht_span start, struct ht_layer **ret);

#endif
