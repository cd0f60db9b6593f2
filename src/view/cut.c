#include "view/cut.h"

#include <stdio.h>

#include "heaptally/base/number.h"

struct ht_cut ht_cut_rows(size_t top, size_t count)
{
	return (struct ht_cut){ top, HT_MIN(top, count), { count - HT_MIN(top, count) } };
}

bool ht_cut_shows(struct ht_cut *cut, uint64_t weight)
{
	if (cut->shown < cut->top) {
		cut->shown++;
		return true;
	}
	ht_amount_add(&cut->hidden, (struct ht_amount){ 1, weight });
	return false;
}

void ht_cut_note(const struct ht_cut *cut, struct ht_result *table, const char *effect,
		 const char *format, ...)
{
	char clause[200];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(clause, sizeof(clause), format, arguments);
	va_end(arguments);
	if (cut->hidden.count)
		ht_result_set_note(table, "%s; --top 0 %s", clause, effect ?: "shows all");
}

void ht_cut_note_bytes(const struct ht_cut *cut, struct ht_result *table)
{
	ht_cut_note(cut, table, NULL, "and %s more with %s bytes",
		    ht_grouped((int64_t)cut->hidden.count).text,
		    ht_grouped((int64_t)cut->hidden.weight).text);
}
