/* The commands, in the order that the help and the man page list them. */
#include "cli/command.h"

// clang-format off
#define EACH_COMMAND(X) \
	X(doctor) \
	X(heap) \
	X(dumps) \
	X(leaks) \
	X(holders) \
	X(tests) \
	X(diff) \
	X(frag) \
	X(verify) \
	X(check) \
	X(report) \
	X(watch) \
	X(crashes) \
	X(symbolize) \
	X(decode) \
	X(perf_top) \
	X(perf_buckets) \
	X(perf_diff) \
	X(perf_run) \
	X(perf_hotspots) \
	X(perf_heatmap) \
	X(generate) \
	X(classic)
// clang-format on

#define DECLARE(name) extern const struct ht_command ht_command_##name;
#define LIST(name) &ht_command_##name,

EACH_COMMAND(DECLARE)

const struct ht_command *const ht_commands[] = { EACH_COMMAND(LIST) NULL };
