/* Disassembly by reading what a toolchain's objdump prints. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "heaptally/base/lines.h"
#include "heaptally/base/process.h"
#include "program/disassemble/backend.h"

/** Respells objdump's `1139 <name+0x10>`, whose name is mangled and so holds no bracket. */
static void add_operands(struct ht_disassembly *work, struct ht_span text)
{
	for (const char *open; (open = ht_span_find(text, " <"));) {
		const char *close = memchr(open, '>', text.length - (size_t)(open - text.text));
		const char *first = open;
		uint64_t address = 0;

		while (first > text.text && isxdigit((unsigned char)first[-1]))
			first--;
		struct ht_span digits = { first, (size_t)(open - first) };
		if (!close || !ht_span_take_hex(&digits, &address))
			break;
		if (first - text.text >= 2 && memcmp(first - 2, "0x", 2) == 0)
			first -= 2;
		ht_buffer_add(&work->text, text.text, (size_t)(first - text.text));
		ht_disassembly_add_address(work, address);
		text = ht_span_after(text, (size_t)(close + 1 - text.text));
	}
	ht_buffer_add(&work->text, text.text, text.length);
}

static struct ht_error *read_instructions(struct ht_disassembly *work, struct ht_span output)
{
	ht_owned(ht_source) *source = NULL;
	uint64_t lowest = work->start;

	HT_TRY(ht_source_open_memory("objdump's output", output, &source));
	ht_scoped(ht_lines) lines = { .source = source };
	for (;;) {
		struct ht_span line = { 0 };
		uint64_t address = 0;

		HT_TRY(ht_lines_next(&lines, &line));
		if (!line.text)
			return NULL;
		ht_span_skip_blanks(&line);
		if (!ht_span_take_hex(&line, &address) || !ht_span_take_prefix(&line, ":") ||
		    address < lowest || address >= work->end)
			continue;
		add_operands(work, line);
		HT_TRY(ht_disassembly_finish(work, address));
		lowest = address + 1;
	}
}

struct ht_error *ht_disassemble_by_objdump(struct ht_disassembly *work, const char *tool_prefix)
{
	enum { LONGEST_INSTRUCTION_BYTES = 16 };
	ht_scoped(ht_arena) arena = { 0 };
	ht_scoped(ht_buffer) output = { 0 };
	const char *path = work->elf->path;
	size_t count_before = work->listing->count;

	const char *program = ht_arena_printf(&arena, "%sobjdump", tool_prefix ? tool_prefix : "");
	const char *start = ht_arena_printf(&arena, "--start-address=0x%" PRIx64, work->start);
	// objdump would cut an instruction that crosses the stop in two.
	const char *stop = ht_arena_printf(&arena, "--stop-address=0x%" PRIx64,
					   work->end + LONGEST_INSTRUCTION_BYTES);
	// To objdump, "-x" is an option and "@x" a file of options.
	const char *file = ht_arena_printf(&arena, "%s%s", path[0] == '/' ? "" : "./", path);
	if (!program || !start || !stop || !file)
		return &ht_out_of_memory;

	const char *const argv[] = {
		program, "-d", "-z", "--no-show-raw-insn", start, stop, file, NULL,
	};
	HT_TRY(ht_process_run(argv, ht_span_of(""), &output));
	HT_TRY(read_instructions(work, (struct ht_span){ ht_buffer_text(&output), output.count }));
	if (work->listing->count == count_before)
		return ht_error_input("%s: %s shows no instruction at 0x%" PRIx64, path, program,
				      work->start);
	return NULL;
}
