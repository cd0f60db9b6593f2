/* Disassembly through libopcodes. It opens no file with libbfd, and so shares no state with it. */
#include "config.h"
#include "program/disassemble/backend.h"

#ifdef CONFIG_DISASSEMBLY

// bfd.h refuses to be included without it.
#define PACKAGE "heaptally"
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

HT_PRINTF(2, 0) static int add_piece(struct ht_disassembly *work, const char *format, va_list list)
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
	ht_disassembly_add_address(info->stream, address);
}

static struct ht_error *decode_all(struct ht_disassembly *work, disassembler_ftype decode,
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
		HT_TRY(ht_disassembly_finish(work, address));
		address += (uint64_t)size;
	}
	ht_buffer_clear(&work->text);
	return NULL;
}

struct ht_error *ht_disassemble_by_opcodes(struct ht_disassembly *work)
{
	const struct machine *machine = find_machine(work->elf);
	disassembler_ftype decode =
		machine ? disassembler(machine->architecture, false, machine->variant, NULL) : NULL;
	struct disassemble_info info;

	if (!decode)
		return NULL;
	init_disassemble_info(&info, work, PRINTERS);
	info.arch = machine->architecture;
	info.mach = machine->variant;
	info.endian = info.endian_code = BFD_ENDIAN_LITTLE;
	info.buffer = (bfd_byte *)work->code->bytes;
	info.buffer_vma = work->code->address;
	info.buffer_length = work->code->size_bytes;
	info.print_address_func = print_address;
	disassemble_init_for_target(&info);
	struct ht_error *error = decode_all(work, decode, &info);
	disassemble_free_target(&info);
	return error;
}

#else

struct ht_error *ht_disassemble_by_opcodes(struct ht_disassembly *work)
{
	(void)work;
	return NULL;
}

#endif
