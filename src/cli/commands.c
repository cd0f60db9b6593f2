/* The list of commands. */
#include "heaptally/cli/command.h"

// clang-format off
#define HEAP_COMMANDS(X) X(heap) X(dumps) X(diff) X(frag)

#define LEAK_COMMANDS(X) X(leaks) X(check)

#define PAGE_COMMANDS(X) X(report)

#define LIVE_COMMANDS(X) X(watch)

#define NAMING_COMMANDS(X) X(symbolize) X(decode)

#define PERF_TOP_COMMANDS(X) X(perf_top)

#define PERF_COMPARING_COMMANDS(X) X(perf_buckets) X(perf_diff) X(perf_run)

#define PERF_CODE_COMMANDS(X) X(perf_hotspots) X(perf_heatmap)

#define EACH_COMMAND(X) HEAP_COMMANDS(X) LEAK_COMMANDS(X) PAGE_COMMANDS(X) LIVE_COMMANDS(X) \
	NAMING_COMMANDS(X) PERF_TOP_COMMANDS(X) PERF_COMPARING_COMMANDS(X) PERF_CODE_COMMANDS(X) \
	X(generate) X(classic)
// clang-format on

#define DECLARE(name) extern const struct ht_command ht_command_##name;
#define LIST(name) &ht_command_##name,

EACH_COMMAND(DECLARE)

const struct ht_command *const ht_commands[] = { EACH_COMMAND(LIST) NULL };
