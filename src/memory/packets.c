#include "memory/packets.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/socket.h>

#include "heaptally/base/clock.h"
#include "memory/loading.h"

enum { RUN_LENGTH_BASE = 29, MOST_REPEATS = 5 };

static const double answer_seconds = 5;
/* After Ctrl-C an answer that is on its way is still awaited, so that the next request is heard. */
static const double interrupted_seconds = 0.5;

enum event { EVENT_SILENCE, EVENT_ACK, EVENT_NAK, EVENT_PACKET, EVENT_GARBLED };

void ht_remote_deinit(struct ht_remote *remote)
{
	ht_link_deinit(&remote->link);
	ht_buffer_deinit(&remote->answer);
	ht_buffer_deinit(&remote->printed);
	ht_buffer_deinit(&remote->request);
	ht_signals_deinit(&remote->signals);
}

static bool is_interrupted(const struct ht_remote *remote)
{
	struct pollfd event = { remote->signals.descriptor, POLLIN };

	return remote->signals.blocked && poll(&event, 1, 0) > 0;
}

static struct ht_error *lost(const struct ht_remote *remote)
{
	return ht_error_input("%s closed the connection", remote->link.name);
}

static struct ht_error *transmit(struct ht_remote *remote, const char *bytes)
{
	size_t size = strlen(bytes);

	if (!remote->link.connected ||
	    send(remote->link.descriptor, bytes, size, MSG_NOSIGNAL) != (ssize_t)size)
		return lost(remote);
	return NULL;
}

/** The next byte, or -1 if none comes by @p deadline or the connection is lost. */
static int next_byte(struct ht_remote *remote, double *deadline)
{
	bool watch_signals = remote->signals.blocked;

	while (remote->received_start == remote->received_end) {
		struct pollfd events[] = { { remote->link.descriptor, POLLIN },
					   { remote->signals.descriptor, POLLIN } };
		double seconds = *deadline - ht_clock_seconds();

		if (!remote->link.connected || seconds <= 0)
			return -1;
		poll(events, watch_signals ? 2 : 1, (int)ceil(1000 * seconds));
		if (events[1].revents) {
			*deadline = fmin(*deadline, ht_clock_seconds() + interrupted_seconds);
			watch_signals = false;
		}
		remote->received_start = 0;
		remote->received_end =
			ht_link_read(&remote->link, remote->received, sizeof(remote->received));
	}
	return (unsigned char)remote->received[remote->received_start++];
}

/** Reads what follows a '$'. "0* " is a 0 and three more. */
static enum event read_packet(struct ht_remote *remote, double *deadline)
{
	struct ht_buffer *answer = &remote->answer;
	uint8_t sum = 0;
	uint8_t stated = 0;
	bool repeats = false;
	int byte = 0;

	ht_buffer_clear(answer);
	while ((byte = next_byte(remote, deadline)) >= 0 && byte != '#') {
		char last = (char)(answer->count ? answer->items[answer->count - 1] : 0);
		sum += (uint8_t)byte;
		if (answer->count > HT_MOST_PACKET_BYTES)
			return EVENT_GARBLED;
		for (int i = 0; repeats && i < byte - RUN_LENGTH_BASE; i++)
			ht_buffer_add(answer, &last, 1);
		if (!repeats && byte != '*')
			ht_buffer_add(answer, &(char){ (char)byte }, 1);
		repeats = !repeats && byte == '*';
	}
	char digits[2] = { (char)next_byte(remote, deadline) };
	digits[1] = (char)next_byte(remote, deadline);
	if (byte < 0)
		return EVENT_SILENCE;
	if (!ht_hex_decode((struct ht_span){ digits, 2 }, &stated) || stated != sum)
		return EVENT_GARBLED;
	return EVENT_PACKET;
}

static enum event next_event(struct ht_remote *remote, double *deadline)
{
	for (int byte; (byte = next_byte(remote, deadline)) >= 0;) {
		if (byte == '$')
			return read_packet(remote, deadline);
		if (byte == '+' || byte == '-')
			return byte == '+' ? EVENT_ACK : EVENT_NAK;
	}
	return EVENT_SILENCE;
}

