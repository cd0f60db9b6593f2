/* The options that heaptally needs, by the Kconfig files of NuttX and its apps. */
#include "rtos/nuttx/setup.h"

#define FLAT "!BUILD_PROTECTED !BUILD_KERNEL"
#define NOT_FLAT "BUILD_PROTECTED|BUILD_KERNEL"
/* An ELF of a kernel build passes for a protected one too. */
#define PROTECTED "BUILD_PROTECTED !BUILD_KERNEL"
#define NOT_TO_CONSOLE "!SYSLOG_DEFAULT !SYSLOG_CONSOLE"
/* A defconfig leaves out the default channel. The first two tests pass only in a whole .config. */
#define NO_CHANNEL                                                                      \
	"SYSLOG SYSLOG_MAX_CHANNELS>=1 !SYSLOG_DEFAULT !SYSLOG_CONSOLE !RAMLOG_SYSLOG " \
	"!SYSLOG_CHAR !SYSLOG_FILE !SYSLOG_RPMSG !SYSLOG_RTT !SYSLOG_CDCACM !SYSLOG_STREAM"

static const struct ht_setup_default defaults[] = {
	{ "DEBUG_ERROR", "y" },
	{ "DEBUG_WARN", "y" },
	{ "DEFAULT_TASK_STACKSIZE", "2048" },
	{ "FS_PROCFS_EXCLUDE_MEMDUMP", "DEFAULT_SMALL" },
	{ "FS_PROCFS_EXCLUDE_MEMINFO", "DEFAULT_SMALL" },
	{ "FS_PROCFS_EXCLUDE_PROCESS", "DEFAULT_SMALL" },
	{ "INIT_STACKSIZE", "DEFAULT_TASK_STACKSIZE" },
	{ "MM_BACKTRACE", "-1" },
	{ "MM_BACKTRACE_SEQNO", "y" },
	{ "MM_BACKTRACE_SKIP", "3" },
	{ "NSH_DISABLE_FREE", "DEFAULT_SMALL" },
	{ "NSH_DISABLE_PS", "DEFAULT_SMALL" },
	{ "NSH_LIBRARY", "SYSTEM_NSH" },
	{ "SYSLOG_DEFAULT_MASK", "0xff" },
	{ "SYSTEM_NSH_STACKSIZE", "DEFAULT_TASK_STACKSIZE" },
	{ "TASK_NAME_SIZE", "31" },
	{ 0 },
};

static const struct ht_setup_line dump_lines[] = {
	{ "DEBUG_FEATURES", "y", "Without it, Kconfig drops DEBUG_MM." },
	{ "DEBUG_MM", "y", "Gives NSH its memdump command." },
	{ "FS_PROCFS", "y", "memdump, ps and free work through /proc." },
	{ "DISABLE_MOUNTPOINT", "n", "With it, no file system is built, not even /proc." },
	{ "FS_PROCFS_EXCLUDE_MEMINFO", "n", "memdump and free need /proc/meminfo." },
	{ "FS_PROCFS_EXCLUDE_MEMDUMP", "n", "memdump needs /proc/memdump." },
	{ "SYSLOG_NONE", "n", "Dumps are printed through syslog." },
	{ "SYSLOG", "y", "Dumps are printed through syslog.", "SYSLOG_NONE" },
	{ "SYSLOG_CONSOLE", "y", "Syslog has no channel, so dumps would go nowhere.",
	  NO_CHANNEL " DEV_CONSOLE" },
	{ "SYSLOG_DEFAULT", "y", "Syslog has no channel, so dumps would go nowhere.",
	  NO_CHANNEL " !DEV_CONSOLE" },
	{ "SYSLOG_DEFAULT_MASK", "0xff",
	  "Dumps are printed at the INFO level, so its bit must be set.",
	  .enough = "SYSLOG_DEFAULT_MASK&0x40" },
	{ "MM_BACKTRACE", "-1", "With any other value, a protected build does not link.",
	  PROTECTED },
	{ 0 },
};

static const struct ht_setup_line owner_lines[] = {
	{ "MM_BACKTRACE", "12",
	  "Records each block's task and 12 callers, for 14 more words in every block. 0 records "
	  "only the task.",
	  FLAT, "MM_BACKTRACE>=0" },
	{ "MM_BACKTRACE", "0",
	  "Records each block's task. With more, a process's malloc calls a function that only the "
	  "kernel has.",
	  "BUILD_KERNEL" },
	{ "MM_BACKTRACE_SEQNO", "y",
	  "Tells a new block from an old one at its address. Without it, rows with backtraces "
	  "are printed as '*p'." },
	{ 0 },
};

static const struct ht_setup_line name_lines[] = {
	{ "TASK_NAME_SIZE", "31", "With 0, every task is called <noname>.",
	  .enough = "TASK_NAME_SIZE>=1" },
	{ "FS_PROCFS_EXCLUDE_PROCESS", "n", "ps reads the tasks from /proc." },
	{ "NSH_DISABLE_PS", "n", "ps gives the tasks their names." },
	{ 0 },
};

