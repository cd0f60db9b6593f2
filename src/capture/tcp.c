#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "heaptally/base/number.h"
#include "heaptally/capture/link.h"

enum { CONNECT_MILLISECONDS = 5000, PROBE_SECONDS = 5 };

/** Gives 0 or an errno. */
static int await_connection(int descriptor, int cancel_descriptor)
{
	struct pollfd events[] = { { descriptor, POLLOUT, 0 }, { cancel_descriptor, POLLIN, 0 } };
	int errnum = 0;
	socklen_t size = sizeof(errnum);

	if (poll(events, HT_COUNT_OF(events), CONNECT_MILLISECONDS) < 0)
		return errno;
	if (!events[0].revents)
		return events[1].revents ? EINTR : ETIMEDOUT;
	return getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &errnum, &size) == 0 ? errnum : errno;
}

/** Commands are typed a byte at a time, and a peer that lost its power must be noticed. */
static void tune(int descriptor)
{
	const int on = 1;
	const int seconds = PROBE_SECONDS;

	setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	setsockopt(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof(seconds));
	setsockopt(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof(seconds));
}

/** Gives 0 or an errno. */
static int connect_to(const struct addrinfo *address, int cancel_descriptor, int *ret)
{
	int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (descriptor < 0)
		return errno;

	int errnum = connect(descriptor, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
	if (errnum == EINPROGRESS)
		errnum = await_connection(descriptor, cancel_descriptor);
	if (errnum) {
		close(descriptor);
		return errnum;
	}
	tune(descriptor);
	*ret = descriptor;
	return 0;
}

static struct ht_error *look_up(const char *name, struct addrinfo **ret)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct ht_span host = ht_span_of(strchr(name, ':') + 1);
	const char *colon = strrchr(host.text, ':');
	uint64_t port = 0;

	if (!colon || colon == host.text || !ht_parse_integer(colon + 1, &port) || port == 0 ||
	    port > UINT16_MAX)
		return ht_error_usage("'%s' is not of the form %.*sHOST:PORT", name,
				      (int)(host.text - name), name);
	host.length = (size_t)(colon - host.text);
	if (ht_span_ends_with(host, "]") && ht_span_take_prefix(&host, "["))
		host.length--;

	ht_cleanup_free char *text = strndup(host.text, host.length);
	if (!text)
		return &ht_out_of_memory;
	int failure = getaddrinfo(text, colon + 1, &hints, ret);
	return failure ? ht_error_input("cannot find %s: %s", name, gai_strerror(failure)) : NULL;
}

struct ht_error *ht_tcp_open(struct ht_link *link, int cancel_descriptor)
{
	struct addrinfo *addresses = NULL;
	int errnum = ENOENT;

	HT_TRY(look_up(link->name, &addresses));
	for (const struct addrinfo *address = addresses; address && errnum;
	     address = address->ai_next)
		errnum = connect_to(address, cancel_descriptor, &link->descriptor);
	freeaddrinfo(addresses);
	return errnum ? ht_error_from_errno(errnum, "cannot connect to %s", link->name) : NULL;
}
