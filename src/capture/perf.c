#include "heaptally/capture/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "capture/descendants.h"
#include "heaptally/base/clock.h"
#include "heaptally/base/signals.h"

enum {
	MOST_ARGUMENTS = 24,
	COMPLAINT_BYTES = 4096,
	LONGEST_WAIT_SECONDS = 3600,
	EXIT_NOT_RUN = 127
};

/** How long a command may take to end after SIGTERM. */
static const double grace_seconds = 2;

/*
 * perf is given `cat` as its workload, which it starts only once it samples the command. An echo
 * from cat therefore says that perf is ready, and the end of cat's input makes perf finish its
 * file, even if we are killed. Unlike --control, that works with every version of perf.
 */
struct session {
	struct ht_process command;
	/** The socket that the command waits on, and reports a failed exec through. */
	int gate;
	struct ht_process perf;
	/** Our end of cat's input and output. */
	int echo;
	/** A file in memory that takes what perf says. */
	int complaint;
	struct ht_signals signals;
	int interrupted_by;
};

static void session_deinit(struct session *session)
{
	ht_close_if_open(&session->gate);
	ht_process_deinit(&session->command);
	ht_process_deinit(&session->perf);
	ht_close_if_open(&session->echo);
	ht_close_if_open(&session->complaint);
	ht_signals_deinit(&session->signals);
}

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

/** Forks the command, which waits just before its exec so that perf can attach to it first. */
static struct ht_error *start_held(struct session *session, const struct ht_perf_request *request)
{
	const char *const *argv = request->argv;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return ht_error_from_errno(errno, "cannot run %s", argv[0]);
	pid_t pid = fork();
	if (pid == 0) {
		close(ends[0]);
		setpgid(0, 0);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		reset_signals();
		redirect_streams(request->passes_input);
		wait_then_exec(ends[1], argv, request->variables);
	}
	int errnum = errno;
	close(ends[1]);
	session->gate = ends[0];
	if (pid < 0)
		return ht_error_from_errno(errnum, "cannot run %s", argv[0]);
	// On both sides, so that the group exists whichever runs first.
	setpgid(pid, pid);
	session->command = (struct ht_process){ pid, true };
	return NULL;
}

static struct ht_error *release(struct session *session, const char *program)
{
	int errnum = 0;

	// A good exec closes the other end, and leaves errnum at 0.
	if (send(session->gate, "", 1, MSG_NOSIGNAL) != 1 ||
	    recv(session->gate, &errnum, sizeof(errnum), MSG_WAITALL) < 0)
		errnum = ECHILD;
	ht_close_if_open(&session->gate);
	return errnum ? ht_error_from_errno(errnum, "cannot run %s", program) : NULL;
}

/** Waits for a signal, for @p fd (if not -1) or for @p deadline. Tells whether @p fd is ready. */
static bool await_event(struct session *session, int fd, double deadline)
{
	struct pollfd ends[] = { { session->signals.descriptor, POLLIN, 0 }, { fd, POLLIN, 0 } };
	double left_seconds = fmin(fmax(deadline - ht_clock_seconds(), 0), LONGEST_WAIT_SECONDS);

	poll(ends, HT_COUNT_OF(ends), (int)ceil(left_seconds * 1000));
	for (int number; (number = ht_signals_next(&session->signals));) {
		if (number != SIGCHLD)
			session->interrupted_by = number;
	}
	return ends[1].revents != 0;
}

static struct ht_error *spawn_perf(struct session *session, const struct ht_perf_request *request,
				   int their_echo)
{
	char pid[32];
	char frequency[32];
	char delay[32];
	const char *graph = request->call_graph;
	const char *const options[][2] = {
		{ "-o", request->output_path },
		{ "-p", pid },
		{ "-e", request->event },
		{ "-F", request->frequency_hz ? frequency : NULL },
		{ "-D", request->delay_seconds > 0 ? delay : NULL },
		{ "--call-graph", graph && strcmp(graph, "none") != 0 ? graph : NULL },
	};
	const char *argv[MOST_ARGUMENTS] = { "perf", "record" };
	size_t count = 2;

	snprintf(pid, sizeof(pid), "%ld", (long)session->command.pid);
	snprintf(frequency, sizeof(frequency), "%u", request->frequency_hz);
	snprintf(delay, sizeof(delay), "%.0f", ceil(request->delay_seconds * 1000));
	for (size_t i = 0; i < HT_COUNT_OF(options); i++) {
		if (options[i][1]) {
			argv[count++] = options[i][0];
			argv[count++] = options[i][1];
		}
	}
	argv[count++] = "--";
	argv[count++] = "cat";

	struct ht_spawn spawn = { argv, { their_echo, their_echo, session->complaint }, true };
	struct ht_error *error = ht_process_start(&session->perf, &spawn);
	if (!error || error->errnum != ENOENT)
		return error;
	ht_error_destroy(error);
	return ht_error_input("perf is not on PATH; install it (Debian: apt install linux-perf; "
			      "Ubuntu: linux-tools-generic; Fedora: perf)");
}

static struct ht_error *start_perf(struct session *session, const struct ht_perf_request *request)
{
	int ends[2];

