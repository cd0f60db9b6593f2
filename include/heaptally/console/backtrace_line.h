/**
 * @file
 * Recognizes the backtrace on one cleaned line of a console, whatever prefix the line has.
 */
#ifndef HT_CONSOLE_BACKTRACE_LINE_H
#define HT_CONSOLE_BACKTRACE_LINE_H

#include "config.h"
#include "heaptally/base/span.h"
#include "heaptally/model/backtraces.h"

enum ht_backtrace_form {
	HT_BACKTRACE_NONE,
	HT_BACKTRACE_MEMDUMP_ROW,
	/** `caller 0x40376a10:0x42003c44`, and `freed by`. */
	HT_BACKTRACE_ESP_CALLERS,
	/** `Backtrace: 0x400f3246:0x3ffb4e20 ...` */
	HT_BACKTRACE_ESP_CRASH,
	/** `backtrace| 3: 0x80201c04 ...` */
	HT_BACKTRACE_DUMPSTACK,
	/** `[BackTrace|14|1]: 0x21a7c8 ...` */
	HT_BACKTRACE_DUMPSTACK_INDEXED,
	/** `backtrace:`, which has no frames itself. */
	HT_BACKTRACE_DUMPSTACK_TITLE,
	/** `[ 3] [<0x80201c04>] bus_wait+0xa/0x9c` */
	HT_BACKTRACE_DUMPSTACK_NAMED,
};

struct ht_backtrace_head {
	enum ht_backtrace_form form;
	/** Of the dumpstack forms. */
	uint64_t thread;
	/** Of the indexed form: which line of its backtrace it is. */
	uint64_t index;
	size_t frame_count;
	/** Whether something that is no whole frame ended the list. */
	bool damaged;
};

struct ht_backtrace_line {
	struct ht_backtrace_head head;
	uint64_t frames[CONFIG_MAX_FRAMES];
};

void ht_backtrace_line_parse(struct ht_span line, struct ht_backtrace_line *ret);

#endif
