#include "heaptally/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAM_COUNT = 3 };

static int spawn_with(const struct ht_spawn *spawn, posix_spawn_file_actions_t *actions,
		      posix_spawnattr_t *attributes, pid_t *ret)
{
	for (int fd = 0; fd < STREAM_COUNT; fd++) {
		if (spawn->stdio[fd] &&
		    posix_spawn_file_actions_adddup2(actions, spawn->stdio[fd], fd))
			return ENOMEM;
	}
	// What we ignore or block would otherwise stay so in the child.
	sigset_t signals;
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigaddset(&signals, SIGINT);
	posix_spawnattr_setsigdefault(attributes, &signals);
	posix_spawnattr_setflags(attributes,
				 (short)(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
					 (spawn->own_group ? POSIX_SPAWN_SETPGROUP : 0)));
	return posix_spawnp(ret, spawn->argv[0], actions, attributes, (char *const *)spawn->argv,
			    environ);
}

bool ht_process_is_installed(const char *program)
{
	const char *folders = getenv("PATH");
	ht_scoped(ht_buffer) path = { 0 };
	bool found = strchr(program, '/');

	while (!found && folders && *folders) {
		size_t length = strcspn(folders, ":");
		ht_buffer_clear(&path);
		ht_buffer_printf(&path, "%.*s/%s", (int)length, folders, program);
		found = access(ht_buffer_text(&path), X_OK) == 0;
		folders += length + (folders[length] == ':');
	}
	return found;
}

struct ht_error *ht_process_start(struct ht_process *process, const struct ht_spawn *spawn)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t pid = 0;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	int errnum = spawn_with(spawn, &actions, &attributes, &pid);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	if (errnum)
		return ht_error_from_errno(errnum, "cannot run %s", spawn->argv[0]);
	*process = (struct ht_process){ pid, spawn->own_group };
	return NULL;
}

struct ht_error *ht_process_wait(struct ht_process *process, struct ht_exit *ret)
{
	int status = 0;
	pid_t pid = process->pid;

	*process = (struct ht_process){ 0 };
	while (wait4(pid, &status, 0, &ret->usage) < 0) {
		if (errno != EINTR)
			return ht_error_from_errno(errno, "waiting for process %ld", (long)pid);
	}
	ret->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	ret->status = ret->signal ? HT_SIGNAL_STATUS_BASE + ret->signal : WEXITSTATUS(status);
	return NULL;
}

bool ht_process_has_ended(const struct ht_process *process)
{
	siginfo_t info = { 0 };
	return waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
	       info.si_pid != 0;
}

void ht_process_signal(const struct ht_process *process, int signal)
{
	if (process->pid > 0)
		kill(process->own_group ? -process->pid : process->pid, signal);
}

void ht_process_deinit(struct ht_process *process)
{
	struct ht_exit ignored;

	if (process->pid > 0) {
		ht_process_signal(process, SIGKILL);
		ht_error_destroy(ht_process_wait(process, &ignored));
	}
}

/** The pipes to a tool's three streams; a closed end is -1. */
struct pipes {
	struct pollfd ours[STREAM_COUNT];
	int theirs[STREAM_COUNT];
};

void ht_close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void pipes_deinit(struct pipes *pipes)
{
	for (int i = 0; i < STREAM_COUNT; i++) {
		ht_close_if_open(&pipes->ours[i].fd);
		ht_close_if_open(&pipes->theirs[i]);
	}
}

static struct ht_error *pipes_open(struct pipes *pipes)
{
	for (int i = 0; i < STREAM_COUNT; i++) {
		bool is_input = i == STDIN_FILENO;
		int ends[2];
		if (pipe2(ends, O_CLOEXEC) != 0)
			return ht_error_from_errno(errno, "cannot make a pipe");
		pipes->ours[i] = (struct pollfd){ ends[is_input], is_input ? POLLOUT : POLLIN, 0 };
		pipes->theirs[i] = ends[!is_input];
		fcntl(ends[is_input], F_SETFL, O_NONBLOCK);
	}
	return NULL;
}

static bool may_retry(ssize_t size)
{
	return size < 0 && (errno == EAGAIN || errno == EINTR);
}

static void feed(struct pollfd *end, struct ht_span *input)
{
	ssize_t size = input->length ? write(end->fd, input->text, input->length) : 0;
	if (size > 0)
		*input = ht_span_after(*input, (size_t)size);
	else if (!may_retry(size))
		ht_close_if_open(&end->fd);
}

static void drain(struct pollfd *end, struct ht_buffer *into)
{
	char room[64 * 1024];
	ssize_t size = read(end->fd, room, sizeof(room));
	if (size > 0)
		ht_buffer_add(into, room, (size_t)size);
	else if (!may_retry(size))
		ht_close_if_open(&end->fd);
}

static struct ht_error *exchange(struct pollfd ends[STREAM_COUNT], struct ht_span input,
				 struct ht_buffer *output, struct ht_buffer *complaint)
{
	while (ends[STDOUT_FILENO].fd >= 0 || ends[STDERR_FILENO].fd >= 0) {
		if (poll(ends, STREAM_COUNT, -1) < 0) {
			if (errno == EINTR)
				continue;
			return ht_error_from_errno(errno, "waiting for a tool");
		}
		if (ends[STDIN_FILENO].revents)
			feed(&ends[STDIN_FILENO], &input);
		if (ends[STDOUT_FILENO].revents)
			drain(&ends[STDOUT_FILENO], output);
		if (ends[STDERR_FILENO].revents)
			drain(&ends[STDERR_FILENO], complaint);
		HT_TRY(ht_buffer_check(output));
	}
	ht_close_if_open(&ends[STDIN_FILENO].fd);
	return NULL;
}

struct ht_error *ht_process_run(const char *const argv[], struct ht_span input,
				struct ht_buffer *ret)
{
	ht_scoped(pipes) pipes = { { { .fd = -1 }, { .fd = -1 }, { .fd = -1 } }, { -1, -1, -1 } };
	ht_scoped(ht_process) process = { 0 };
	ht_scoped(ht_buffer) complaint = { 0 };
	struct ht_spawn spawn = { .argv = argv };
	struct ht_exit end = { 0 };

	HT_TRY(pipes_open(&pipes));
	memcpy(spawn.stdio, pipes.theirs, sizeof(spawn.stdio));
	HT_TRY(ht_process_start(&process, &spawn));
	for (int i = 0; i < STREAM_COUNT; i++)
		ht_close_if_open(&pipes.theirs[i]);
	HT_TRY(exchange(pipes.ours, input, ret, &complaint));
	HT_TRY(ht_process_wait(&process, &end));

	if (end.signal)
		return ht_error_input("%s died: %s", argv[0], strsignal(end.signal));
	const char *said = ht_buffer_text(&complaint);
	if (end.status)
		return ht_error_input("%s failed with exit code %d%s%.*s", argv[0], end.status,
				      *said ? ": " : "", (int)strcspn(said, "\n"), said);
	return NULL;
}
