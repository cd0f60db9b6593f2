/*
 * Preloaded into the program: fails the allocation whose number FAIL_ALLOCATION gives, and writes
 * the count of all allocations to the file that ALLOCATION_COUNT names.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static atomic_long allocations;
static long failing;

__attribute__((constructor)) static void start(void)
{
	const char *number = getenv("FAIL_ALLOCATION");
	failing = number ? strtol(number, NULL, 10) : 0;
	allocations = 0;
}

__attribute__((destructor)) static void end(void)
{
	long count = allocations;
	const char *path = getenv("ALLOCATION_COUNT");
	FILE *out = path ? fopen(path, "w") : NULL;

	if (out) {
		fprintf(out, "%ld\n", count);
		fclose(out);
	}
}

static bool fails(const void *caller)
{
	static const char in_libdw[] = "(failed in libdw)";
	Dl_info library;

	if (++allocations != failing)
		return false;
	if (dladdr(caller, &library) && strstr(library.dli_fname, "libdw") &&
	    write(STDERR_FILENO, in_libdw, strlen(in_libdw)) < 0)
		abort();
	errno = ENOMEM;
	return true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
void *malloc(size_t size)
{
	return fails(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return fails(__builtin_return_address(0)) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	return fails(__builtin_return_address(0)) ? NULL : __libc_realloc(old, size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
