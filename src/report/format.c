#include "heaptally/report/format.h"

#include <string.h>
#include <strings.h>

const struct ht_format ht_formats[] = {
	{ "text", { ".txt" }, HT_FORMATS_RESULT, .write = ht_write_json },
	{ "json", { ".json" }, HT_FORMATS_RESULT, .shows_all = true, .write = ht_write_json },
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