	session->complaint = memfd_create("perf-errors", MFD_CLOEXEC);
	if (session->complaint < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return ht_error_from_errno(errno, "cannot run perf");
	session->echo = ends[0];
	send(session->echo, "", 1, MSG_NOSIGNAL);
	struct ht_error *error = spawn_perf(session, request, ends[1]);
	close(ends[1]);
	return error;
}

static bool await_perf_ready(struct session *session)
{
	while (!session->interrupted_by && !ht_process_has_ended(&session->perf)) {
		char byte = 1;
		if (!await_event(session, session->echo, INFINITY))
			continue;
		if (read(session->echo, &byte, 1) != 1)
			return false;
		if (byte == '\0')
			return true;
	}
	return false;
}

/** The first lines of perf's complaint that say something, as one line. */
static void add_gist(struct ht_buffer *gist, const char *said)
{
	for (unsigned kept = 0; *said && kept < 3; said += *said == '\n') {
		size_t length = strcspn(said, "\n");
		struct ht_span line = ht_span_trim((struct ht_span){ said, length });
		said += length;
		if (ht_span_starts_with(line, "Usage:"))
			return;
		if (line.length && !ht_span_equals(line, "Error:") &&
		    !ht_span_starts_with(line, "[ perf record:"))
			ht_buffer_printf(gist, "%s%.*s", kept++ ? " " : "", HT_SPAN_ARGS(line));
	}
}

static struct ht_error *explain_failure(const struct session *session, struct ht_exit end)
{
	char said[COMPLAINT_BYTES] = "";
	ht_scoped(ht_buffer) gist = { 0 };

	if (pread(session->complaint, said, sizeof(said) - 1, 0) < 0)
		said[0] = '\0';
	if (strstr(said, "error mapping pages"))
		return ht_error_input("perf may not lock enough memory for its buffers; raise the "
				      "limit with 'sudo sysctl kernel.perf_event_mlock_kb=2048'");
	if (strstr(said, "perf_event_paranoid setting") || strstr(said, "No permission to") ||
	    strstr(said, "not have permission") || strstr(said, "Operation not permitted"))
		return ht_error_input("perf is not permitted to record here; allow it with "
				      "'sudo sysctl kernel.perf_event_paranoid=1', and start a "
				      "container with '--cap-add PERFMON'");
	if (strstr(said, "not found for kernel"))
		return ht_error_input("perf is not installed for this kernel; install it with "
				      "'apt install linux-tools-$(uname -r)'");
	if (end.signal)
		return ht_error_input("perf record died: %s", strsignal(end.signal));
	add_gist(&gist, said);
	return ht_error_input("perf record failed with exit code %d%s%s", end.status,
			      gist.count ? ": " : "", ht_buffer_text(&gist));
}

static struct ht_error *stop_command(struct session *session)
{
	const struct ht_process *command = &session->command;
	double deadline = ht_clock_seconds() + grace_seconds;
	ht_cleanup_free struct ht_descendants strays = { 0 };

	// Before any parent ends, and again for those started since.
	HT_TRY(ht_descendants_find(&strays, command->pid));
	ht_process_signal(command, SIGTERM);
	ht_descendants_signal(&strays, SIGTERM);
	while (!ht_process_has_ended(command) && ht_clock_seconds() < deadline)
		await_event(session, -1, deadline);
	struct ht_error *error = ht_descendants_find(&strays, command->pid);
	ht_process_signal(command, SIGKILL);
	ht_descendants_signal(&strays, SIGKILL);
	return error;
}

static struct ht_error *run_command(struct session *session, const struct ht_perf_request *request,
				    struct ht_perf_outcome *ret)
{
	struct ht_process *command = &session->command;
	double started = ht_clock_seconds();
	double deadline = request->duration_seconds > 0 ?
				  started + request->delay_seconds + request->duration_seconds :
				  INFINITY;

	HT_TRY(release(session, request->argv[0]));
	while (!ht_process_has_ended(command)) {
		ret->timed_out = ht_clock_seconds() >= deadline;
		if (ret->timed_out || session->interrupted_by ||
		    ht_process_has_ended(&session->perf)) {
			HT_TRY(stop_command(session));
			break;
		}
		await_event(session, -1, deadline);
	}
	ret->wall_seconds = ht_clock_seconds() - started;
	return ht_process_wait(command, &ret->exit);
}

static struct ht_error *record(struct session *session, const struct ht_perf_request *request,
			       struct ht_perf_outcome *ret)
{
	struct ht_exit end = { 0 };

	// If it were left ignored, the kernel would collect our children and their usage.
	signal(SIGCHLD, SIG_DFL);
	HT_TRY(ht_signals_catch(&session->signals, HT_SIGNAL(SIGCHLD), HT_STOP_SIGNALS));
	HT_TRY(start_held(session, request));
	HT_TRY(start_perf(session, request));
	bool ready = await_perf_ready(session);
	if (ready)
		HT_TRY(run_command(session, request, ret));
	else if (session->interrupted_by)
		return ht_error_input("stopped before the recording began");

	ht_close_if_open(&session->echo);
	HT_TRY(ht_process_wait(&session->perf, &end));
	await_event(session, -1, 0);
	ret->interrupted_by = session->interrupted_by;
	// When perf sees the command end first, it ends cat with SIGTERM and then itself likewise.
	return ready && (end.status == 0 || end.signal == SIGTERM) ? NULL :
								     explain_failure(session, end);
}

struct ht_error *ht_perf_record(const struct ht_perf_request *request, struct ht_perf_outcome *ret)
{
	struct session session = { .gate = -1, .echo = -1, .complaint = -1 };

	*ret = (struct ht_perf_outcome){ 0 };
	struct ht_error *error = record(&session, request, ret);
	session_deinit(&session);
	if (error)
		unlink(request->output_path);
	return error;
}
