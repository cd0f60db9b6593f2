/**
 * @file
 * The packets of GDB's remote protocol, as in `$m20000000,400#af`, with their acknowledgements.
 */
#ifndef HT_MEMORY_PACKETS_H
#define HT_MEMORY_PACKETS_H

#include "heaptally/base/buffer.h"
#include "heaptally/base/signals.h"
#include "heaptally/capture/link.h"

enum { HT_MOST_PACKET_BYTES = 1 << 16 };

/** Start with the link's kind and name set, and the rest zeroed. */
struct ht_remote {
	struct ht_link link;
	/** While these are caught, one that is pending shortens every wait. */
	struct ht_signals signals;
	/** Whether a stop reply has come since this was cleared, and named a break- or watchpoint.
	 */
	bool saw_stop;
	bool at_breakpoint;
	/** The last answer, and what the stub printed while it was awaited. */
	struct ht_buffer answer;
	struct ht_buffer printed;

	struct ht_buffer request;
	char received[4096];
	size_t received_start;
	size_t received_end;
};

void ht_remote_deinit(struct ht_remote *remote);

/** Sends a request and waits for its answer. Stop replies that come between are only noted. */
struct ht_error *ht_remote_ask(struct ht_remote *remote, const char *format, ...) HT_PRINTF(2, 3);
/** Sends bytes that are no packet, and waits up to @p seconds for a stop reply, which may not come.
 */
struct ht_error *ht_remote_await_stop(struct ht_remote *remote, const char *bytes, double seconds);
/** Asks why the target has stopped, and waits for the stop reply. */
struct ht_error *ht_remote_ask_why(struct ht_remote *remote);
/** Sends `c`, and waits until the stub has taken it. */
struct ht_error *ht_remote_continue(struct ht_remote *remote);

#endif
