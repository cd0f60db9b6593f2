/**
 * @file
 * Gives the analyses the code behind a recording: its ELFs, their disassembly and their source.
 *
 * Ownership: the input is borrowed. Threading: one thread at a time.
 */
#ifndef HT_PERF_CODE_H
#define HT_PERF_CODE_H

#include "heaptally/perf/input.h"
#include "heaptally/program/disassemble/disassemble.h"
#include "heaptally/program/source_text.h"

struct ht_perf_code {
	struct ht_code_reader reader;
	struct ht_perf_input *input;
	/** If set, it stands for every image, in place of the one that the input would find. */
	const struct ht_elf *only_elf;
	struct ht_disassembler disassembler;
	bool quotes_source;

	struct ht_source_text sources;
	/** By image. */
	HT_VECTOR(struct ht_perf_symbols) symbols;
};

/** The other settings start out zero. */
struct ht_perf_code ht_perf_code_of(struct ht_perf_input *input);
void ht_perf_code_deinit(struct ht_perf_code *code);

/**
 * Before naming: leaves unread the debug information of each image that under @p min_percent of the
 * samples pass through. The frames that start every thread do not count, or libc's would always be
 * unpacked, which is most of the work on a small recording.
 */
struct ht_error *ht_perf_code_spare_cold_images(struct ht_perf_code *code, double min_percent);

#endif
