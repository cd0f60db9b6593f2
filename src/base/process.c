#include "heaptally/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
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

void ht_close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/** A tool's input and errors are files in memory, so it can block only on its output's pipe. */
struct streams {
	int input;
	int output[2];
	int errors;
};

static void streams_deinit(struct streams *streams)
{
	ht_close_if_open(&streams->input);
	ht_close_if_open(&streams->output[0]);
	ht_close_if_open(&streams->output[1]);
	ht_close_if_open(&streams->errors);
}

static struct ht_error *read_all(int fd, struct ht_buffer *into)
{
	char room[64 * 1024];

	for (ssize_t size;
	     !into->failed && (size = TEMP_FAILURE_RETRY(read(fd, room, sizeof(room)))) > 0;)
		ht_buffer_add(into, room, (size_t)size);
	return ht_buffer_check(into);
}

struct ht_error *ht_process_run(const char *const argv[], struct ht_span input,
				struct ht_buffer *ret)
{
	ht_scoped(streams) streams = { memfd_create("input", MFD_CLOEXEC),
				       { -1, -1 },
				       memfd_create("errors", MFD_CLOEXEC) };
	ht_scoped(ht_process) process = { 0 };
	ht_scoped(ht_buffer) complaint = { 0 };
	struct ht_exit end = { 0 };

	if (streams.input < 0 || streams.errors < 0 || pipe2(streams.output, O_CLOEXEC) != 0 ||
	    (input.length &&
	     pwrite(streams.input, input.text, input.length, 0) != (ssize_t)input.length))
		return ht_error_from_errno(errno, "cannot run %s", argv[0]);
	struct ht_spawn spawn = { argv, { streams.input, streams.output[1], streams.errors } };
	HT_TRY(ht_process_start(&process, &spawn));
	ht_close_if_open(&streams.output[1]);
	HT_TRY(read_all(streams.output[0], ret));
	HT_TRY(ht_process_wait(&process, &end));
	lseek(streams.errors, 0, SEEK_SET);
	HT_TRY(read_all(streams.errors, &complaint));

	if (end.signal)
		return ht_error_input("%s died: %s", argv[0], strsignal(end.signal));
	const char *said = ht_buffer_text(&complaint);
	if (end.status)
		return ht_error_input("%s failed with exit code %d%s%.*s", argv[0], end.status,
				      *said ? ": " : "", (int)strcspn(said, "\n"), said);
	return NULL;
}
