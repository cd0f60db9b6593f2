/* The build options that a NuttX ELF shows, by its symbols and the members of its structs. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "heaptally/base/text.h"
#include "heaptally/program/elf/parts.h"
#include "heaptally/program/program.h"
#include "rtos/nuttx/setup.h"

/** An option is on if one of its symbols is there, and off if the witness is there without them. */
static const struct probe {
	const char *option;
	const char *symbols[2];
	/** NULL if the lack of the symbols proves nothing. */
	const char *witness;
} probes[] = {
	// A kernel build has it too.
	{ "BUILD_PROTECTED", { "up_task_start" }, "nx_start" },
	{ "BUILD_KERNEL", { "pgalloc" }, "nx_start" },
	{ "DEBUG_FEATURES", { "cmd_memdump" } },
	{ "DEBUG_MM", { "cmd_memdump" }, "nsh_command" },
	{ "FS_PROCFS", { "g_procfs_operations", "procfs_operations" }, "nx_start" },
	{ "NSH_LIBRARY", { "nsh_command", "g_cmdmap" } },
	{ "SCHED_BACKTRACE", { "sched_backtrace", "up_backtrace" }, "nx_start" },
	{ "RAMLOG_SYSLOG", { "g_ramlog_channel" } },
	{ "SYSLOG_CONSOLE", { "syslog_console_channel" } },
	{ "SYSLOG_DEFAULT", { "g_default_channel" } },
	{ "UNWINDER_ARM", { "backtrace_unwind" } },
};

/** What the symbol's presence rules out. */
static const struct {
	const char *option;
	const char *symbol;
} exclusions[] = {
	{ "DISABLE_MOUNTPOINT", "g_procfs_operations" },
	{ "DISABLE_MOUNTPOINT", "procfs_operations" },
	{ "FS_PROCFS_EXCLUDE_MEMDUMP", "cmd_memdump" },
	{ "FS_PROCFS_EXCLUDE_MEMINFO", "cmd_free" },
	{ "FS_PROCFS_EXCLUDE_PROCESS", "cmd_ps" },
	{ "NSH_DISABLE_FREE", "cmd_free" },
	{ "NSH_DISABLE_PS", "cmd_ps" },
	{ "SYSLOG_NONE", "nx_vsyslog" },
	{ "UNWINDER_STACK_POINTER", "backtrace_unwind" },
};

static bool is_among(const struct ht_symbol *symbols, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (ht_span_equals(
			    (struct ht_span){ symbols[i].name, ht_symbol_stem(symbols[i].name) },
			    name))
			return true;
	}
	return false;
}

static bool has_symbol(const struct ht_program *program, const char *name)
{
	ht_vector_for_each(image, &program->images) {
		const struct ht_elf *elf = image->elf;
		if (name && (is_among(elf->symbols.items, elf->symbols.count, name) ||
			     is_among(elf->aliases.items, elf->aliases.count, name) ||
			     is_among(elf->data.items, elf->data.count, name)))
			return true;
	}
	return false;
}

static struct ht_error *set_switch(struct ht_config *config, const char *option, bool on)
{
	return ht_config_set(config, ht_span_of(option), ht_span_of(on ? "y" : "n"));
}

static struct ht_error *set_number(struct ht_config *config, const char *option, int64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRId64, value);
	return ht_config_set(config, ht_span_of(option), ht_span_of(text));
}

/** The mask is the first value of a one-byte variable. */
static struct ht_error *read_syslog_mask(const struct ht_program *program, struct ht_config *config)
{
	const struct ht_elf *elf = program->images.items[0].elf;
	const struct ht_symbol *mask = ht_elf_data_named(elf, "g_syslog_mask");

	if (!mask)
		return NULL;
	struct ht_cursor bytes = ht_elf_bytes_from(elf, mask->address);
	const uint8_t *value = ht_cursor_take(&bytes, 1);
	return value ? set_number(config, "SYSLOG_DEFAULT_MASK", *value) : NULL;
}

static struct ht_error *read_symbols(const struct ht_program *program, struct ht_config *config)
{
	const struct ht_elf *elf = program->images.items[0].elf;
	bool is_simulator = has_symbol(program, "host_abort");

	HT_TRY(set_switch(config, "ARCH_SIM", is_simulator));
	HT_TRY(set_switch(config, "ARCH_ARM", !is_simulator && elf->machine == EM_ARM));
	HT_TRY(set_switch(config, "ARCH_ARM64", !is_simulator && elf->machine == EM_AARCH64));
	HT_TRY(set_switch(config, "ARCH_RISCV", !is_simulator && elf->machine == EM_RISCV));
	HT_TRY(set_switch(config, "DEBUG_SYMBOLS", elf->has_debug_info || elf->debug));
	for (const struct probe *probe = probes; probe < probes + HT_COUNT_OF(probes); probe++) {
		bool on = has_symbol(program, probe->symbols[0]) ||
			  has_symbol(program, probe->symbols[1]);
		if (on || has_symbol(program, probe->witness))
			HT_TRY(set_switch(config, probe->option, on));
	}
	HT_TRY(read_syslog_mask(program, config));
	for (size_t i = 0; i < HT_COUNT_OF(exclusions); i++) {
		if (has_symbol(program, exclusions[i].symbol))
			HT_TRY(set_switch(config, exclusions[i].option, false));
	}
	return NULL;
}

static struct ht_error *read_structs(struct ht_types *types, struct ht_config *config)
{
	const struct ht_data_type *task = ht_types_find(types, "tcb_s");
	const struct ht_data_type *name = ht_type_member(types, task, "name").type;
	// The record of the TLSF heap, or the block header of the default one.
	const struct ht_data_type *block = ht_types_find(types, "memdump_backtrace_s") ?:
						   ht_types_find(types, "mm_allocnode_s");
	const struct ht_data_type *frames = ht_type_member(types, block, "backtrace").type;

	if (task)
		HT_TRY(set_number(config, "TASK_NAME_SIZE", name ? (int64_t)name->count - 1 : 0));
	if (ht_type_member(types, block, "pid").type)
		HT_TRY(set_number(config, "MM_BACKTRACE", frames ? (int64_t)frames->count : 0));
	else if (block)
		HT_TRY(set_number(config, "MM_BACKTRACE", -1));
	if (ht_type_member(types, block, "seqno").type)
		HT_TRY(set_switch(config, "MM_BACKTRACE_SEQNO", true));
	return ht_types_error(types);
}

struct ht_error *ht_nuttx_read_options(struct ht_program *program, struct ht_config *config)
{
	struct ht_types *types = NULL;

	if (!has_symbol(program, "nx_start"))
		return NULL;
	ht_vector_for_each(image, &program->images)
		HT_TRY(ht_elf_read_data_symbols(image->elf));
	HT_TRY(read_symbols(program, config));
	HT_TRY(ht_program_types(program, &types));
	return read_structs(types, config);
}
