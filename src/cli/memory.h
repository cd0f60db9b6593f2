/**
 * @file
 * Memory as an input: each core, RAM image or halt of a live target becomes one dump of a run.
 */
#ifndef HT_CLI_MEMORY_H
#define HT_CLI_MEMORY_H

#include "cli/firmware.h"
#include "heaptally/console/console.h"
#include "heaptally/memory/stub.h"

extern const struct ht_option_group ht_memory_options;

/** Set the first four members, and zero the rest. They are borrowed. */
struct ht_memory_input {
	struct ht_context *context;
	struct ht_firmware *firmware;
	struct ht_run *run;
	/** Its callback gets each snapshot. */
	const struct ht_console_options *options;

	bool saved;
	/** Why the last printed core that gave no dump did not; NULL if there is none. */
	struct ht_error *unusable;
};

void ht_memory_input_deinit(struct ht_memory_input *input);

/** Reads FILE@ADDRESS[,...] or gdb:HOST:PORT. */
struct ht_error *ht_memory_input_add_operand(struct ht_memory_input *input, const char *operand);
struct ht_error *ht_memory_input_add_file(struct ht_memory_input *input, struct ht_source *source);
/** A console's on_core(). A core that cannot be used is passed over: the log may have dumps. */
struct ht_error *ht_memory_input_add_printed(void *context, const struct ht_printed_core *printed);
/** Call after the last input. Fails if such a core was the only hope of a dump. */
struct ht_error *ht_memory_input_finish(struct ht_memory_input *input);

struct ht_error *ht_memory_input_open_stub(const struct ht_memory_input *input, const char *name,
					   struct ht_stub **ret);
/** Halts the target, adds a dump at the time @p seconds, and resumes it. */
struct ht_error *ht_memory_input_add_live(struct ht_memory_input *input, struct ht_stub *stub,
					  double seconds);

#endif
