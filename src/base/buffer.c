#include "heaptally/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ht_buffer_deinit(struct ht_buffer *buffer)
{
	ht_vector_deinit(buffer);
	buffer->failed = false;
}

void ht_buffer_clear(struct ht_buffer *buffer)
{
	buffer->count = 0;
}

/** Lengthens the buffer by @p size bytes and gives their place, or NULL. */
static char *extend(struct ht_buffer *buffer, size_t size)
{
	if (buffer->failed || ht_vector_reserve(buffer, buffer->count + size + 1)) {
		buffer->failed = true;
		return NULL;
	}
	buffer->count += size;
	buffer->items[buffer->count] = '\0';
	return buffer->items + buffer->count - size;
}

void ht_buffer_add(struct ht_buffer *buffer, const void *bytes, size_t size)
{
	char *room = size ? extend(buffer, size) : NULL;
	if (room)
		memcpy(room, bytes, size);
}

void ht_buffer_add_text(struct ht_buffer *buffer, const char *text)
{
	ht_buffer_add(buffer, text, strlen(text));
}

void ht_buffer_printf(struct ht_buffer *buffer, const char *format, ...)
{
	char usual[256];
	va_list arguments;
	va_start(arguments, format);
	int length = vsnprintf(usual, sizeof(usual), format, arguments);
	va_end(arguments);

	char *room = length > 0 ? extend(buffer, (size_t)length) : NULL;
	if (room && (size_t)length < sizeof(usual)) {
		memcpy(room, usual, (size_t)length);
	} else if (room) {
		va_start(arguments, format);
		vsnprintf(room, (size_t)length + 1, format, arguments);
		va_end(arguments);
	}
}

const char *ht_buffer_text(const struct ht_buffer *buffer)
{
	return buffer->count ? buffer->items : "";
}

struct ht_error *ht_buffer_check(const struct ht_buffer *buffer)
{
	return buffer->failed ? &ht_out_of_memory : NULL;
}

struct ht_span ht_buffer_span(const struct ht_buffer *buffer)
{
	return (struct ht_span){ ht_buffer_text(buffer), buffer->count };
}

static ssize_t write_to_buffer(void *buffer, const char *bytes, size_t size)
{
	ht_buffer_add(buffer, bytes, size);
	return (ssize_t)size;
}

FILE *ht_buffer_open(struct ht_buffer *buffer)
{
	return fopencookie(buffer, "w", (cookie_io_functions_t){ .write = write_to_buffer });
}
