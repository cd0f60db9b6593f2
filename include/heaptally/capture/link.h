/**
 * @file
 * The way to a live console: a serial device, a TCP port or a child process.
 *
 * A connected link is one descriptor that never blocks. It may be lost and connected again.
 * Ownership: the source's name and the child's arguments are borrowed. Threading: one thread.
 */
#ifndef HT_CAPTURE_LINK_H
#define HT_CAPTURE_LINK_H

#include <termios.h>

#include "heaptally/base/process.h"

enum ht_link_kind {
	HT_LINK_SERIAL,
	HT_LINK_TCP,
	HT_LINK_CHILD,
};

struct ht_port_settings {
	uint32_t baud;
	bool dtr_off;
	bool rts_off;
};

/** For a child, set the kind, name and argv (which ends with NULL). Else use ht_link_init(). */
struct ht_link {
	enum ht_link_kind kind;
	/** The device, "tcp:HOST:PORT", "gdb:HOST:PORT" or the child's program. */
	const char *name;
	bool connected;
	int descriptor;

	struct ht_port_settings port;
	struct termios found_settings;

	const char *const *argv;
	struct ht_process child;
	/** How the child ended, once the link is disconnected. */
	struct ht_exit child_exit;
};

/** @p source is a device or "tcp:HOST:PORT". Only a device uses @p port. */
void ht_link_init(struct ht_link *link, const char *source, struct ht_port_settings port);
/** Disconnects: a device gets its settings back, and a child is ended with all that it started. */
void ht_link_deinit(struct ht_link *link);

/** Gives up early if @p cancel_descriptor becomes readable. Errors say what to do about them. */
struct ht_error *ht_link_connect(struct ht_link *link, int cancel_descriptor);

/** What has arrived, which may be nothing. A link that was lost is disconnected afterwards. */
size_t ht_link_read(struct ht_link *link, void *room, size_t capacity);
/** Whether the byte was taken. A lost link shows at the next read. */
bool ht_link_write(const struct ht_link *link, char byte);
/** Drops what a child has not read yet, and tells whether there was any. */
bool ht_link_take_back(const struct ht_link *link);

/* Each kind's own part, which sets the descriptor. */
struct ht_error *ht_serial_open(struct ht_link *link);
void ht_serial_release(const struct ht_link *link);
struct ht_error *ht_tcp_open(struct ht_link *link, int cancel_descriptor);

#endif
