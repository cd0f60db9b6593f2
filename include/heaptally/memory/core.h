/**
 * @file
 * A halted target, wherever it came from: its memory, and the registers of its CPUs or tasks.
 *
 * An ELF core, raw RAM, a core printed on a console and a GDB stub all give one of these.
 * Ownership: a core owns all that it points to. Threading: as for its memory.
 */
#ifndef HT_MEMORY_CORE_H
#define HT_MEMORY_CORE_H

#include <stdio.h>

#include "heaptally/arch/cpu.h"
#include "heaptally/base/arena.h"
#include "heaptally/base/source.h"
#include "heaptally/memory/memory.h"
#include "heaptally/model/printed_core.h"

enum ht_core_kind {
	HT_CORE_ELF,
	HT_CORE_RAW,
	HT_CORE_PRINTED,
	HT_CORE_LIVE,
};

/** The registers of a CPU, or those that an RTOS saved for a task. */
struct ht_core_thread {
	/** A task's pid, or else a number that the emulator or debugger gave it. */
	int32_t pid;
	/** Set only if the RTOS wrote the core itself, with a thread for each task. */
	const char *task_name;
	/** By DWARF number; bit N of @c known says whether register N is. */
	uint64_t registers[HT_MOST_REGISTERS];
	uint32_t known;
	uint64_t pc;
	/** Arm's xPSR, CPSR or PSTATE; 0 if unknown. */
	uint64_t status;
	/** The signal that stopped it; 0 if none is recorded. */
	int signal;
};

/** A note of an ELF core, as it stands. */
struct ht_core_note {
	const char *name;
	uint32_t type;
	struct ht_span data;
};

struct ht_core {
	enum ht_core_kind kind;
	/** For messages: the operand as typed, or "LOG:LINE" for a printed core. */
	const char *name;
	/** An emulator's core also has each alias of the RAM: read only where pointers lead. */
	struct ht_memory memory;
	/** As the core's header says; 0 for raw RAM, which does not say. */
	uint16_t elf_machine;
	uint8_t word_bytes;
	/** The running one first. Empty for raw RAM, and for a CPU whose layout is unknown. */
	HT_VECTOR(struct ht_core_thread) threads;
	HT_VECTOR(struct ht_core_note) notes;
	/** The bytes that it should hold and does not, as it was cut short or lost lines. */
	uint64_t lost_bytes;
	/** Why, as a clause with lines and amounts; NULL if nothing was lost. */
	const char *shortfall;

	HT_VECTOR(struct ht_memory_range) segments;
	HT_VECTOR(struct ht_span) mappings;
	HT_VECTOR(char *) copies;
	struct ht_arena arena;
};

/** Whether a file that starts with these bytes, 18 or more, is an ELF core. */
bool ht_is_core(struct ht_span start);
/** Reads an ELF core from a source that nothing has been read from. */
struct ht_error *ht_core_read(struct ht_source *source, struct ht_core **ret);

/**
 * Reads a core that was printed in hex or base64, perhaps packed with LZF. @p ret is NULL if the
 * text has no data at all, as when the core went to a file.
 */
struct ht_error *ht_core_read_printed(const struct ht_printed_core *printed, struct ht_core **ret);

/** Whether @p operand is FILE@ADDRESS[,FILE@ADDRESS...], and not the name of a file. */
bool ht_is_raw_ram(const char *operand);
struct ht_error *ht_core_read_raw(const char *operand, bool big_endian, struct ht_core **ret);

/** Writes it as an ELF core, which needs its machine and word size. A live one must be resumed. */
struct ht_error *ht_core_write(const struct ht_core *core, FILE *out);

/** Whether it can be from the kind of CPU that an ELF header describes; raw RAM always can. */
bool ht_core_fits(const struct ht_core *core, uint16_t machine, unsigned address_bits,
		  bool big_endian);

void ht_core_destroy(struct ht_core *core);
HT_DEFINE_OWNED(ht_core)

#endif
