#include "program/naming/backend.h"

/** Dropped code lies from address 0 up, and no function is longer than this. */
enum { END_OF_DROPPED_CODE = 64 * 1024 };

void ht_foreign_frames_deinit(struct ht_foreign_frames *frames)
{
	ht_vector_deinit(&frames->pending);
	ht_intern_deinit(&frames->given);
	ht_vector_deinit(&frames->shown);
	ht_arena_deinit(&frames->arena);
}

static struct ht_error *show(struct ht_foreign_frames *frames, const char *text, bool is_path,
			     const char **ret)
{
	const struct ht_symbolizer_options *options = &frames->setup->options;
	uint32_t id = 0;

	if (!text || !*text)
		return NULL;
	// A path is keyed with its NUL, so that a function of the same spelling stays apart.
	HT_TRY(ht_intern_add(&frames->given, text, strlen(text) + is_path, &id));
	if (id == frames->shown.count) {
		text = ht_intern_key(&frames->given, id);
		HT_TRY(ht_vector_push(
			&frames->shown,
			is_path ? ht_source_paths_apply(&options->paths, &frames->arena, text) :
				  ht_function_name(&frames->arena, text, options->name_style)));
	}
	*ret = frames->shown.items[id];
	return *ret ? NULL : &ht_out_of_memory;
}

struct ht_error *ht_foreign_frames_add(struct ht_foreign_frames *frames, const char *function,
				       const char *file, uint32_t line)
{
	struct ht_frame frame = { .line = line, .inlined = true };

	HT_TRY(show(frames, function, false, &frame.function));
	// Without a line, the file is a guess from the symbol table.
	HT_TRY(show(frames, line ? file : NULL, true, &frame.file));
	return ht_vector_push(&frames->pending, frame);
}

struct ht_error *ht_foreign_frames_finish(struct ht_foreign_frames *frames,
					  struct ht_lookup *lookup)
{
	const struct ht_backend_setup *setup = frames->setup;
	size_t count = frames->pending.count;

	frames->pending.count = 0;
	// Without debug information binutils names the nearest symbol, however far off or unfit.
	if (count == 0 || (count == 1 && !frames->pending.items[0].file))
		return NULL;
	frames->pending.items[count - 1].inlined = false;
	lookup->frames = ht_arena_copy(&frames->arena, frames->pending.items,
				       count * sizeof(*lookup->frames));
	if (!lookup->frames)
		return &ht_out_of_memory;
	lookup->frame_count = (uint32_t)count;

	if (setup->elf->type != ET_EXEC || lookup->address >= END_OF_DROPPED_CODE)
		return NULL;
	return ht_warn(
		setup->warnings, "doubtful-names",
		"%s has code near address 0, where binutils may take a function that the linker "
		"dropped for a live one; --symbolizer dw does not",
		setup->elf->path);
}
