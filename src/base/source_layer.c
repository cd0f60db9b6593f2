#include "base/source_layer.h"

#include <string.h>

enum { PEEK_STEP_BYTES = 64 * 1024 };

struct ht_error *ht_layer_peek(struct ht_layer *layer, size_t size, struct ht_span *ret)
{
	struct ht_buffer *ahead = &layer->ahead;

	while (ahead->count - layer->read_bytes < size) {
		if (layer->read_bytes) {
			ahead->count -= layer->read_bytes;
			memmove(ahead->items, ahead->items + layer->read_bytes, ahead->count);
			layer->read_bytes = 0;
		}
		size_t filled = 0;
		HT_TRY(ht_vector_reserve(ahead, ahead->count + PEEK_STEP_BYTES));
		HT_TRY(layer->fill(layer, ahead->items + ahead->count, PEEK_STEP_BYTES, &filled));
		if (filled == 0)
			break;
		ahead->count += filled;
	}
	*ret = ht_span_after((struct ht_span){ ahead->items, ahead->count }, layer->read_bytes);
	return NULL;
}
