#include <inttypes.h>

#include "report/json.h"

void ht_run_file_write(FILE *out, const struct ht_arm *arm)
{
	const struct ht_usage *usage = &arm->usage;

	fputs("{\"cell\": ", out);
	ht_json_string(out, arm->cell);
	fputs(", \"arm\": ", out);
	ht_json_string(out, arm->name);
	fprintf(out,
		", \"cpu\": %.6f, \"utime\": %.6f, \"stime\": %.6f, \"minflt\": %" PRId64
		", \"wall\": %.6f, \"maxrss_kib\": %" PRId64 ", \"profile\": ",
		usage->cpu_seconds, usage->user_seconds, usage->system_seconds, usage->minor_faults,
		usage->wall_seconds, usage->peak_resident_bytes / 1024);
	ht_json_string(out, arm->path);
	fputs(", \"command\": ", out);
	ht_json_string(out, arm->command);
	fputs("}\n", out);
}
