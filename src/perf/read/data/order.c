#include "perf/read/data/stream.h"

#include <string.h>

/** For a file without rounds: past this, the older half of the records goes on. */
enum { MOST_WAITING_BYTES = 256 << 20 };

struct copy {
	struct ht_record record;
	uint64_t body[];
};

struct ht_waiting_record {
	uint64_t time_ns;
	uint64_t number;
	struct copy *copy;
};

void ht_record_order_deinit(struct ht_record_order *order)
{
	ht_vector_for_each(waiting, &order->waiting)
		free(waiting->copy);
	ht_vector_deinit(&order->waiting);
}

static int compare_waiting(const void *left, const void *right)
{
	const struct ht_waiting_record *a = left;
	const struct ht_waiting_record *b = right;

	return HT_COMPARE(a->time_ns, b->time_ns) ?: HT_COMPARE(a->number, b->number);
}

static size_t cost_of(const struct ht_record *record)
{
	return sizeof(struct ht_waiting_record) + sizeof(struct copy) + record->body.length;
}

static void sort_waiting(struct ht_record_order *order)
{
	const struct ht_waiting_record *items = order->waiting.items;

	for (size_t i = 1; i < order->waiting.count; i++) {
		if (items[i].time_ns < items[i - 1].time_ns) {
			ht_vector_sort(&order->waiting, compare_waiting);
			return;
		}
	}
}

/** Hands on the oldest records, for as long as they are not after @p limit_ns. */
static struct ht_error *release(struct ht_record_order *order, uint64_t limit_ns, size_t most)
{
	struct ht_waiting_record *items = order->waiting.items;
	size_t done = 0;

	sort_waiting(order);
	for (; done < most && items[done].time_ns <= limit_ns; done++) {
		ht_cleanup_free struct copy *copy = ht_take(items[done].copy);
		order->waiting_bytes -= cost_of(&copy->record);
		HT_TRY(order->handle(order->context, &copy->record));
	}
	order->waiting.count -= done;
	if (done)
		memmove(items, items + done, order->waiting.count * sizeof(*items));
	return NULL;
}

struct ht_error *ht_record_order_add(struct ht_record_order *order, const struct ht_record *record,
				     uint64_t time_ns)
{
	HT_TRY(ht_vector_reserve(&order->waiting, order->waiting.count + 1));
	struct copy *copy = malloc(sizeof(*copy) + record->body.length);
	if (!copy)
		return &ht_out_of_memory;

	copy->record = *record;
	copy->record.body.text = memcpy(copy->body, record->body.text, record->body.length);
	order->waiting.items[order->waiting.count++] =
		(struct ht_waiting_record){ time_ns, order->added++, copy };
	order->waiting_bytes += cost_of(record);
	order->latest_ns = HT_MAX(order->latest_ns, time_ns);
	if (order->waiting_bytes > MOST_WAITING_BYTES)
		return release(order, UINT64_MAX, order->waiting.count / 2);
	return NULL;
}

struct ht_error *ht_record_order_end_round(struct ht_record_order *order)
{
	uint64_t limit_ns = order->settled_ns;

	order->settled_ns = order->latest_ns;
	return release(order, limit_ns, order->waiting.count);
}

struct ht_error *ht_record_order_flush(struct ht_record_order *order)
{
	return release(order, UINT64_MAX, order->waiting.count);
}
