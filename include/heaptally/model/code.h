/**
 * @file
 * The machine code behind a recording, as the analyses see it.
 */
#ifndef HT_MODEL_CODE_H
#define HT_MODEL_CODE_H

#include <stdbool.h>

#include "heaptally/base/arena.h"
#include "heaptally/base/vector.h"

/** What an offset into an image's file is. */
struct ht_code_place {
	/** False if the file is not at hand or has no code there; the rest is then zero. */
	bool found;
	/** The link-time address. */
	uint64_t address;
	/** Of the function, stub or label that holds it, for people; NULL if there is none. */
	const char *name;
	/** The function's, as the linker has it; NULL outside any. */
	const char *symbol;
	uint64_t symbol_address;
	uint64_t symbol_bytes;
};

struct ht_instruction {
	uint64_t address;
	const char *text;
	/** The last address that it names, such as a jump's; 0 for none. */
	uint64_t target;
};

/** Instructions by address. A zeroed listing is empty. It owns their text. */
struct ht_listing {
	HT_VECTOR_OF(struct ht_instruction);
	struct ht_arena arena;
};

void ht_listing_deinit(struct ht_listing *listing);

#endif
