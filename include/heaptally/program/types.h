/**
 * @file
 * The firmware's types and variables, from the DWARF of all its ELFs.
 *
 * Opening lists the variables and the names of the structs. A type is read when it is first asked
 * for. Typedefs and qualifiers are looked through, and a struct that many source files include is
 * one type. Damaged debug information gives an opaque type. So does a lack of memory, which
 * ht_types_error() then reports: ask it once, after the look-ups.
 *
 * Every function accepts a NULL type. Ownership: all that is returned lasts as long as the table.
 * Threading: one thread at a time.
 */
#ifndef HT_PROGRAM_TYPES_H
#define HT_PROGRAM_TYPES_H

#include "heaptally/program/images.h"

enum ht_data_kind {
	/** `void`, or a struct that is only declared. */
	HT_DATA_OPAQUE,
	/** Also characters and enumerations. */
	HT_DATA_NUMBER,
	/** Also references. */
	HT_DATA_POINTER,
	HT_DATA_ARRAY,
	/** Also classes. */
	HT_DATA_STRUCT,
	HT_DATA_UNION,
	HT_DATA_FUNCTION,
};

struct ht_data_type {
	enum ht_data_kind kind;
	/** "struct node", "Shape", "char" or an untagged struct's typedef; else NULL. */
	const char *name;
	uint64_t size_bytes;
	/** An array's elements; 0 for a flexible one. Further dimensions are multiplied in. */
	uint64_t count;
	bool is_signed;
	/** Counts from 0, for tables by type. */
	uint32_t id;
};

struct ht_member {
	/** NULL for a base class, or a struct or union without a name. */
	const char *name;
	uint64_t offset;
	/** NULL only in the zeroed member that stands for "there is none". */
	const struct ht_data_type *type;
};

/** A global, or a static variable of a file, function or class. */
struct ht_variable {
	/** At run time. */
	uint64_t address;
	const char *name;
	/** Its ELF's place among the images. */
	uint32_t image;
};

struct ht_types;

/** An ELF without debug information adds nothing. Commands use ht_program_types(). */
struct ht_error *ht_types_create(const struct ht_images *images, struct ht_types **ret);
void ht_types_destroy(struct ht_types *types);
HT_DEFINE_OWNED(ht_types)
/** &ht_out_of_memory if a look-up so far lacked memory; else NULL. */
struct ht_error *ht_types_error(const struct ht_types *types);

/** The definition of the struct, class or union with @p tag ("node"), or NULL. */
const struct ht_data_type *ht_types_find(struct ht_types *types, const char *tag);
/** What a pointer points to, or an array's element; NULL for other kinds. */
const struct ht_data_type *ht_type_target(struct ht_types *types, const struct ht_data_type *type);
/** The data members and base classes, but no bit fields; gives their count. */
size_t ht_type_members(struct ht_types *types, const struct ht_data_type *type,
		       const struct ht_member **ret);
/** The member at @p path ("xcp.regs"), with its offset in @p type. Zeroed if there is none. */
struct ht_member ht_type_member(struct ht_types *types, const struct ht_data_type *type,
				const char *path);

size_t ht_types_variable_count(const struct ht_types *types);
/** The variables are in order of address, and one to an address. */
const struct ht_variable *ht_types_variable(const struct ht_types *types, size_t index);
/** The next variable called @p name after @p previous, which may be NULL; else NULL. */
const struct ht_variable *ht_types_variable_named(const struct ht_types *types, const char *name,
						  const struct ht_variable *previous);
/** Never NULL, unless @p variable is. */
const struct ht_data_type *ht_variable_type(struct ht_types *types,
					    const struct ht_variable *variable);

#endif
