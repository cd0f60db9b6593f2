/* Apache NuttX. */
#include "heaptally/rtos/table.h"
#include "rtos/nuttx/heap.h"
#include "rtos/nuttx/reader.h"
#include "rtos/nuttx/resources.h"
#include "rtos/nuttx/setup.h"

const struct ht_rtos ht_nuttx_rtos = {
	.name = "NuttX",
	.setup = &ht_nuttx_setup,
	.dialect = &ht_nuttx_dialect,
	.allocators = ht_nuttx_allocators,
	// Names are listed one by one, since "mm_*" would also take an application's
	// mm_wave_poll().
	.wrappers =
		"mm_*alloc, mm_memalign, kmm_*alloc, kmm_memalign, kumm_*alloc, kumm_memalign,"
		"umm_*alloc, umm_memalign, lib_*alloc, lib_memalign, group_*alloc, fs_heap_*alloc,"
		"fs_heap_memalign, fs_heap_strdup, fs_heap_strndup, fs_heap_asprintf,"
		"mempool_alloc, mempool_allocate, mempool_multiple_alloc*, "
		"mempool_multiple_realloc,"
		"mempool_multiple_memalign, mempool_memalign, mempool_add_backtrace,"
		"mm_add_backtrace, memdump_backtrace, tlsf_malloc, tlsf_realloc, tlsf_memalign,"
		"sched_backtrace, up_backtrace, backtrace, backtrace_unwind, backtrace_fp,"
		"nx_strdup, nx_strndup, nx_asprintf, nx_vasprintf,"
		// The simulator renames the C library's functions.
		"NX*alloc, NX*memalign, NXstrdup, NXstrndup, NXasprintf, NXvasprintf",
	// The chips' other heaps, and the shims of their radio libraries
	.helpers = "xtensa_imm_*alloc, xtensa_imm_memalign, esp*heap_*alloc, esp*heap_memalign,"
		   "up_*heap_memalign, up_gnssram_*alloc, up_gnssram_memalign, bl_os_*alloc,"
		   "nrf_modem_os_alloc, lib_get_tempbuffer, lib_get_pathbuffer",
	// ? stands for either kind of slash. boards/ is left out: that code is the user's own.
	.system.landmarks = "mm?mm_heap?mm_*, mm?umm_heap?umm_*, mm?mempool?mempool*, fs?vfs?fs_*,"
			    "fs?inode?fs_*, fs?tmpfs?fs_*, fs?procfs?fs_*, fs?socket?socket.c,"
			    "fs?mqueue?mq_*, sched?task?task_*, sched?pthread?pthread_*,"
			    "sched?timer?timer_*, sched?mqueue?mq_*, sched?group?group_*,"
			    "libs?libc?*?lib_*, include?nuttx?*",
	.system.folders =
		"arch, audio, binfmt, crypto, drivers, fs, graphics, include, libs, mm, net,"
		"sched, syscall, wireless",
	.system.code = "nxtask_start*, pthread_start*",
	.system.public_calls =
		"open, fopen, opendir, write, fwrite, pipe2, socket, socketpair,"
		"accept4, mq_open, sem_open, timer_create, pthread_create,"
		"pthread_exit, dup, dup2, shm_open, eventfd, signalfd, timerfd_create,"
		"epoll_create, epoll_create1, inotify_init, inotify_init1",
	.system.entries = "nxtask_start, pthread_start*, nx_start, __start, work_thread",
	.resources = ht_nuttx_resources,
	.unwinders = "sched_backtrace, up_backtrace",
	.internals = "mm_*, *backtrace*",
	.task_creators =
		"up_create_stack, task_create, task_create_with_stack, nxtask_create,"
		"nxthread_create, kthread_create, nxtask_init, nxtask_spawn_create, task_spawn,"
		"posix_spawn, exec_module, exec_builtin, nxtask_setup_fork, pthread_create,"
		"nx_pthread_create, group_allocate, group_initialize, group_setuptaskfiles, "
		"env_dup",
	.crash_code.reporters =
		"_assert, __assert, up_assert, NX__assert, __stack_chk_fail, kasan_report, "
		"__asan_*,"
		"arm_*fault, arm_dataabort, arm_prefetchabort, arm_undefinedinsn, riscv_exception,"
		"riscv_fault_handler, xtensa_panic, xtensa_user_panic, arm64_fatal_*",
	.crash_code.exception_entries =
		"irq_dispatch, arm_doirq, riscv_doirq, riscv_dispatch_irq, exception_common,"
		"return_from_exception, handle_irq, arm_vector*, xtensa_user, _xtensa_*_handler",
	.crash_code.allocator =
		"mm_*alloc, mm_memalign, mm_free, mm_forcefree, mm_delayfree, mm_malloc_size,"
		"mm_addfreechunk, mm_shrinkchunk, mm_foreach, mm_checkcorruption, "
		"mallinfo_*handler,"
		"mempool_alloc*, mempool_release, mempool_free, mempool_multiple_*, tlsf_*,"
		"*/mm/tlsf/tlsf/*, *mm_heap/mm_*alloc*.c, *mm_heap/mm_free.c, *mm_heap/mm_*chunk.c,"
		"*mm_heap/mm_foreach.c, *mm_heap/mm_checkcorruption.c, *mm_heap/mm_mallinfo.c",
	.crash_code.library =
		"nx_*, nxtask_*, nxsched_*, nxsem_*, nxmutex_*, nxrmutex_*, nxsig_*, up_*, kmm_*,"
		"*/libs/libc/*, */libs/libxx/*, */mm/*mm_heap/*, */mm/mempool/*, */nuttx/sched/*,"
		"*/nuttx/fs/*, */nuttx/arch/*, */nuttx/include/*, */include/nuttx/*",
	.crash_code.kept_registers = "g_last_regs",
	.crash_code.register_offsets = "g_reg_offs",
	.assumes_frame_size = true,
	.shell = { "nsh> ", "ps", "free", "memdump", "memdump free" },
	.advice.dump = "capture the console while the target runs `memdump`",
	.advice.sites =
		"build NuttX with CONFIG_MM_BACKTRACE=12 and run 'ps' and 'memdump' after each "
		"round; 'heaptally doctor' lists the options that this takes",
	.advice.series = "run 'ps', 'free' and 'memdump' after each round; "
			 "'heaptally watch' does that for you",
	.advice.free_blocks = "capture 'memdump' and 'memdump free'",
	.advice.owners = "NuttX needs CONFIG_MM_BACKTRACE of 0 or more",
	.advice.heap_in_core = "NuttX's own core needs it in CONFIG_BOARD_MEMORY_RANGE",
	.advice.failure_summary = "on NuttX, CONFIG_MM_DUMP_ON_FAILURE=y prints it",
	.advice.bare_rows =
		"The rows have no owners and no backtraces. Both need CONFIG_MM_BACKTRACE=12 "
		"and other options: 'heaptally doctor .config' prints the lines "
		"to add.",
	.advice.addresses = "The rows lack addresses and backtraces: this NuttX prints them only "
			    "with CONFIG_MM_BACKTRACE_SEQNO=y.",
	.advice.backtraces =
		"No block has a backtrace. Build NuttX with CONFIG_MM_BACKTRACE=12 and "
		"CONFIG_SCHED_BACKTRACE=y, and switch recording on: "
		"CONFIG_MM_BACKTRACE_DEFAULT=y, or 'echo -n on > /proc/memdump'. "
		"'heaptally doctor .config' checks the rest.",
	.advice.no_answer =
		"NuttX has 'memdump' only with CONFIG_DEBUG_FEATURES and CONFIG_DEBUG_MM; "
		"without them, use --send ps --send 'echo used > /proc/memdump'. Dumps "
		"go to syslog, which a telnet session does not show. 'heaptally doctor "
		".config' checks the build",
	.nameless_task = "<noname>",
	.advice.task_names = "Every task is called <noname>. For their names, build NuttX with "
			     "CONFIG_TASK_NAME_SIZE=31.",
	.advice.deeper = "raise CONFIG_MM_BACKTRACE",
	.advice.debug_info = "in NuttX, CONFIG_DEBUG_SYMBOLS",
};
