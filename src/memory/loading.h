/**
 * @file
 * What the readers of cores share.
 */
#ifndef HT_MEMORY_LOADING_H
#define HT_MEMORY_LOADING_H

#include "heaptally/base/buffer.h"
#include "heaptally/base/cursor.h"
#include "heaptally/memory/core.h"

enum {
	/** The most that is copied from a pipe, a packed file, a log or a stub. Files are mapped.
	 */
	HT_MOST_COPIED_MIB = 1024,
	HT_MOST_SEGMENTS = 65000,
};

#define HT_MOST_COPIED_BYTES ((uint64_t)HT_MOST_COPIED_MIB << 20)

/** The bytes of a file from @c start up to @c end. */
struct ht_extent {
	uint64_t start;
	uint64_t end;
};

struct ht_extents {
	HT_VECTOR_OF(struct ht_extent);
};

struct ht_error *ht_core_create(enum ht_core_kind kind, const char *name, struct ht_core **ret);
/** All the bytes of @p source, which last as long as @p core. */
struct ht_error *ht_core_load(struct ht_core *core, struct ht_source *source, struct ht_span *ret);
/** Sorts the core's segments, which must not overlap, and makes them its memory. */
void ht_core_use_segments(struct ht_core *core);

/** The size of the whole file, by the headers in @p start. */
struct ht_error *ht_core_measure(const struct ht_core *core, struct ht_span start, uint64_t *ret);
/** Fills @p core from an ELF core, of which only the ascending extents in @p held are known. */
struct ht_error *ht_core_parse(struct ht_core *core, struct ht_span file,
			       const struct ht_extents *held);

/** Reads a list of the core's words. False if it is too short, or the CPU is unknown. */
bool ht_registers_read(const struct ht_core *core, enum ht_register_order order,
		       struct ht_cursor words, struct ht_core_thread *ret);
/** The words of a note for @p thread, and how many they are: 0 if the CPU is unknown. */
size_t ht_registers_list(const struct ht_core *core, const struct ht_core_thread *thread,
			 uint64_t ret[2 * HT_MOST_REGISTERS]);

/** Where the fields of NT_PRSTATUS are, for a word size. */
struct ht_status_layout {
	size_t signal;
	size_t pid;
	size_t registers;
};

struct ht_status_layout ht_status_layout(unsigned word_bytes);

/** Decodes pairs of hex digits for as long as they last, and gives the number of bytes. */
size_t ht_hex_decode(struct ht_span text, uint8_t *ret);

/** Of a stream with lost parts: all its bytes in place, and which of them are known. */
struct ht_unpacked {
	struct ht_buffer file;
	struct ht_extents held;
	/** Where in the stream each loss was noticed. */
	HT_VECTOR(size_t) losses;
};

/** Unpacks the LZF frames of an ELF core, from which lines of @p line_bytes may be missing. */
struct ht_error *ht_lzf_unpack(const struct ht_core *core, struct ht_span stream, size_t line_bytes,
			       struct ht_unpacked *ret);

#endif
