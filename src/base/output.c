#include "heaptally/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "heaptally/base/signals.h"
#include "heaptally/base/source.h"

enum { DRAFT_ATTEMPTS = 100, HEAD_BYTES = 64 << 10, COPY_BYTES = 1 << 30 };

/** A named file beside the final one. Signals wait until it is renamed or removed. */
struct draft {
	struct ht_signals signals;
	char *path;
};

static void draft_deinit(struct draft *draft)
{
	int cause = errno;

	if (draft->path)
		unlink(draft->path);
	free(draft->path);
	ht_signals_deinit(&draft->signals);
	errno = cause;
}

static int create_draft(struct draft *draft, const char *final_path)
{
	ht_signals_postpone(&draft->signals);
	for (unsigned attempt = 0; attempt < DRAFT_ATTEMPTS; attempt++) {
		char *path = NULL;
		if (asprintf(&path, "%s.%ld-%u.tmp", final_path, (long)getpid(), attempt) < 0)
			return -1;
		int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (fd >= 0) {
			draft->path = path;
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
	ht_scoped(draft) draft = { 0 };
	struct stat old;
	bool exists = stat(path, &old) == 0;

	if (exists && !S_ISREG(old.st_mode))
		return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (exists && access(path, W_OK) != 0)
		return -1;

	// A symbolic link stays, and the file behind it is replaced.
	output->final_path = exists ? realpath(path, NULL) : strdup(path);
	// The draft loses its name on return, so nothing is left of it however the program ends.
	return output->final_path ? create_draft(&draft, output->final_path) : -1;
}

/** Copies what was written to a new file, which takes the final one's place. */
static bool publish(const struct ht_output *output)
{
	ht_scoped(draft) draft = { 0 };
	int fd = create_draft(&draft, output->final_path);
	struct stat old;
	off_t offset = 0;
	ssize_t size = 0;

	if (fd < 0)
		return false;
	if (stat(output->final_path, &old) == 0)
		fchmod(fd, old.st_mode & 0777);
	while ((size = sendfile(fd, fileno(output->stream), &offset, COPY_BYTES)) > 0)
		continue;
	return close(fd) == 0 && size == 0 && rename(draft.path, output->final_path) == 0;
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
	if (!failed && output->final_path)
		failed = !publish(output);
	if (!failed && output->stream != stdout)
		failed = fclose(ht_take(output->stream)) != 0;
	return failed ? ht_error_from_errno(errno ? errno : EIO, "cannot write %s", output->name) :
			NULL;
}

void ht_output_deinit(struct ht_output *output)
{
	if (output->stream && output->stream != stdout)
		fclose(output->stream);
	free(output->final_path);
	*output = (struct ht_output){ 0 };
}

/** The first line that is not blank, a comment or the start of a merge conflict. */
static struct ht_span first_statement(struct ht_span text)
{
	while (text.length > 0) {
		size_t length = ht_span_line_length(text);
		struct ht_span line = ht_span_trim((struct ht_span){ text.text, length });
		if (line.length > 0 && !strchr("#;<", line.text[0]))
			return line;
		text = ht_span_after(text, length + 1);
	}
	return text;
}

struct ht_error *ht_output_check_kind(const char *path, const char *kind)
{
	ht_owned(ht_source) *source = NULL;
	struct ht_span head;
	struct ht_span key;
	struct stat old;

	if (is_standard_output(path) || stat(path, &old) != 0 || !S_ISREG(old.st_mode) ||
	    old.st_size == 0)
		return NULL;
	HT_TRY(ht_source_open_text(path, &source));
	HT_TRY(ht_source_peek(source, HEAD_BYTES, &head));
	head = first_statement(head);
	if (ht_span_split(head, "=", &key, &head) && ht_span_equals(ht_span_trim(key), "format") &&
	    ht_span_equals(ht_span_take_word(&head), "heaptally") &&
	    ht_span_take_words(&head, kind))
		return NULL;
	return ht_error_usage("%s is no %s file, so it is not replaced; name another file, or "
			      "remove this one first",
			      path, kind);
}

static bool is_same_file(const char *input, const struct stat *output)
{
	struct stat in;

	return (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &in) : stat(input, &in)) == 0 &&
	       S_ISREG(in.st_mode) && in.st_dev == output->st_dev && in.st_ino == output->st_ino;
}

bool ht_output_is_input(const char *path, const char *input)
{
	struct stat output;

	return (path ? stat(path, &output) : fstat(STDOUT_FILENO, &output)) == 0 &&
	       is_same_file(input, &output);
}

struct ht_error *ht_output_check_loop(const char *path, const char *input)
{
	if (!is_standard_output(path) || !ht_output_is_input(NULL, input))
		return NULL;
	return ht_error_usage("standard output goes to the input, %s, which would grow for ever; "
			      "write to another file",
			      strcmp(input, "-") == 0 ? "standard input" : input);
}

bool ht_is_capable_terminal(FILE *stream)
{
	const char *kind = getenv("TERM");
	return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}
