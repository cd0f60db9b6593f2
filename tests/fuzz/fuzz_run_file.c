/* Reads a RUNS.jsonl, and splits the same bytes as an arm's command. */
#include "heaptally/capture/perf.h"
#include "heaptally/perf/read/run_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	ht_scoped(ht_arms) arms = { 0 };
	struct ht_command_words words;
	const char *text = ht_arena_copy(&arms.arena, data, size);

	ht_error_destroy(
		ht_run_file_parse("input", (struct ht_span){ (const char *)data, size }, &arms));
	if (text)
		ht_error_destroy(ht_command_words_split(text, &arms.arena, &words));
	return 0;
}
