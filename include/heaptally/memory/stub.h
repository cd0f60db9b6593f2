/**
 * @file
 * A live target behind a GDB stub. It is halted only between ht_stub_halt() and ht_stub_resume(),
 * and nothing is ever written to its memory or registers.
 *
 * While it is halted, Ctrl-C and the like cut the reading short, and take effect once it runs
 * again. Ownership: the name is borrowed. Threading: one thread.
 */
#ifndef HT_MEMORY_STUB_H
#define HT_MEMORY_STUB_H

#include "heaptally/arch/target.h"
#include "heaptally/memory/core.h"

struct ht_stub;

/** Whether @p operand is gdb:HOST:PORT, and not the name of a file. */
bool ht_is_stub(const char *operand);

/** Connects only at the first halt. The stub does not say what its CPU is; the ELF does. */
struct ht_error *ht_stub_create(const char *name, const struct ht_machine *machine, bool big_endian,
				struct ht_stub **ret);
/** Resumes, if that was not done, and disconnects. */
void ht_stub_destroy(struct ht_stub *stub);
HT_DEFINE_OWNED(ht_stub)

/**
 * Halts the target and reads its registers. The memory of @p ret is fetched as it is read. The core
 * is the stub's, and lasts until the next halt.
 */
struct ht_error *ht_stub_halt(struct ht_stub *stub, const struct ht_core **ret);
/**
 * Lets the target run, unless it was found halted. From now on the core has only what was read.
 * Fails also if the connection did meanwhile: then reads have failed that should not have.
 */
struct ht_error *ht_stub_resume(struct ht_stub *stub);
/** Whether the last halt found the target halted already, so that it was left so. */
bool ht_stub_found_halted(const struct ht_stub *stub);

#endif
