#include "heaptally/base/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/source_layer.h"
#include "heaptally/base/signals.h"

enum {
	MAGIC_BYTES = 4,
	SMALLEST_FILL_BYTES = 4,
	CHUNK_BYTES = 256 << 10,
	SMALLEST_MAPPED_BYTES = 1 << 20,
	WINDOW_BYTES = 4 << 20,
};

struct ht_source {
	/** The bottom layer, first so that its callbacks can find the source. */
	struct ht_layer raw;
	struct ht_layer *top;
	/** -1 for a source over memory, whose bytes all wait in the bottom layer. */
	int fd;
	bool owns_fd;
	/** Whether the top layer gives the bytes of a regular file from its start. */
	bool plain;
	uint64_t size_bytes;
	uint64_t done_bytes;
	/** The signals that end the input. */
	struct ht_signals signals;
};

/** Waits for input or a signal. The signal stays pending, so that the input stays ended. */
static bool is_interrupted(const struct ht_source *source)
{
	struct pollfd waits[] = { { source->signals.descriptor, POLLIN }, { source->fd, POLLIN } };

	return source->signals.blocked && poll(waits, HT_COUNT_OF(waits), -1) > 0 &&
	       waits[0].revents;
}

static struct ht_error *fill_from_file(struct ht_layer *layer, char *room, size_t capacity,
				       size_t *ret)
{
	struct ht_source *source = (struct ht_source *)layer;
	ssize_t size = 0;

	while (source->fd >= 0 && !is_interrupted(source) &&
	       (size = read(source->fd, room, capacity)) < 0) {
		if (errno != EINTR)
			return ht_error_from_errno(errno, "cannot read %s", layer->name);
		size = 0;
	}
	source->done_bytes += (size_t)size;
	*ret = (size_t)size;
	return NULL;
}

static void push_layer(struct ht_source *source, struct ht_layer *layer)
{
	if (!layer)
		return;
	layer->below = source->top;
	layer->name = source->raw.name;
	source->top = layer;
	source->plain = false;
}

/** A live console may pause after one byte, so it waits for more only if a mark starts so. */
static struct ht_error *peek_magic(struct ht_source *source, struct ht_span *ret)
{
	static const char first_bytes[] = { '\x1f', '\x28', '\xef', '\xfe', '\xff' };

	HT_TRY(ht_source_peek(source, 1, ret));
	if (ret->length && memchr(first_bytes, ret->text[0], sizeof(first_bytes)))
		return ht_source_peek(source, MAGIC_BYTES, ret);
	return NULL;
}

static struct ht_error *unpack_if_packed(struct ht_source *source)
{
	struct ht_span start;
	struct ht_layer *layer = NULL;

	HT_TRY(peek_magic(source, &start));
	HT_TRY(ht_layer_for_packing(source->raw.name, start, &layer));
	push_layer(source, layer);
	return NULL;
}

static struct ht_source *create(const char *name)
{
	struct ht_source *source = calloc(1, sizeof(*source));
	if (source) {
		source->raw = (struct ht_layer){ fill_from_file, .name = name };
		source->top = &source->raw;
		source->fd = -1;
	}
	return source;
}

struct ht_error *ht_source_open(const char *path, struct ht_source **ret)
{
	bool is_stdin = strcmp(path, "-") == 0;
	ht_owned(ht_source) *source = create(is_stdin ? "standard input" : path);
	if (!source)
		return &ht_out_of_memory;

	struct stat status;
	source->owns_fd = !is_stdin;
	source->fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (source->fd < 0 || fstat(source->fd, &status) != 0)
		return ht_error_from_errno(errno, "cannot open %s", source->raw.name);
	if (S_ISDIR(status.st_mode))
		return ht_error_input("%s is a directory, not a file", source->raw.name);
	if (S_ISREG(status.st_mode)) {
		source->size_bytes = (uint64_t)status.st_size;
		source->plain = lseek(source->fd, 0, SEEK_CUR) == 0;
	}
	HT_TRY(unpack_if_packed(source));
	*ret = ht_take(source);
	return NULL;
}

struct ht_error *ht_source_open_text(const char *path, struct ht_source **ret)
{
	ht_owned(ht_source) *source = NULL;
	HT_TRY(ht_source_open(path, &source));
	HT_TRY(ht_source_decode_text(source));
	*ret = ht_take(source);
	return NULL;
}

