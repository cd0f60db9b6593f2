#include "heaptally/program/disassemble.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "config.h"
#include "heaptally/base/buffer.h"
#include "heaptally/base/lines.h"
#include "heaptally/base/process.h"

/** The stretch to decode, and the instruction being spelled. */
struct disassembly {
	const struct ht_elf *elf;
	struct ht_symbol_names *symbols;
	/** The section that holds the whole stretch, with its bytes. */
	const struct ht_code *code;
	uint64_t start;
	uint64_t end;
	struct ht_listing *listing;

	struct ht_buffer text;
	uint64_t target;
};

/** Spells an address that the instruction names. */
static void add_address(struct disassembly *work, uint64_t address)
{
	const struct ht_symbol *symbol = ht_elf_find_symbol(work->elf, address);

	work->target = address;
	ht_buffer_printf(&work->text, "0x%" PRIx64, address);
	if (symbol && symbol == ht_elf_find_symbol(work->elf, work->start))
		return;

	const char *name = NULL;
	// It fails only for lack of memory, which the buffer then reports.
	work->text.failed |= ht_symbol_names_find(work->symbols, address, &name) != NULL;
	if (name && symbol && address != symbol->address)
		ht_buffer_printf(&work->text, " <%s+0x%" PRIx64 ">", name,
				 address - symbol->address);
	else if (name)
		ht_buffer_printf(&work->text, " <%s>", name);
}

/** Leaves one space between words, and gives the new length. */
static size_t squeeze_blanks(char *text, size_t length)
{
	size_t kept = 0;

	for (size_t i = 0; i < length; i++) {
		if (text[i] != ' ' && text[i] != '\t')
			text[kept++] = text[i];
		else if (kept && text[kept - 1] != ' ')
			text[kept++] = ' ';
	}
	return kept && text[kept - 1] == ' ' ? kept - 1 : kept;
}

/** Moves the instruction's text into the listing. */
static struct ht_error *finish_instruction(struct disassembly *work, uint64_t address)
{
	HT_TRY(ht_buffer_check(&work->text));
	size_t length = squeeze_blanks(work->text.items, work->text.count);
	struct ht_instruction instruction = {
		.address = address,
		.text = ht_arena_copy(&work->listing->arena, ht_buffer_text(&work->text), length),
		.target = work->target,
	};

	ht_buffer_clear(&work->text);
	work->target = 0;
	return instruction.text ? ht_vector_push(work->listing, instruction) : &ht_out_of_memory;
}

/** Respells objdump's `1139 <name+0x10>`, whose name is mangled and so holds no bracket. */
static void add_operands(struct disassembly *work, struct ht_span text)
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
		add_address(work, address);
		text = ht_span_after(text, (size_t)(close + 1 - text.text));
	}
	ht_buffer_add(&work->text, text.text, text.length);
}

static struct ht_error *read_instructions(struct disassembly *work, struct ht_span output)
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
		HT_TRY(finish_instruction(work, address));
		lowest = address + 1;
	}
}

static struct ht_error *run_objdump(struct disassembly *work, const char *tool_prefix)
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

#ifdef CONFIG_DISASSEMBLY

#include "program/binutils.h"

#include <dis-asm.h>
#include <stdarg.h>
#include <stdio.h>

static const struct machine {
	uint16_t machine;
	unsigned address_bits;
	enum bfd_architecture architecture;
	unsigned long variant;
} machines[] = {
	{ EM_X86_64, 64, bfd_arch_i386, bfd_mach_x86_64 },
	{ EM_X86_64, 32, bfd_arch_i386, bfd_mach_x64_32 },
	{ EM_386, 32, bfd_arch_i386, bfd_mach_i386_i386 },
	{ EM_AARCH64, 64, bfd_arch_aarch64, bfd_mach_aarch64 },
	{ EM_ARM, 32, bfd_arch_arm, bfd_mach_arm_unknown },
	{ EM_RISCV, 64, bfd_arch_riscv, bfd_mach_riscv64 },
	{ EM_RISCV, 32, bfd_arch_riscv, bfd_mach_riscv32 },
};

static const struct machine *find_machine(const struct ht_elf *elf)
{
	// Big-endian files of these machines may hold code of either order: objdump can tell.
	for (size_t i = 0; i < HT_COUNT_OF(machines) && !elf->big_endian; i++) {
		if (machines[i].machine == elf->machine &&
		    machines[i].address_bits == elf->address_bits)
			return &machines[i];
	}
	return NULL;
}

