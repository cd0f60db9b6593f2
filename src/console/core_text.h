/**
 * @file
 * Collects the lines of a core that is printed on the console. A zeroed collector is ready.
 */
#ifndef HT_CONSOLE_CORE_TEXT_H
#define HT_CONSOLE_CORE_TEXT_H

#include "console/builder/state.h"
#include "heaptally/console/dialect.h"

struct ht_core_text {
	/** The dialect whose core is being printed; NULL if none is. */
	const struct ht_dialect *dialect;
	struct ht_printed_core core;
	struct ht_buffer words;
	uint64_t last_line;
};

/** Looks at the builder's current line, which no dump has taken. */
struct ht_error *ht_core_text_see(struct ht_core_text *text, struct ht_dump_builder *builder,
				  const struct ht_dialect *dialect);
/** Calls back with the core that is being printed, if there is one. */
struct ht_error *ht_core_text_end(struct ht_core_text *text, struct ht_dump_builder *builder);

#endif
