/*
 * An emulator or simulator as the console. It gets a pseudo-terminal rather than pipes, on which
 * its C library would hold the output back.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <unistd.h>

#include "heaptally/capture/link.h"

enum { GRACE_MILLISECONDS = 1000, STEP_MILLISECONDS = 5 };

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

struct ht_error *ht_console_child_start(struct ht_link *link)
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

void ht_console_child_end(struct ht_link *link, bool by_itself)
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
