/* The back end that runs a toolchain's addr2line, once for each batch. */
#include <inttypes.h>
#include <string.h>

#include "heaptally/base/process.h"
#include "program/naming/backend.h"

struct backend {
	const char *tool;
	struct ht_foreign_frames frames;
};

static void backend_close(void *context)
{
	struct backend *backend = context;

	ht_foreign_frames_deinit(&backend->frames);
}

static struct ht_error *backend_open(void *context, const struct ht_backend_setup *setup)
{
	struct backend *backend = context;

	backend->frames.setup = setup;
	backend->tool = ht_arena_printf(&backend->frames.arena, "%saddr2line",
					setup->options.tool_prefix ?: "");
	return backend->tool ? NULL : &ht_out_of_memory;
}

/** Ends the next line with a NUL and gives it; NULL at the end, or if it is cut short. */
static char *take_line(char **rest)
{
	char *line = *rest;
	char *end = line ? strchr(line, '\n') : NULL;

	if (!end)
		return NULL;
	*rest = end + 1;
	end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
	return line;
}

/** @p place reads "FILE:LINE", perhaps with " (discriminator N)"; '?' stands for unknown. */
static struct ht_error *add_frame(struct backend *backend, const char *function, char *place)
{
	char *colon = strrchr(place, ':');
	uint64_t line = 0;

	if (colon) {
		struct ht_span digits = ht_span_of(colon + 1);
		ht_span_take_decimal(&digits, &line);
		*colon = '\0';
	}
	return ht_foreign_frames_add(&backend->frames, strcmp(function, "??") ? function : NULL,
				     strcmp(place, "??") ? place : NULL, (uint32_t)line);
}

static bool is_echo(const char *line, uint64_t address)
{
	struct ht_span rest = ht_span_of(line ?: "");
	uint64_t echoed = 0;

	return ht_span_take_prefix(&rest, "0x") && ht_span_take_hex(&rest, &echoed) &&
	       rest.length == 0 && echoed == address;
}

/** Each answer is the address, then two lines for each frame. */
static struct ht_error *read_answers(struct backend *backend, char *rest, uint64_t base,
				     struct ht_lookup *lookups, size_t count)
{
	const char *line = take_line(&rest);

	for (size_t i = 0; i < count; i++) {
		bool sound = is_echo(line, lookups[i].address - base);

		while (sound && (line = take_line(&rest)) && strncmp(line, "0x", 2) != 0) {
			char *place = take_line(&rest);
			sound = place && strchr(place, ':');
			if (sound)
				HT_TRY(add_frame(backend, line, place));
		}
		if (!sound || backend->frames.pending.count == 0)
			return ht_error_input("%s gave no usable answer for 0x%" PRIx64 " in %s",
					      backend->tool, lookups[i].address,
					      backend->frames.setup->debug->path);
		HT_TRY(ht_foreign_frames_finish(&backend->frames, &lookups[i]));
	}
	return NULL;
}

/** With @p section, the tool is asked for offsets into that. */
static struct ht_error *run_tool(struct backend *backend, const struct ht_code *section,
				 struct ht_lookup *lookups, size_t count)
{
	const struct ht_elf *elf = backend->frames.setup->debug;
	ht_scoped(ht_arena) words = { 0 };
	ht_scoped(ht_buffer) questions = { 0 };
	ht_scoped(ht_buffer) answers = { 0 };
	uint64_t base = section ? section->address : 0;
	// Joined to their options, since binutils reads a word that starts with @ as a file of
	// options.
	const char *argv[] = {
		backend->tool,
		"-a",
		"-f",
		"-i",
		ht_arena_printf(&words, "--exe=%s", elf->path),
		section ? ht_arena_printf(&words, "--section=%s", section->name) : NULL,
		NULL,
	};
	if (!argv[4] || (section && !argv[5]))
		return &ht_out_of_memory;

	for (size_t i = 0; i < count; i++)
		ht_buffer_printf(&questions, "0x%" PRIx64 "\n", lookups[i].address - base);
	HT_TRY(ht_buffer_check(&questions));
	struct ht_error *error = ht_process_run(
		argv, (struct ht_span){ questions.items, questions.count }, &answers);
	if (error)
		return ht_error_wrap(error, "naming the addresses of %s", elf->path);
	return read_answers(backend, answers.items, base, lookups, count);
}

static struct ht_error *backend_name(void *context, struct ht_lookup *lookups, size_t count)
{
	struct backend *backend = context;
	const struct ht_elf *elf = backend->frames.setup->debug;

	if (elf->type != ET_REL)
		return run_tool(backend, NULL, lookups, count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		const struct ht_code *code = ht_elf_find_code(elf, lookups[first].address);
		while (end < count && ht_elf_find_code(elf, lookups[end].address) == code)
			end++;
		if (code)
			HT_TRY(run_tool(backend, code, &lookups[first], end - first));
	}
	return NULL;
}

const struct ht_backend_ops ht_backend_addr2line = { sizeof(struct backend), backend_open,
						     backend_name, backend_close };
