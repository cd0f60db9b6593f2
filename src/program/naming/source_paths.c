/* Turns the paths of the machine that built an ELF into paths of this one. */
#include <string.h>
#include <sys/stat.h>

#include "heaptally/base/buffer.h"
#include "heaptally/base/span.h"
#include "program/naming/backend.h"

static const char separators[] = "/\\";

struct ht_error *ht_source_paths_check(const struct ht_source_paths *paths)
{
	struct stat status;

	for (size_t i = 0; i < paths->prefix_map_count; i++) {
		const char *map = paths->prefix_maps[i];
		if (!strchr(map, '=') || map[0] == '=')
			return ht_error_usage("the prefix map '%s' is not of the form OLD=NEW",
					      map);
	}
	if (paths->root && (stat(paths->root, &status) != 0 || !S_ISDIR(status.st_mode)))
		return ht_error_usage("the source root %s is not a folder", paths->root);
	return NULL;
}

/** Sets @p ret to @p tail below @p folder. A build on Windows leaves backslashes in the tail. */
static void join(struct ht_buffer *ret, const char *folder, const char *tail)
{
	ht_buffer_clear(ret);
	ht_buffer_add_text(ret, folder);
	tail += strspn(tail, separators);
	if (*folder && *tail && folder[strlen(folder) - 1] != '/')
		ht_buffer_add_text(ret, "/");
	for (; *tail; tail++)
		ht_buffer_add(ret, *tail == '\\' ? "/" : tail, 1);
}

static bool map_prefix(const struct ht_source_paths *paths, const char *path, struct ht_buffer *ret)
{
	size_t longest = 0;

	for (size_t i = 0; i < paths->prefix_map_count; i++) {
		const char *map = paths->prefix_maps[i];
		size_t length = strcspn(map, "=");

		if (length < HT_MAX(longest, 1) || strncmp(path, map, length) != 0)
			continue;
		// /build is no prefix of /builder.
		if (strchr(separators, path[length]) || strchr(separators, path[length - 1])) {
			longest = length;
			join(ret, map + length + 1, path + length);
		}
	}
	return longest > 0;
}

static bool find_below(const char *root, const char *path, struct ht_buffer *ret)
{
	struct stat status;

	// The system's string.h is not the project's file of that name.
	if (ht_span_starts_with(ht_span_of(path), "/usr/include/") ||
	    ht_span_starts_with(ht_span_of(path), "/usr/lib/"))
		return false;
	for (const char *tail = path; *tail; tail += strcspn(tail, separators)) {
		tail += strspn(tail, separators);
		if (strspn(tail, ".") == strcspn(tail, separators))
			continue;
		join(ret, root, tail);
		if (stat(ht_buffer_text(ret), &status) == 0 && S_ISREG(status.st_mode))
			return true;
	}
	return false;
}

const char *ht_source_paths_apply(const struct ht_source_paths *paths, struct ht_arena *arena,
				  const char *path)
{
	ht_scoped(ht_buffer) local = { 0 };

	if (map_prefix(paths, path, &local) ||
	    (paths->root && find_below(paths->root, path, &local)))
		path = ht_buffer_text(&local);
	return local.failed ? NULL : ht_arena_copy(arena, path, strlen(path));
}