HT_PRINTF(2, 0) static int add_piece(struct disassembly *work, const char *format, va_list list)
{
	char piece[256];
	int length = vsnprintf(piece, sizeof(piece), format, list);

	if (length > 0)
		ht_buffer_add_text(&work->text, piece);
	return length;
}

HT_PRINTF(2, 3) static int print(void *work, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	int length = add_piece(work, format, arguments);
	va_end(arguments);
	return length;
}

// binutils 2.39 brought a second printer; scripts/configure looks for it.
#ifdef HT_OPCODES_STYLED
HT_PRINTF(3, 4)
static int print_styled(void *work, enum disassembler_style style, const char *format, ...)
{
	(void)style;
	va_list arguments;
	va_start(arguments, format);
	int length = add_piece(work, format, arguments);
	va_end(arguments);
	return length;
}
#define PRINTERS print, print_styled
#else
#define PRINTERS print
#endif

static void print_address(bfd_vma address, struct disassemble_info *info)
{
	add_address(info->stream, address);
}

static struct ht_error *decode_all(struct disassembly *work, disassembler_ftype decode,
				   struct disassemble_info *info)
{
	enum { WORD_BYTES = 4 };

	for (uint64_t address = work->start; address < work->end;) {
		enum ht_code_state state = ht_elf_code_state(work->elf, address);
		int size = WORD_BYTES - (int)(address % WORD_BYTES);

		// The choice sticks inside the library, so it is made anew each time.
		if (work->elf->machine == EM_ARM)
			info->disassembler_options =
				state == HT_CODE_THUMB ? "force-thumb" : "no-force-thumb";
		if (state == HT_CODE_DATA)
			ht_buffer_add_text(&work->text, "(data)");
		else
			size = decode(address, info);
		if (size <= 0)
			break;
		HT_TRY(finish_instruction(work, address));
		address += (uint64_t)size;
	}
	ht_buffer_clear(&work->text);
	return NULL;
}

/** Adds nothing if it lacks the machine. It opens no file, so shares no state with libbfd. */
static struct ht_error *run_libopcodes(struct disassembly *work)
{
	const struct machine *machine = find_machine(work->elf);
	struct disassemble_info info;

	if (!machine || !HT_BINUTILS_LOAD(LIBBFD) || !HT_BINUTILS_LOAD(LIBOPCODES))
		return NULL;
	disassembler_ftype decode =
		HT_BINUTILS(disassembler)(machine->architecture, false, machine->variant, NULL);
	if (!decode)
		return NULL;
	HT_BINUTILS(init_disassemble_info)(&info, work, PRINTERS);
	info.arch = machine->architecture;
	info.mach = machine->variant;
	info.endian = info.endian_code = BFD_ENDIAN_LITTLE;
	info.buffer = (bfd_byte *)work->code->bytes;
	info.buffer_vma = work->code->address;
	info.buffer_length = work->code->size_bytes;
	info.print_address_func = print_address;
	HT_BINUTILS(disassemble_init_for_target)(&info);
	struct ht_error *error = decode_all(work, decode, &info);
	HT_BINUTILS(disassemble_free_target)(&info);
	return error;
}

#endif

static void disassembly_deinit(struct disassembly *work)
{
	ht_buffer_deinit(&work->text);
}

struct ht_error *ht_disassemble(const struct ht_disassembler *options,
				struct ht_symbol_names *symbols, uint64_t start, uint64_t end,
				struct ht_listing *listing)
{
	const struct ht_elf *elf = symbols->elf;
	const struct ht_code *code = ht_elf_find_code(elf, start);
	size_t count_before = listing->count;

	if (!code || !code->bytes)
		return ht_error_input("%s: holds no code at 0x%" PRIx64, elf->path, start);
	ht_scoped(disassembly) work = {
		.elf = elf,
		.symbols = symbols,
		.code = code,
		.start = start,
		.end = HT_MIN(end, code->address + code->size_bytes),
		.listing = listing,
	};
	if (work.end <= start)
		return NULL;
#ifdef CONFIG_DISASSEMBLY
	if (!options->always_objdump)
		HT_TRY(run_libopcodes(&work));
#endif
	if (listing->count > count_before)
		return NULL;
	return run_objdump(&work, options->tool_prefix);
}
