/**
 * @file
 * C++ and Rust names as their source spells them. Threading: calls may overlap.
 */
#ifndef HT_PROGRAM_NAMING_DEMANGLE_H
#define HT_PROGRAM_NAMING_DEMANGLE_H

#include "heaptally/base/arena.h"

enum ht_name_style {
	/** `geo::area(int, int)` */
	HT_NAMES_FULL,
	/** `geo::area`, as perf prints it. */
	HT_NAMES_SHORT,
	/** `_ZN3geo4areaEii` */
	HT_NAMES_MANGLED,
};

/**
 * @p name itself if it is not mangled, else a text in @p arena; NULL for no memory. A symbol
 * version (`@GLIBCXX_3.4`) stays at the end.
 */
const char *ht_demangle(struct ht_arena *arena, const char *name, enum ht_name_style style);

#endif
