#include "cli/mapped.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/context.h"

enum { SMALLEST_BYTES = 1 << 20, WINDOW_BYTES = 4 << 20 };

static void end_on_lost_page(int signal)
{
	static const char message[] = "heaptally: error: the log shrank, or its disk failed, while "
				      "it was being read\n";

	(void)signal;
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(HT_EXIT_INPUT);
}

static struct ht_error *read_windows(int file, off_t size, const char *name, ht_window_fn *take,
				     void *context, bool *ret)
{
	for (off_t offset = 0; offset < size; offset += WINDOW_BYTES) {
		size_t length = (size_t)HT_MIN(size - offset, WINDOW_BYTES);
		char *window = mmap(NULL, length, PROT_READ, MAP_PRIVATE, file, offset);
		if (window == MAP_FAILED)
			return *ret ? ht_error_from_errno(errno, "reading %s", name) : NULL;
		*ret = true;
		struct ht_error *error = take(context, (struct ht_span){ window, length },
					      ((double)offset + (double)length) / (double)size);
		munmap(window, length);
		if (error)
			return error;
	}
	return NULL;
}

struct ht_error *ht_mapped_read(int file, const char *name, ht_window_fn *take, void *context,
				bool *ret)
{
	struct sigaction ours = { .sa_handler = end_on_lost_page };
	struct sigaction before;
	struct stat status;

	*ret = false;
	if (file < 0 || fstat(file, &status) != 0 || status.st_size < SMALLEST_BYTES ||
	    sigaction(SIGBUS, &ours, &before) != 0)
		return NULL;
	struct ht_error *error = read_windows(file, status.st_size, name, take, context, ret);
	sigaction(SIGBUS, &before, NULL);
	return error;
}
