/*
 * The reports of single tasks and heaps:
 *
 *     slices: {match, list: [[part, heap, [pid, name]], ...], packed}
 *
 * "packed" has {result, profile, oldProfile} or null for each entry of the list, each ended by a
 * NUL. They repeat one another's words and columns, so they are gzipped, and then put in Base64.
 */
#include "heaptally/base/encode.h"
#include "heaptally/model/slices.h"
#include "report/html.h"

static struct ht_error *write_slice(struct ht_page_data *page, const struct ht_slice *slice)
{
	if (!slice->result) {
		fputs("null", page->out);
		return NULL;
	}
	fputs("{\"result\":", page->out);
	HT_TRY(ht_page_write_table(page, slice->result));
	HT_TRY(ht_page_write_profiles(page, slice->profile, slice->old_profile));
	fputc('}', page->out);
	return NULL;
}

static struct ht_error *pack(struct ht_page_data *page, const struct ht_slices *slices,
			     struct ht_buffer *ret)
{
	ht_scoped(ht_buffer) text = { 0 };
	FILE *out = page->out;
	FILE *memory = ht_buffer_open(&text);
	struct ht_error *error = NULL;

	if (!memory)
		return &ht_out_of_memory;
	page->out = memory;
	for (size_t i = 0; i < slices->count && !error; i++) {
		error = write_slice(page, &slices->items[i]);
		fputc('\0', memory);
	}
	page->out = out;
	fclose(memory);
	HT_TRY(error ?: ht_buffer_check(&text));
	return ht_gzip(ht_buffer_span(&text), ret);
}

struct ht_error *ht_page_write_slices(struct ht_page_data *page, const struct ht_slices *slices)
{
	static const char *const match_names[] = {
		[HT_MATCH_PID_AND_NAME] = "both", [HT_MATCH_PID] = "pid", [HT_MATCH_NAME] = "name"
	};
	ht_scoped(ht_buffer) packed = { 0 };
	ht_scoped(ht_buffer) text = { 0 };

	HT_TRY(pack(page, slices, &packed));
	ht_base64_add(&text, ht_buffer_span(&packed));
	HT_TRY(ht_buffer_check(&text));
	fprintf(page->out, "{\"match\":\"%s\",\"list\":[", match_names[slices->match]);
	for (size_t i = 0; i < slices->count; i++) {
		const struct ht_slice *slice = &slices->items[i];
		fprintf(page->out, "%s[\"%s\",", ht_json_comma(i), slice->part);
		ht_json_string(page->out, slice->heap);
		fputc(',', page->out);
		if (slice->has_task)
			ht_page_write_task(page->out, slice->task, -1);
		else
			fputs("null", page->out);
		fputc(']', page->out);
	}
	fprintf(page->out, "],\"packed\":\"%s\"}", ht_buffer_text(&text));
	return NULL;
}
