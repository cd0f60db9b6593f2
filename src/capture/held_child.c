#include "capture/held_child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { EXIT_NOT_RUN = 127 };

static void reset_signals(void)
{
	sigset_t none;

	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void redirect_streams(bool passes_input)
{
	// Outside the terminal's foreground group, a read from it would stop the child for good.
	if (!passes_input || isatty(STDIN_FILENO)) {
		int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
		if (nothing >= 0)
			dup2(nothing, STDIN_FILENO);
	}
	dup2(STDERR_FILENO, STDOUT_FILENO);
}

__attribute__((noreturn)) static void wait_then_exec(int gate, const char *const argv[],
						     const char *const variables[])
{
	char go = 0;

	for (; variables && *variables; variables++)
		putenv((char *)*variables);
	if (read(gate, &go, 1) == 1) {
		execvp(argv[0], (char *const *)argv);
		int errnum = errno;
		send(gate, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	}
	_exit(EXIT_NOT_RUN);
}

struct ht_error *ht_held_child_start(struct ht_held_child *child, const char *const argv[],
				     const char *const variables[], bool passes_input)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return ht_error_from_errno(errno, "cannot run %s", argv[0]);
	pid_t pid = fork();
	if (pid == 0) {
		close(ends[0]);
		setpgid(0, 0);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		reset_signals();
		redirect_streams(passes_input);
		wait_then_exec(ends[1], argv, variables);
	}
	int errnum = errno;
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return ht_error_from_errno(errnum, "cannot run %s", argv[0]);
	}
	// On both sides, so that the group exists whichever runs first.
	setpgid(pid, pid);
	*child = (struct ht_held_child){ { pid, true }, argv[0], ends[0], true };
	return NULL;
}

static void close_gate(struct ht_held_child *child)
{
	if (child->held)
		close(child->gate);
	child->held = false;
}

struct ht_error *ht_held_child_release(struct ht_held_child *child)
{
	int errnum = 0;

	// A good exec closes the other end, and leaves errnum at 0.
	if (send(child->gate, "", 1, MSG_NOSIGNAL) != 1 ||
	    recv(child->gate, &errnum, sizeof(errnum), MSG_WAITALL) < 0)
		errnum = ECHILD;
	close_gate(child);
	return errnum ? ht_error_from_errno(errnum, "cannot run %s", child->program) : NULL;
}

void ht_held_child_deinit(struct ht_held_child *child)
{
	close_gate(child);
	ht_process_deinit(&child->process);
}
