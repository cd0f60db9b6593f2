/*
 * The page's stacks, each written once however often it is referred to:
 *
 *     stacks:    [[location, ...], ...]
 *     locations: [[address, image, [function, file, line, inlined], ...], ...]
 *
 * Names are indices into "strings", and -1 if unknown.
 */
#include <inttypes.h>
#include <string.h>

#include "heaptally/base/text.h"
#include "heaptally/model/recording.h"
#include "report/html.h"

/** A stack or a location of one table. */
struct reference {
	const struct ht_stacks *table;
	uintptr_t id;
};

void ht_page_data_deinit(struct ht_page_data *page)
{
	ht_intern_deinit(&page->stacks);
	ht_intern_deinit(&page->locations);
	ht_intern_deinit(&page->strings);
	ht_buffer_deinit(&page->text);
}

struct ht_error *ht_page_stack(struct ht_page_data *page, const struct ht_stacks *stacks,
			       uint32_t stack, uint32_t *ret)
{
	struct reference key = { stacks, stack };
	return ht_intern_add(&page->stacks, &key, sizeof(key), ret);
}

static struct ht_error *write_stack(struct ht_page_data *page, const struct reference *reference)
{
	struct ht_stack stack = ht_stacks_get(reference->table, (uint32_t)reference->id);

	for (size_t i = 0; i < stack.depth; i++) {
		struct reference key = { reference->table, stack.locations[i] };
		uint32_t id = 0;
		HT_TRY(ht_intern_add(&page->locations, &key, sizeof(key), &id));
		fprintf(page->out, "%s%" PRIu32, ht_json_comma(i), id);
	}
	return NULL;
}

static struct ht_error *write_name(struct ht_page_data *page, const char *name)
{
	uint32_t id = 0;

	if (name)
		HT_TRY(ht_intern_add(&page->strings, name, strlen(name), &id));
	fprintf(page->out, "%" PRId64, name ? (int64_t)id : -1);
	return NULL;
}

static struct ht_error *write_function(struct ht_page_data *page, const char *name)
{
	if (!name || !page->compares)
		return write_name(page, name);
	if (page->alignment)
		HT_TRY(page->alignment->rename(page->alignment->context, name, &page->text));
	else
		ht_buffer_add(&page->text, name, ht_symbol_stem(name));
	HT_TRY(ht_buffer_check(&page->text));
	HT_TRY(write_name(page, ht_buffer_text(&page->text)));
	ht_buffer_clear(&page->text);
	return NULL;
}

static struct ht_error *write_location(struct ht_page_data *page, const struct reference *reference)
{
	const struct ht_stacks *stacks = reference->table;
	const struct ht_location *location = &stacks->locations.items[reference->id];

	if (location->kind == HT_ADDRESS_NONE)
		fputs("null,", page->out);
	else
		fprintf(page->out, "\"0x%" PRIx64 "\",", location->address);
	HT_TRY(write_name(page, ht_image_name(&stacks->images.items[location->image])));
	for (size_t i = 0; i < location->frame_count; i++) {
		const struct ht_frame *frame = &location->frames[i];
		fputs(",[", page->out);
		HT_TRY(write_function(page, frame->function));
		fputc(',', page->out);
		HT_TRY(write_name(page, frame->file));
		fprintf(page->out, ",%" PRIu32 ",%d]", frame->line, frame->inlined);
	}
	return NULL;
}

static struct ht_error *write_each(struct ht_page_data *page, const struct ht_intern *references,
				   struct ht_error *(*write)(struct ht_page_data *,
							     const struct reference *))
{
	for (uint32_t i = 0; i < ht_intern_count(references); i++) {
		fprintf(page->out, "%s[", ht_json_comma(i));
		HT_TRY(write(page, ht_intern_key(references, i)));
		fputc(']', page->out);
	}
	return NULL;
}

struct ht_error *ht_page_write_stacks(struct ht_page_data *page)
{
	fputs("\"stacks\":[", page->out);
	HT_TRY(write_each(page, &page->stacks, write_stack));
	fputs("],\n\"locations\":[", page->out);
	HT_TRY(write_each(page, &page->locations, write_location));
	fputs("],\n\"strings\":[", page->out);
	for (uint32_t i = 0; i < ht_intern_count(&page->strings); i++) {
		fputs(ht_json_comma(i), page->out);
		ht_json_string(page->out, ht_intern_key(&page->strings, i));
	}
	fputc(']', page->out);
	return NULL;
}
