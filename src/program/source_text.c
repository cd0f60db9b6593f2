#include "heaptally/program/source_text.h"

#include <string.h>
#include <sys/stat.h>

#include "heaptally/base/lines.h"

enum { LARGEST_FILE_BYTES = 32 << 20 };

struct ht_source_file {
	size_t first_line;
	size_t line_count;
	time_t modified;
};

void ht_source_text_deinit(struct ht_source_text *cache)
{
	ht_intern_deinit(&cache->paths);
	ht_vector_deinit(&cache->files);
	ht_vector_deinit(&cache->lines);
	ht_arena_deinit(&cache->arena);
}

static struct ht_error *read_lines(struct ht_source_text *cache, const char *path)
{
	ht_owned(ht_source) *source = NULL;
	size_t room_bytes = LARGEST_FILE_BYTES;

	HT_TRY(ht_source_open_text(path, &source));
	ht_scoped(ht_lines) lines = { .source = source };
	for (;;) {
		struct ht_span line = { 0 };

		HT_TRY(ht_lines_next(&lines, &line));
		if (!line.text || line.length >= room_bytes)
			return NULL;
		room_bytes -= line.length + 1;
		line = ht_span_trim(line);
		char *copy = ht_arena_copy(&cache->arena, line.text, line.length);
		if (!copy)
			return &ht_out_of_memory;
		for (char *tab = copy; (tab = strchr(tab, '\t'));)
			*tab = ' ';
		HT_TRY(ht_vector_push(&cache->lines, copy));
	}
}

static struct ht_error *load(struct ht_source_text *cache, const char *path)
{
	struct ht_source_file file = { .first_line = cache->lines.count };
	struct stat status;

	// The files of /proc claim to be empty, and "-" would be taken for standard input.
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
	    strcmp(path, "-") != 0) {
		struct ht_error *error = read_lines(cache, path);
		if (error == &ht_out_of_memory)
			return error;
		ht_error_destroy(error);
		file.line_count = cache->lines.count - file.first_line;
		file.modified = status.st_mtime;
	}
	return ht_vector_push(&cache->files, file);
}

struct ht_error *ht_source_text_line(struct ht_source_text *cache, const char *path, uint32_t line,
				     struct ht_source_line *ret)
{
	uint32_t id = 0;

	HT_TRY(ht_intern_add(&cache->paths, path, strlen(path), &id));
	if (id == cache->files.count)
		HT_TRY(load(cache, path));

	const struct ht_source_file *file = &cache->files.items[id];
	bool exists = line >= 1 && line <= file->line_count;
	*ret = (struct ht_source_line){ exists ? cache->lines.items[file->first_line + line - 1] :
						 NULL,
					file->modified };
	return NULL;
}
