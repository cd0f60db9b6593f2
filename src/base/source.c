#include "heaptally/base/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/source_layer.h"

enum { PEEK_STEP_BYTES = 64 * 1024, MAGIC_BYTES = 4 };

struct ht_source {
	/** The bottom layer, first so that its callbacks can find the source. */
	struct ht_layer raw;
	struct ht_layer *top;
	/** -1 for a source over memory. */
	int fd;
	bool owns_fd;
	/** Whether the top layer gives the bytes of a regular file from its start. */
	bool plain;
	struct ht_span memory;
	uint64_t size_bytes;
	uint64_t done_bytes;
	/** Where the signals arrive that end the input, or -1; and the mask before they were held.
	 */
	int signals;
	sigset_t found_mask;
};

struct ht_error *ht_layer_peek(struct ht_layer *layer, size_t size, struct ht_span *ret)
{
	struct ht_buffer *ahead = &layer->ahead;

	while (ahead->count - layer->read_bytes < size) {
		if (layer->read_bytes) {
			ahead->count -= layer->read_bytes;
			memmove(ahead->items, ahead->items + layer->read_bytes, ahead->count);
			layer->read_bytes = 0;
		}
		size_t filled = 0;
		HT_TRY(ht_vector_reserve(ahead, ahead->count + PEEK_STEP_BYTES));
		HT_TRY(layer->fill(layer, ahead->items + ahead->count, PEEK_STEP_BYTES, &filled));
		if (filled == 0)
			break;
		ahead->count += filled;
	}
	*ret = ht_span_after((struct ht_span){ ahead->items, ahead->count }, layer->read_bytes);
	return NULL;
}

void ht_layer_consume(struct ht_layer *layer, size_t size)
{
	layer->read_bytes += size;
}

/** Waits for input or a signal. The signal stays pending, so that the input stays ended. */
static bool is_interrupted(const struct ht_source *source)
{
	struct pollfd waits[] = { { source->signals, POLLIN }, { source->fd, POLLIN } };

	return source->signals >= 0 && poll(waits, HT_COUNT_OF(waits), -1) > 0 && waits[0].revents;
}

static struct ht_error *fill_from_file(struct ht_layer *layer, char *room, size_t capacity,
				       size_t *ret)
{
	struct ht_source *source = (struct ht_source *)layer;
	ssize_t size = 0;

	while (!is_interrupted(source) && (size = read(source->fd, room, capacity)) < 0) {
		if (errno != EINTR)
			return ht_error_from_errno(errno, "cannot read %s", layer->name);
		size = 0;
	}
	source->done_bytes += (size_t)size;
	*ret = (size_t)size;
	return NULL;
}

static struct ht_error *fill_from_memory(struct ht_layer *layer, char *room, size_t capacity,
					 size_t *ret)
{
	struct ht_source *source = (struct ht_source *)layer;

	*ret = HT_MIN(capacity, source->memory.length);
	if (*ret)
		memcpy(room, source->memory.text, *ret);
	source->memory = ht_span_after(source->memory, *ret);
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
		source->raw.name = name;
		source->top = &source->raw;
		source->fd = source->signals = -1;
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
	source->raw.fill = fill_from_file;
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
	source->raw.fill = fill_from_memory;
	source->memory = bytes;
	HT_TRY(unpack_if_packed(source));
	*ret = ht_take(source);
	return NULL;
}

struct ht_error *ht_source_end_on_interrupt(struct ht_source *source)
{
	sigset_t mask;

	if (source->size_bytes)
		return NULL;
	sigemptyset(&mask);
	sigaddset(&mask, SIGINT);
	sigaddset(&mask, SIGTERM);
	source->signals = signalfd(-1, &mask, SFD_NONBLOCK | SFD_CLOEXEC);
	if (source->signals < 0)
		return ht_error_from_errno(errno, "cannot wait for signals");
	pthread_sigmask(SIG_BLOCK, &mask, &source->found_mask);
	return NULL;
}

static void release_signals(struct ht_source *source)
{
	struct signalfd_siginfo event;

	while (read(source->signals, &event, sizeof(event)) > 0)
		continue;
	close(source->signals);
	pthread_sigmask(SIG_SETMASK, &source->found_mask, NULL);
}

void ht_source_destroy(struct ht_source *source)
{
	if (!source)
		return;
	if (source->signals >= 0)
		release_signals(source);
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
	size_t unread = top->ahead.count - top->read_bytes;

	if (unread == 0)
		return top->fill(top, room, capacity, ret);
	*ret = HT_MIN(unread, capacity);
	memcpy(room, top->ahead.items + top->read_bytes, *ret);
	ht_layer_consume(top, *ret);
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
