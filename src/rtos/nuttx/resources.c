/* What NuttX allocates for the handles that it gives out. */
#include "rtos/nuttx/resources.h"

/** A task's table of descriptors, which grows by CONFIG_NFILE_DESCRIPTORS_PER_BLOCK at a time. */
#define DESCRIPTOR_TABLE "fdlist_extend files_extend"

const struct ht_resource_type ht_nuttx_resources[] = {
	// Where the table holds the struct file itself, as in 12.0, no block stands for one.
	{ "file-descriptor", "file descriptor", "opened", "closed", .sites = "file_allocate",
	  .within = "nx_vopen nx_open open shm_open eventfd signalfd timerfd_create "
		    "epoll_do_create inotify_init1",
	  .table = DESCRIPTOR_TABLE },
	{ "socket", "socket", "opened", "closed",
	  .sites = "socket socketpair accept accept4 NXsocket NXsocketpair NXaccept4",
	  .table = DESCRIPTOR_TABLE },
	{ "message-queue-descriptor", "message queue descriptor", "opened", "closed",
	  .sites = "file_allocate", .within = "nxmq_vopen nxmq_open mq_open",
	  .table = DESCRIPTOR_TABLE },
	{ "message-queue", "message queue", "created", "unlinked", .sites = "nxmq_alloc_msgq" },
	{ "semaphore", "named semaphore", "created", "unlinked", .sites = "nxsem_open sem_open" },
	// A thread allocates this record of its result itself, as it exits.
	{ "thread", "thread", "finished", "joined or detached", .sites = "pthread_findjoininfo",
	  .has_no_caller = true },
	{ "timer", "timer", "created", "deleted", .sites = "timer_allocate timer_create",
	  .uncounted = "The first CONFIG_PREALLOC_TIMERS timers are not on the heap." },
	{ "tmpfs-file", "tmpfs file", "created", "removed", .sites = "tmpfs_alloc_file",
	  .contents = "tmpfs_realloc_file", .table = "tmpfs_realloc_directory" },
	{ 0 },
};
