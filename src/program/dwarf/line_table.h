/**
 * @file
 * The line table of one compilation unit, DWARF 2 to 5.
 *
 * libdw sorts a unit's rows by address and forgets their sequences, which mixes the rows of code
 * that the linker dropped into those of live code. Here every sequence stays apart.
 *
 * Ownership: the strings point into the sections. Threading: one thread at a time for each table.
 */
#ifndef HT_PROGRAM_DWARF_LINE_TABLE_H
#define HT_PROGRAM_DWARF_LINE_TABLE_H

#include "heaptally/base/buffer.h"
#include "heaptally/program/dwarf/dwarf.h"

/** Holds from its address to the next row's. */
struct ht_line_row {
	uint64_t address;
	uint32_t file;
	/** 0 for code that belongs to no line. */
	uint32_t line;
};

/** A stretch of code without gaps: usually one section of an object file. */
struct ht_line_sequence {
	uint64_t start;
	uint64_t end;
	size_t first_row;
	size_t row_count;
	/** The first line stated, which a later row at the same address may have replaced. */
	uint32_t opening_line;
};

struct ht_line_file {
	/** NULL if unknown. */
	const char *name;
	uint64_t directory;
};

struct ht_line_files {
	HT_VECTOR_OF(struct ht_line_file);
};

/** Zeroed when empty. */
struct ht_line_table {
	/** Both are indexed by the numbers that the unit uses. */
	struct ht_line_files directories;
	struct ht_line_files files;
	HT_VECTOR(struct ht_line_row) rows;
	HT_VECTOR(struct ht_line_sequence) sequences;
	/** Whether decoding stopped at a fault. The sequences before it are kept. */
	bool damaged;
};

/** Decodes the table at @p offset. @p build_directory may be NULL. Fails only for memory. */
struct ht_error *ht_line_table_decode(struct ht_line_table *table,
				      const struct ht_line_sections *sections, uint64_t offset,
				      const char *build_directory);
void ht_line_table_deinit(struct ht_line_table *table);

/** The row for @p address, which lies in @p sequence. */
const struct ht_line_row *ht_line_table_row(const struct ht_line_table *table,
					    const struct ht_line_sequence *sequence,
					    uint64_t address);
/** Adds the full path of a file to @p ret; false if the table has no such file. */
bool ht_line_table_path(const struct ht_line_table *table, uint64_t file, struct ht_buffer *ret);

#endif
