#include "support/unit.h"

#include <string.h>

void fail_with(const char *message, const char *file, int line)
{
	print_error("%s\n", message);
	_fail(file, line);
	abort();
}

void check_error(struct ht_error *error, const char *words, const char *file, int line)
{
	if (!error)
		fail_with("succeeded, but should have failed", file, line);
	if (!strstr(error->message, words)) {
		print_error("expected '%s' in:\n", words);
		fail_with(error->message, file, line);
	}
	ht_error_destroy(error);
}
