#include "heaptally/report/format.h"

#include <string.h>
#include <strings.h>

const struct ht_format ht_formats[] = {
	{ "text", { ".txt" }, HT_FORMATS_RESULT, .write = ht_write_text },
	{ "json", { ".json" }, HT_FORMATS_RESULT, .shows_all = true, .write = ht_write_json },
	{ "csv", { ".csv" }, HT_FORMATS_RESULT, .shows_all = true, .write = ht_write_csv },
	{ "markdown", { ".md", ".markdown" }, HT_FORMATS_RESULT, .write = ht_write_markdown },
	{ "html",
	  { ".html", ".htm" },
	  HT_FORMATS_RESULT,
	  .shows_all = true,
	  .reads_profile = true,
	  .draws = true,
	  .most_rows = 5000,
	  .write = ht_write_html },
	{ "folded",
	  { ".folded" },
	  HT_FORMATS_PROFILE,
	  .shows_all = true,
	  .reads_profile = true,
	  .write = ht_write_folded },
	{ "pprof",
	  { ".pprof", ".pb.gz" },
	  HT_FORMATS_PROFILE,
	  .shows_all = true,
	  .reads_profile = true,
	  .binary = true,
	  .write = ht_write_pprof },
	{ "svg", { ".svg" }, HT_FORMATS_PICTURE, .write = ht_write_svg },
	{ 0 },
};

const struct ht_format *ht_format_by_name(const char *name)
{
	for (const struct ht_format *format = ht_formats; format->name; format++) {
		if (strcmp(format->name, name) == 0)
			return format;
	}
	return NULL;
}

const struct ht_format *ht_format_by_extension(const char *path)
{
	size_t length = strlen(path);

	for (const struct ht_format *format = ht_formats; format->name; format++) {
		for (size_t i = 0; i < HT_COUNT_OF(format->extensions); i++) {
			const char *ending = format->extensions[i];
			if (ending && length >= strlen(ending) &&
			    strcasecmp(path + length - strlen(ending), ending) == 0)
				return format;
		}
	}
	return NULL;
}
