#include "heaptally/model/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ht_warnings_deinit(struct ht_warnings *warnings)
{
	ht_vector_deinit(warnings);
	ht_intern_deinit(&warnings->messages);
}

struct ht_error *ht_warn(struct ht_warnings *warnings, const char *code, const char *format, ...)
{
	char *text = NULL;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return &ht_out_of_memory;

	size_t known = ht_intern_count(&warnings->messages);
	const char *message = ht_intern_text(&warnings->messages, text, (size_t)length);
	free(text);
	if (!message)
		return &ht_out_of_memory;
	if (ht_intern_count(&warnings->messages) == known)
		return NULL;
	return ht_vector_push(warnings, (struct ht_warning){ code, message });
}

const struct ht_warning *ht_warnings_find(const struct ht_warnings *warnings, const char *code)
{
	ht_vector_for_each(warning, warnings) {
		if (strcmp(warning->code, code) == 0)
			return warning;
	}
	return NULL;
}