struct ht_error *ht_source_open_memory(const char *name, struct ht_span bytes,
				       struct ht_source **ret)
{
	ht_owned(ht_source) *source = create(name);
	if (!source)
		return &ht_out_of_memory;
	ht_buffer_add(&source->raw.ahead, bytes.text, bytes.length);
	HT_TRY(ht_buffer_check(&source->raw.ahead));
	HT_TRY(unpack_if_packed(source));
	*ret = ht_take(source);
	return NULL;
}

struct ht_error *ht_source_end_on_interrupt(struct ht_source *source)
{
	if (source->size_bytes)
		return NULL;
	return ht_signals_catch(&source->signals, HT_SIGNAL(SIGINT) | HT_SIGNAL(SIGTERM), 0);
}

bool ht_source_is_silent(const struct ht_source *source, int milliseconds)
{
	struct pollfd input = { source->fd, POLLIN };

	return source->fd >= 0 && source->top->ahead.count == source->top->read_bytes &&
	       poll(&input, 1, milliseconds) == 0;
}

void ht_source_destroy(struct ht_source *source)
{
	if (!source)
		return;
	ht_signals_discard(&source->signals);
	ht_signals_deinit(&source->signals);
	while (source->top != &source->raw) {
		struct ht_layer *layer = source->top;
		source->top = layer->below;
		if (layer->release)
			layer->release(layer);
		ht_buffer_deinit(&layer->ahead);
		free(layer);
	}
	if (source->owns_fd && source->fd >= 0)
		close(source->fd);
	ht_buffer_deinit(&source->raw.ahead);
	free(source);
}

struct ht_error *ht_source_decode_text(struct ht_source *source)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	struct ht_span start;
	struct ht_layer *layer = NULL;

	HT_TRY(peek_magic(source, &start));
	HT_TRY(ht_layer_for_utf16(start, &layer));
	push_layer(source, layer);

	HT_TRY(peek_magic(source, &start));
	if (ht_span_starts_with(start, byte_order_mark)) {
		ht_layer_consume(source->top, strlen(byte_order_mark));
		source->plain = false;
	}
	return NULL;
}

const char *ht_source_name(const struct ht_source *source)
{
	return source->raw.name;
}

struct ht_error *ht_source_peek(struct ht_source *source, size_t size, struct ht_span *ret)
{
	return ht_layer_peek(source->top, size, ret);
}

struct ht_error *ht_source_read(struct ht_source *source, void *room, size_t capacity, size_t *ret)
{
	struct ht_layer *top = source->top;
	struct ht_span unread;

	if (top->ahead.count == top->read_bytes && capacity >= SMALLEST_FILL_BYTES)
		return top->fill(top, room, capacity, ret);
	HT_TRY(ht_layer_peek(top, 1, &unread));
	*ret = HT_MIN(unread.length, capacity);
	memcpy(room, unread.text, *ret);
	ht_layer_consume(top, *ret);
	return NULL;
}

/** @p ret stays false, and nothing is read, if the file cannot be mapped. */
static struct ht_error *scan_mapped(struct ht_source *source, ht_chunk_fn *take, void *context,
				    bool *ret)
{
	for (uint64_t offset = 0; offset < source->size_bytes; offset += WINDOW_BYTES) {
		size_t length = (size_t)HT_MIN(source->size_bytes - offset, WINDOW_BYTES);
		char *window =
			mmap(NULL, length, PROT_READ, MAP_PRIVATE, source->fd, (off_t)offset);
		if (window == MAP_FAILED)
			return *ret ? ht_error_from_errno(errno, "reading %s", source->raw.name) :
				      NULL;
		*ret = true;
		source->done_bytes = offset + length;
		struct ht_error *error = take(context, (struct ht_span){ window, length });
		munmap(window, length);
		HT_TRY(error);
	}
	return NULL;
}

struct ht_error *ht_source_scan(struct ht_source *source, ht_chunk_fn *take, void *context)
{
	ht_cleanup_free char *room = malloc(CHUNK_BYTES);
	bool mapped = false;

	if (!room)
		return &ht_out_of_memory;
	if (source->plain && source->size_bytes >= SMALLEST_MAPPED_BYTES)
		HT_TRY(scan_mapped(source, take, context, &mapped));
	while (!mapped) {
		struct ht_span chunk = { room, 0 };
		HT_TRY(ht_source_read(source, room, CHUNK_BYTES, &chunk.length));
		if (chunk.length == 0)
			break;
		HT_TRY(take(context, chunk));
	}
	return NULL;
}

int ht_source_plain_file(const struct ht_source *source)
{
	return source->plain ? source->fd : -1;
}

double ht_source_progress(const struct ht_source *source)
{
	return source->size_bytes ? (double)source->done_bytes / (double)source->size_bytes : -1;
}
