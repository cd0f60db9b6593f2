#include "heaptally/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DRAFT_ATTEMPTS = 100 };

/** Creates the draft beside the final file, since rename() cannot cross file systems. */
static int create_draft(struct ht_output *output)
{
	for (unsigned attempt = 0; attempt < DRAFT_ATTEMPTS; attempt++) {
		char *path = NULL;
		if (asprintf(&path, "%s.%ld-%u.tmp", output->final_path, (long)getpid(), attempt) <
		    0)
			return -1;
		int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (fd >= 0) {
			output->draft_path = path;
			return fd;
		}
		free(path);
		if (errno != EEXIST)
			break;
	}
	return -1;
}

static int open_descriptor(struct ht_output *output, const char *path)
{
	struct stat old;
	bool exists = stat(path, &old) == 0;
	if (exists && !S_ISREG(old.st_mode))
		return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (exists && access(path, W_OK) != 0)
		return -1;

	// A symbolic link stays, and the file behind it is replaced.
	output->final_path = exists ? realpath(path, NULL) : strdup(path);
	int fd = output->final_path ? create_draft(output) : -1;
	if (fd >= 0 && exists)
		fchmod(fd, old.st_mode & 0777);
	return fd;
}

static bool is_standard_output(const char *path)
{
	return !path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

struct ht_error *ht_output_open(struct ht_output *output, const char *path)
{
	if (is_standard_output(path)) {
		*output = (struct ht_output){ .stream = stdout, .name = "standard output" };
		return NULL;
	}
	*output = (struct ht_output){ .name = path };
	int fd = open_descriptor(output, path);
	output->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (output->stream)
		return NULL;

	struct ht_error *error = ht_error_from_errno(errno, "cannot write %s", path);
	if (fd >= 0)
		close(fd);
	return error;
}

struct ht_error *ht_output_commit(struct ht_output *output)
{
	bool failed = fflush(output->stream) != 0 || ferror(output->stream);
	if (!failed && output->stream != stdout)
		failed = fclose(ht_take(output->stream)) != 0;
	if (!failed && output->draft_path)
		failed = rename(output->draft_path, output->final_path) != 0;
	if (failed)
		return ht_error_from_errno(errno ? errno : EIO, "cannot write %s", output->name);
	free(ht_take(output->draft_path));
	return NULL;
}

void ht_output_deinit(struct ht_output *output)
{
	if (output->stream && output->stream != stdout)
		fclose(output->stream);
	if (output->draft_path)
		unlink(output->draft_path);
	free(output->draft_path);
	free(output->final_path);
	*output = (struct ht_output){ 0 };
}

bool ht_is_capable_terminal(FILE *stream)
{
	const char *kind = getenv("TERM");
	return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}
