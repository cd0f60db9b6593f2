#include "heaptally/capture/link.h"

#include <errno.h>
#include <unistd.h>

struct ht_error *ht_link_init(struct ht_link *link, const char *source, uint64_t baud)
{
	bool tcp = ht_span_starts_with(ht_span_of(source), "tcp:");

	*link = (struct ht_link){ .kind = tcp ? HT_LINK_TCP : HT_LINK_SERIAL, .name = source };
	return tcp ? NULL : ht_serial_find_speed(baud, &link->speed);
}

static void disconnect(struct ht_link *link, bool lost)
{
	if (!link->connected)
		return;
	if (link->kind == HT_LINK_SERIAL)
		tcsetattr(link->descriptor, TCSANOW, &link->found_settings);
	if (link->kind == HT_LINK_CHILD)
		ht_console_child_end(link, lost);
	close(link->descriptor);
	link->connected = false;
}

void ht_link_deinit(struct ht_link *link)
{
	disconnect(link, false);
}

struct ht_error *ht_link_connect(struct ht_link *link, int cancel_descriptor)
{
	if (link->kind == HT_LINK_SERIAL)
		HT_TRY(ht_serial_open(link));
	else if (link->kind == HT_LINK_TCP)
		HT_TRY(ht_tcp_open(link, cancel_descriptor));
	else
		HT_TRY(ht_console_child_start(link));
	link->connected = true;
	return NULL;
}

size_t ht_link_read(struct ht_link *link, void *room, size_t capacity)
{
	// Asked before reading, so that the child's last words are not missed.
	bool exited = link->kind == HT_LINK_CHILD && ht_process_has_ended(&link->child);
	ssize_t size = read(link->descriptor, room, capacity);

	if (size > 0)
		return (size_t)size;
	if (size == 0 || exited || (errno != EAGAIN && errno != EINTR))
		disconnect(link, true);
	return 0;
}

bool ht_link_write(const struct ht_link *link, char byte)
{
	return write(link->descriptor, &byte, 1) == 1;
}
