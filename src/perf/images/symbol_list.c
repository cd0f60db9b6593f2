#include "perf/images/symbol_list.h"

#include <string.h>

#include "heaptally/base/sorted.h"
#include "heaptally/base/source.h"

enum {
	READ_STEP_BYTES = 256 * 1024,
	/** A compiler that reuses its memory leaves old symbols within new ones. */
	MOST_OVERLAPPED = 64,
};

void ht_symbol_list_deinit(struct ht_symbol_list *list)
{
	ht_vector_deinit(list);
	ht_buffer_deinit(&list->text);
}

static struct ht_error *read_all(const char *path, struct ht_buffer *text)
{
	ht_owned(ht_source) *source = NULL;
	size_t size = 0;

	HT_TRY(ht_source_open(path, &source));
	do {
		HT_TRY(ht_vector_reserve(text, text->count + READ_STEP_BYTES));
		HT_TRY(ht_source_read(source, text->items + text->count, READ_STEP_BYTES, &size));
		text->count += size;
	} while (size);
	text->items[text->count] = '\0';
	return NULL;
}

static bool take_number(struct ht_span *line, uint64_t *ret)
{
	if (line->length > 1 && line->text[1] == 'x')
		ht_span_take_prefix(line, "0x");
	if (!ht_span_take_hex(line, ret) || line->length == 0 || line->text[0] != ' ')
		return false;
	ht_span_skip_blanks(line);
	return true;
}

static bool parse_line(struct ht_span line, enum ht_symbol_list_form form,
		       struct ht_listed_symbol *ret)
{
	if (!take_number(&line, &ret->address) || ret->address == 0)
		return false;
	if (form == HT_LIST_GENERATED) {
		if (!take_number(&line, &ret->size_bytes))
			return false;
	} else {
		// Data is kept, since it ends the code before it. A '$' starts a mapping symbol.
		if (line.length < 3 || !strchr("tTwWdDbB", line.text[0]) || line.text[2] == '$')
			return false;
		line = ht_span_after(line, 2);
	}
	ret->name = line.text;
	return line.length;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct ht_listed_symbol *a = left;
	const struct ht_listed_symbol *b = right;

	return HT_COMPARE(a->address, b->address) ?: HT_COMPARE(a->name, b->name);
}

struct ht_error *ht_symbol_list_read(struct ht_symbol_list *list, const char *path,
				     enum ht_symbol_list_form form)
{
	bool sorted = true;

	HT_TRY(read_all(path, &list->text));
	char *text_end = list->text.items + list->text.count;
	for (char *start = list->text.items, *end = NULL; start < text_end; start = end + 1) {
		struct ht_listed_symbol symbol = { 0 };
		end = memchr(start, '\n', (size_t)(text_end - start)) ?: text_end;
		size_t length = (size_t)(end - start) - (end > start && end[-1] == '\r');
		start[length] = '\0';
		if (!parse_line((struct ht_span){ start, length }, form, &symbol))
			continue;
		sorted &=
			list->count == 0 || list->items[list->count - 1].address <= symbol.address;
		HT_TRY(ht_vector_push(list, symbol));
	}
	if (!sorted)
		ht_vector_sort(list, compare_symbols);
	return NULL;
}

const struct ht_listed_symbol *ht_symbol_list_below(const struct ht_symbol_list *list,
						    uint64_t address)
{
	return ht_last_up_to(list->items, list->count, sizeof(*list->items), address);
}

const struct ht_listed_symbol *ht_symbol_list_covering(const struct ht_symbol_list *list,
						       uint64_t address)
{
	const struct ht_listed_symbol *last = ht_symbol_list_below(list, address);
	const struct ht_listed_symbol *best = NULL;
	size_t count = last ? (size_t)(last - list->items) + 1 : 0;

	for (size_t i = 0; i < HT_MIN(count, MOST_OVERLAPPED); i++) {
		const struct ht_listed_symbol *symbol = last - i;
		if (address - symbol->address < symbol->size_bytes &&
		    (!best || symbol->name > best->name))
			best = symbol;
	}
	return best;
}
