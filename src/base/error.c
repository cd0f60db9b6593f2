#include "heaptally/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* These are macros only under the static analyzer. */
#undef ht_error_create
#undef ht_error_wrap

struct ht_error ht_out_of_memory = { .kind = HT_ERROR_INPUT, .message = "out of memory" };

HT_PRINTF(2, 0)
static struct ht_error *create(struct ht_error cause, const char *format, va_list arguments)
{
	char *text = NULL;
	if (vasprintf(&text, format, arguments) < 0)
		return &ht_out_of_memory;

	size_t size = strlen(text) + (cause.message ? strlen(cause.message) : 0) + sizeof(": ");
	struct ht_error *error = malloc(sizeof(*error) + size);
	if (error) {
		char *message = (char *)(error + 1);
		snprintf(message, size, "%s%s%s", text, cause.message ? ": " : "",
			 cause.message ? cause.message : "");
		*error = (struct ht_error){ cause.kind, cause.errnum, message };
	}
	free(text);
	return error ? error : &ht_out_of_memory;
}

struct ht_error *ht_error_create(enum ht_error_kind kind, int errnum, const char *format, ...)
{
	char room[128];
	struct ht_error cause = { kind, errnum,
				  errnum ? strerror_r(errnum, room, sizeof(room)) : NULL };
	va_list arguments;
	va_start(arguments, format);
	struct ht_error *error = create(cause, format, arguments);
	va_end(arguments);
	return error;
}

struct ht_error *ht_error_wrap(struct ht_error *cause, const char *format, ...)
{
	if (cause == &ht_out_of_memory)
		return cause;
	va_list arguments;
	va_start(arguments, format);
	struct ht_error *error = create(*cause, format, arguments);
	va_end(arguments);
	ht_error_destroy(cause);
	return error;
}

void ht_error_destroy(struct ht_error *error)
{
	if (error != &ht_out_of_memory)
		free(error);
}
