#include "heaptally/capture/link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { GRACE_MILLISECONDS = 1000, STEP_MILLISECONDS = 5 };

void ht_link_init(struct ht_link *link, const char *source, struct ht_port_settings port)
{
	bool tcp = ht_span_starts_with(ht_span_of(source), "tcp:");

	*link = (struct ht_link){ tcp ? HT_LINK_TCP : HT_LINK_SERIAL, source, .port = port };
}

static struct ht_error *start_on(struct ht_link *link, int terminal)
{
	const struct ht_spawn spawn = { link->argv, { terminal, terminal, terminal }, true };
	struct termios settings;

	if (fcntl(terminal, F_SETFD, FD_CLOEXEC) != 0 ||
	    fcntl(link->descriptor, F_SETFD, FD_CLOEXEC) != 0 ||
	    fcntl(link->descriptor, F_SETFL, O_NONBLOCK) != 0 ||
	    tcgetattr(terminal, &settings) != 0)
		return ht_error_from_errno(errno, "cannot set up a terminal for %s", link->name);
	cfmakeraw(&settings);
	tcsetattr(terminal, TCSANOW, &settings);
	return ht_process_start(&link->child, &spawn);
}

/** The child gets a pseudo-terminal, since on a pipe its C library would hold the output back. */
static struct ht_error *start_child(struct ht_link *link)
{
	int terminal = -1;

	if (openpty(&link->descriptor, &terminal, NULL, NULL, NULL) != 0)
		return ht_error_from_errno(errno, "cannot open a terminal for %s", link->name);

	struct ht_error *error = start_on(link, terminal);
	close(terminal);
	if (error)
		close(link->descriptor);
	return error;
}

static void end_child(struct ht_link *link, bool by_itself)
{
	if (!by_itself)
		ht_process_signal(&link->child, SIGTERM);
	for (int waited = 0; waited < GRACE_MILLISECONDS && !ht_process_has_ended(&link->child);
	     waited += STEP_MILLISECONDS)
		poll(NULL, 0, STEP_MILLISECONDS);
	// Until the child is collected its id stays taken, so this reaches its own group only.
	ht_process_signal(&link->child, SIGKILL);
	ht_error_destroy(ht_process_wait(&link->child, &link->child_exit));
}

static void disconnect(struct ht_link *link, bool lost)
{
	if (!link->connected)
		return;
	if (link->kind == HT_LINK_SERIAL)
		ht_serial_release(link);
	if (link->kind == HT_LINK_CHILD)
		end_child(link, lost);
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
		HT_TRY(start_child(link));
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

bool ht_link_take_back(const struct ht_link *link)
{
	if (link->kind != HT_LINK_CHILD)
		return false;

	int terminal = ioctl(link->descriptor, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	struct pollfd input = { terminal, POLLIN, 0 };
	if (terminal < 0)
		return false;
	bool unread = poll(&input, 1, 0) > 0 && tcflush(terminal, TCIFLUSH) == 0;
	close(terminal);
	return unread;
}