static const struct ht_setup_line backtrace_lines[] = {
	{ "MM_BACKTRACE", "12",
	  "Fewer callers often end inside the OS, before your own call. Each costs a word in "
	  "every block.",
	  "MM_BACKTRACE>=0", "MM_BACKTRACE>=8" },
	{ "MM_BACKTRACE_DEFAULT", "y", "Without it, recording is off at boot." },
	{ "MM_BACKTRACE_SKIP", "3", "More can drop the function that called malloc.",
	  .enough = "!MM_BACKTRACE_SKIP>=4" },
	{ "SCHED_BACKTRACE", "y", "Builds the unwinder that finds the callers." },
	{ "FRAME_POINTER", "y", "This CPU's unwinder follows frame pointers.",
	  "ARCH_RISCV|ARCH_ARM64" },
	{ "UNWINDER_STACK_POINTER", "n", "It guesses, and gives stale callers.", "ARCH_ARM" },
	{ "UNWINDER_ARM", "y", "Unwinds by the compiler's tables.", "UNWINDER_STACK_POINTER" },
	// The simulator adds 64 KB to every stack.
	{ "INIT_STACKSIZE", "4096", "With backtraces on, ps overflows a shell stack of 2 KB.",
	  "!ARCH_SIM", "INIT_STACKSIZE>=4096" },
	{ "SYSTEM_NSH_STACKSIZE", "4096", "The same, for a shell that is not the first task.",
	  "!ARCH_SIM SYSTEM_NSH !INIT_ENTRYPOINT=nsh_main", "SYSTEM_NSH_STACKSIZE>=4096" },
	{ 0 },
};

static const struct ht_setup_line source_lines[] = {
	{ "DEBUG_SYMBOLS", "y", "Puts source lines and types in the ELF. It costs no flash." },
	{ 0 },
};

static const struct ht_setup_line total_lines[] = {
	{ "NSH_DISABLE_FREE", "n", "free gives each heap's size." },
	{ 0 },
};

static const struct ht_setup_line failure_lines[] = {
	{ "DEBUG_ERROR", "y", "Without it, Kconfig drops DEBUG_WARN." },
	{ "DEBUG_WARN", "y", "Without it, Kconfig drops DEBUG_MM_WARN." },
	{ "DEBUG_MM_WARN", "y", "Without it, a failed allocation prints nothing." },
	{ "MM_DUMP_ON_FAILURE", "y", "Adds the heap's totals to that line.", FLAT },
	{ 0 },
};

static const struct ht_ability abilities[] = {
	{ "dumps", "the heap's blocks, from memdump", dump_lines },
	{ "owners", "which task holds each block", owner_lines, .impossible = PROTECTED },
	{ "task-names", "the tasks' names, from ps", name_lines, "dumps" },
	{ "backtraces", "which call allocated each block", backtrace_lines, "owners", NOT_FLAT },
	{ "source-lines", "source lines, and heaps read from a core", source_lines },
	{ "heap-size", "how long the heap will last, from free", total_lines, "dumps" },
	{ "failures", "failed allocations", failure_lines, "dumps" },
	{ 0 },
};

static const struct ht_setup_note notes[] = {
	{ PROTECTED, "On master, a protected build does not link with MM_BACKTRACE of 0 or more, "
		     "since the user's "
		     "allocator then calls into the kernel. Dumps give sizes, and growth by size. "
		     "For tasks and "
		     "call stacks, use a flat build." },
	{ "BUILD_KERNEL",
	  "A kernel build's dumps hold the kernel's heap and leave out the processes' heaps. For "
	  "those, and for call stacks, run the program in a flat build." },
	{ FLAT " MM_BACKTRACE>=8 !MM_BACKTRACE>=12",
	  "Under mq_open() or write(), a backtrace can end before your own call. MM_BACKTRACE=12 "
	  "reaches it." },
	{ "!NSH_LIBRARY",
	  "There is no shell. Have the firmware write 'used' to /proc/memdump after each round and "
	  "use 'watch --listen', or read the heap through a debug probe with 'watch gdb:'." },
	{ "!FS_PROCFS", "Most boards mount /proc at boot once it is built. If yours does not, run "
			"'mount -t procfs /proc'." },
	{ "RAMLOG_SYSLOG " NOT_TO_CONSOLE,
	  "Syslog goes to memory, and the dumps with it. Run dmesg after each memdump, and make "
	  "RAMLOG_BUFSIZE hold a whole dump: about 200 bytes for each block." },
	{ "SYSLOG_CHAR|SYSLOG_FILE|SYSLOG_RPMSG|SYSLOG_RTT|SYSLOG_CDCACM " NOT_TO_CONSOLE,
	  "Syslog has a channel of its own, and the dumps go there. Capture that channel, if it is "
	  "not the shell's." },
	{ "NSH_USBCONSOLE|CDCACM_CONSOLE !RAMLOG_SYSLOG !SYSLOG_CHAR !SYSLOG_CDCACM "
	  "!SYSLOG_CONSOLE",
	  "The shell is on USB, but syslog and so the dumps go to the UART. Use the UART for both, "
	  "or send syslog to USB with SYSLOG_CDCACM." },
	{ "NSH_TELNET", "A telnet session does not show the dumps, which go to syslog." },
	{ "NSH_CONSOLE_LOGIN", "The console asks for a login: give watch --login and --password." },
	{ "MM_CUSTOMIZE_MANAGER|MM_UMM_CUSTOMIZE_MANAGER",
	  "The heap manager is the board's own, so it may ignore these options. Prefer the default "
	  "one while you hunt." },
	{ 0 },
};

const struct ht_setup ht_nuttx_setup = {
	.recognize = "ARCH_BOARD|ARCH_BOARD_CUSTOM|ARCH_CHIP|BUILD_FLAT|" NOT_FLAT
		     "|INIT_ENTRYPOINT|MM_BACKTRACE|NSH_LIBRARY|FS_PROCFS",
	.defaults = defaults,
	.abilities = abilities,
	.notes = notes,
	.apply = "Append these lines to .config ('heaptally doctor .config --lines >> .config'), "
		 "run 'make olddefconfig', and build:",
	.next = "With this build, run 'heaptally watch DEVICE -e nuttx' while the firmware works.",
	.read_program = ht_nuttx_read_options,
	.sure_options =
		(const char *const[]){ "MM_BACKTRACE", "TASK_NAME_SIZE", "DEBUG_SYMBOLS", NULL },
};
