#include "capture/descendants.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "heaptally/base/number.h"

/** `412 (my name) S 400 412 ...`: the parent and the group; the 22nd field is the start time. */
static bool look_up(pid_t pid, struct ht_descendant *ret)
{
	char text[1024];

	snprintf(text, sizeof(text), "/proc/%ld/stat", (long)pid);
	int fd = open(text, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	ssize_t length = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[HT_MAX(length, 0)] = '\0';

	// The name before it may hold blanks and brackets.
	const char *rest = strrchr(text, ')');
	ret->pid = pid;
	// NOLINTNEXTLINE(cert-err34-c): the kernel's numbers fit
	return rest && sscanf(rest,
			      ") %*s %d %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s "
			      "%*s %*s %*s %" SCNu64,
			      &ret->parent, &ret->group, &ret->start_ticks) == 3;
}

static struct ht_error *list_all(struct ht_descendants *ret)
{
	DIR *folder = opendir("/proc");
	struct ht_error *error = NULL;

	if (!folder)
		return NULL;
	for (const struct dirent *entry; !error && (entry = readdir(folder));) {
		struct ht_descendant process;
		uint64_t pid = 0;
		if (ht_parse_integer(entry->d_name, &pid) && look_up((pid_t)pid, &process))
			error = ht_vector_push(ret, process);
	}
	closedir(folder);
	return error;
}

static bool is_listed(const struct ht_descendants *list, const struct ht_descendant *process)
{
	ht_vector_for_each(listed, list) {
		if (listed->pid == process->pid && listed->start_ticks == process->start_ticks)
			return true;
	}
	return false;
}

struct ht_error *ht_descendants_find(struct ht_descendants *descendants, pid_t group)
{
	ht_cleanup_free struct ht_descendants all = { 0 };
	ht_scoped_vector(pid_t) parents = { 0 };

	HT_TRY(list_all(&all));
	ht_vector_for_each(process, &all) {
		if (process->group == group || is_listed(descendants, process))
			HT_TRY(ht_vector_push(&parents, process->pid));
	}
	for (size_t i = 0; i < parents.count; i++) {
		ht_vector_for_each(process, &all) {
			if (process->parent != parents.items[i] || process->group == group ||
			    is_listed(descendants, process))
				continue;
			HT_TRY(ht_vector_push(descendants, *process));
			HT_TRY(ht_vector_push(&parents, process->pid));
		}
	}
	return NULL;
}

void ht_descendants_signal(const struct ht_descendants *descendants, int signal)
{
	ht_vector_for_each(process, descendants) {
		struct ht_descendant now;
		if (look_up(process->pid, &now) && now.start_ticks == process->start_ticks)
			kill(process->pid, signal);
	}
}
