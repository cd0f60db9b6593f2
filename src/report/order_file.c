#include "heaptally/report/format.h"

#include <ctype.h>
#include <string.h>

enum linker { LLD, GOLD, LD };

static bool can_name(const char *symbol)
{
	// Anything else could be a pattern, a comment or a command to the linker.
	for (const char *at = symbol; *at; at++) {
		if (!isalnum((unsigned char)*at) && !strchr("_.$", *at))
			return false;
	}
	return *symbol;
}

size_t ht_order_count(const struct ht_result *result)
{
	const struct ht_result *functions = ht_result_find(result, 0, "functions")->child;
	size_t count = 0;

	for (size_t row = 0; row < ht_result_row_count(functions); row++)
		count += can_name(ht_result_find(functions, row, "symbol")->text);
	return count;
}

/** Writes the sections that -ffunction-sections may have given to @p symbol. */
static void write_sections(FILE *out, const char *symbol, char separator)
{
	const char *cold = strstr(symbol, ".cold");

	if (cold)
		fprintf(out, ".text.unlikely.%.*s", (int)(cold - symbol), symbol);
	else
		fprintf(out, ".text.%s%c.text.hot.%s%c.text.startup.%s", symbol, separator, symbol,
			separator, symbol);
}

static struct ht_error *write_order(FILE *out, const struct ht_report *report, enum linker linker)
{
	const struct ht_result *functions = ht_result_find(report->result, 0, "functions")->child;

	fputs(linker == LD ? "SECTIONS\n{\n\t.text.ordered : {\n" : "", out);
	for (size_t row = 0; row < ht_result_row_count(functions); row++) {
		const char *symbol = ht_result_find(functions, row, "symbol")->text;
		if (!can_name(symbol))
			continue;
		fputs(linker == LD ? "\t\t*(" : "", out);
		if (linker == LLD)
			fputs(symbol, out);
		else
			write_sections(out, symbol, linker == LD ? ' ' : '\n');
		fputs(linker == LD ? ")\n" : "\n", out);
	}
	fputs(linker == LD ? "\t}\n}\nINSERT BEFORE .text;\n" : "", out);
	return NULL;
}

struct ht_error *ht_write_lld_order(FILE *out, const struct ht_report *report)
{
	return write_order(out, report, LLD);
}

struct ht_error *ht_write_gold_order(FILE *out, const struct ht_report *report)
{
	return write_order(out, report, GOLD);
}

struct ht_error *ht_write_ld_order(FILE *out, const struct ht_report *report)
{
	return write_order(out, report, LD);
}
