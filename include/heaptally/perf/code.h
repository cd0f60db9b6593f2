/**
 * @file
 * Gives the analyses the code behind a recording: its ELFs, their disassembly and their source.
 *
 * Ownership: the input is borrowed. The strings that it gives last as long as it does.
 * Threading: one thread at a time.
 */
#ifndef HT_PERF_CODE_H
#define HT_PERF_CODE_H

#include "heaptally/perf/input.h"
#include "heaptally/program/disassemble.h"
#include "heaptally/program/elf/elf.h"
#include "heaptally/program/source_text.h"

struct ht_perf_code {
	struct ht_perf_input *input;
	/** If its ELF is set, that stands for every image, whatever the input would find. */
	struct ht_symbol_names only;
	struct ht_disassembler disassembler;
	bool quotes_source;

	struct ht_source_text sources;
};

void ht_perf_code_deinit(struct ht_perf_code *code);

struct ht_error *ht_perf_code_locate(struct ht_perf_code *code, uint32_t image, uint64_t offset,
				     struct ht_code_place *ret);
/** Adds the instructions that start in [start, end); none if they cannot be had. */
struct ht_error *ht_perf_code_disassemble(struct ht_perf_code *code, uint32_t image, uint64_t start,
					  uint64_t end, struct ht_listing *listing);
/** A line of the image's source, without its indentation; NULL if it is not at hand. */
struct ht_error *ht_perf_code_quote(struct ht_perf_code *code, uint32_t image, const char *file,
				    uint32_t line, const char **ret);

/**
 * Before naming: leaves unread the debug information of each image that under @p min_percent of the
 * samples pass through. The frames that start every thread do not count, or libc's would always be
 * unpacked, which is most of the work on a small recording.
 */
struct ht_error *ht_perf_code_spare_cold_images(struct ht_perf_code *code, double min_percent);

/** Which of a recording's binaries a heat map is about, and whether its file is at hand. */
struct ht_perf_binary {
	uint32_t image;
	/** NULL if it is not at hand or is another build, which a warning then says. */
	const struct ht_elf *elf;
	/** The file that was named, if it exists. */
	struct ht_elf *named;
};

/** Before the recording is read, so that a bad file fails at once. @p path may be NULL. */
struct ht_error *ht_perf_binary_open(struct ht_perf_binary *binary,
				     const struct ht_debug_search *search, const char *path);
/** Finds the image that @p path stands for; with NULL, the program with the most samples. */
struct ht_error *ht_perf_binary_match(struct ht_perf_binary *binary, struct ht_perf_input *input,
				      const char *path);
void ht_perf_binary_deinit(struct ht_perf_binary *binary);

#endif