/** Notes a packet that answers no question: a stop reply, "T05hwbreak:;", or text, "O6869". */
static bool take_notice(struct ht_remote *remote)
{
	struct ht_span packet = ht_buffer_span(&remote->answer);
	uint8_t byte = 0;

	if (packet.length < 3 || !strchr("OST", packet.text[0]) ||
	    !ht_hex_decode((struct ht_span){ packet.text + 1, 2 }, &byte))
		return false;
	if (packet.text[0] != 'O') {
		remote->saw_stop = true;
		remote->at_breakpoint |=
			ht_span_find(packet, "break:") || ht_span_find(packet, "watch:");
		return true;
	}
	for (size_t i = 1; i + 1 < packet.length && remote->printed.count < HT_MOST_PACKET_BYTES;
	     i += 2) {
		if (ht_hex_decode((struct ht_span){ packet.text + i, 2 }, &byte))
			ht_buffer_add(&remote->printed, &byte, 1);
	}
	return true;
}

enum awaited { AWAIT_ANSWER, AWAIT_STOP, AWAIT_ACK };

/** Sets @p ret if what is awaited came within @p seconds. */
static struct ht_error *await(struct ht_remote *remote, enum awaited awaited, double seconds,
			      bool *ret)
{
	double deadline = ht_clock_seconds() + seconds;

	*ret = false;
	for (unsigned repeats = 0; !*ret;) {
		enum event event = next_event(remote, &deadline);
		HT_TRY(ht_buffer_check(&remote->answer));
		if (event == EVENT_SILENCE)
			return remote->link.connected ? NULL : lost(remote);
		if ((event == EVENT_NAK || event == EVENT_GARBLED) && ++repeats > MOST_REPEATS)
			return ht_error_input("%s garbles every packet; is it a GDB stub?",
					      remote->link.name);
		if (event == EVENT_NAK)
			HT_TRY(transmit(remote, ht_buffer_text(&remote->request)));
		// QEMU halts again at any byte that comes after `c`, even a late acknowledgement.
		if (awaited == AWAIT_ACK) {
			*ret = event == EVENT_ACK;
		} else if (event == EVENT_GARBLED) {
			HT_TRY(transmit(remote, "-"));
		} else if (event == EVENT_PACKET) {
			HT_TRY(transmit(remote, "+"));
			bool answers = !take_notice(remote);
			*ret = awaited == AWAIT_STOP ? remote->saw_stop : answers;
		}
	}
	return NULL;
}

static struct ht_error *exchange(struct ht_remote *remote, const char *text, enum awaited awaited)
{
	uint8_t sum = 0;
	bool came = false;

	for (const char *c = text; *c; c++)
		sum += (uint8_t)*c;
	ht_buffer_clear(&remote->request);
	ht_buffer_clear(&remote->printed);
	ht_buffer_printf(&remote->request, "$%s#%02x", text, sum);
	HT_TRY(ht_buffer_check(&remote->request));
	HT_TRY(transmit(remote, ht_buffer_text(&remote->request)));
	HT_TRY(await(remote, awaited, answer_seconds, &came));
	if (came)
		return NULL;
	return ht_error_input("%s does not answer; is it a GDB stub, with no debugger attached?",
			      remote->link.name);
}

struct ht_error *ht_remote_ask(struct ht_remote *remote, const char *format, ...)
{
	char text[64];
	va_list arguments;

	if (is_interrupted(remote))
		return ht_error_from_errno(EINTR, "reading %s", remote->link.name);
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return exchange(remote, text, AWAIT_ANSWER);
}

struct ht_error *ht_remote_await_stop(struct ht_remote *remote, const char *bytes, double seconds)
{
	bool came = false;

	remote->saw_stop = false;
	ht_buffer_clear(&remote->request);
	HT_TRY(transmit(remote, bytes));
	return await(remote, AWAIT_STOP, seconds, &came);
}

struct ht_error *ht_remote_ask_why(struct ht_remote *remote)
{
	remote->saw_stop = false;
	return exchange(remote, "?", AWAIT_STOP);
}

struct ht_error *ht_remote_continue(struct ht_remote *remote)
{
	return exchange(remote, "c", AWAIT_ACK);
}
