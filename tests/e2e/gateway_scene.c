/*
 * A gateway with eight leaks, for test_causes.py. The #line directives put its stand-in for the OS
 * in NuttX's files, under a folder of another name. It prints six rounds of `ps` and `memdump`,
 * with backtraces as deep as its argument says. Build it with frame pointers and without -O.
 */
int printf(const char *format, ...);
int atoi(const char *text);

enum { MOST_FRAMES = 16, MOST_BLOCKS = 256, ROUNDS = 6, GATEWAY = 3 };

static struct block {
	int pid;
	int size;
	int depth;
	void *frames[MOST_FRAMES];
} blocks[MOST_BLOCKS];
static int count;
static int depth;
static int pid = GATEWAY;
static int descriptors;
static void **outermost;

static void mm_malloc(int size)
{
	struct block *block = &blocks[count++];

	*block = (struct block){ pid, size };
	for (void **frame = __builtin_frame_address(0); frame != outermost && block->depth < depth;
	     frame = frame[0])
		block->frames[block->depth++] = frame[1];
}

static void print_dump(void)
{
	int bytes = 0;

	printf("nsh> ps\n  PID GROUP PRI POLICY   TYPE    NPX STATE    EVENT     SIGMASK  "
	       "           STACK COMMAND\n");
	for (int i = 0; i < 2; i++)
		printf("%5d %5d 100 RR       Task      - Waiting  Semaphore 0000000000000000  "
		       "0002000 %s\n",
		       i * GATEWAY, i * GATEWAY, i ? "gateway" : "Idle_Task");
	printf("nsh> memdump\nMemdump task ALL\n"
	       "   PID        Size Overhead    Sequence            Address Backtrace\n");
	for (int i = 0; i < count; bytes += blocks[i++].size) {
		printf("%6d%12d%9d%12d%#19x", blocks[i].pid, blocks[i].size, 16, 10 + i,
		       0x20000010 + bytes);
		for (int j = 0; j < blocks[i].depth; j++)
			printf(" 0x%016lx", (unsigned long)blocks[i].frames[j]);
		printf(" \n");
	}
	printf("  Total Blks  Total Size\n%12d%12d\n", count, bytes);
}

// clang-format off
#line 1 "/src/os/fs/inode/fs_files.c"
static void file_allocate(void) { mm_malloc(64); }
static void fdlist_extend(void) { mm_malloc(112); }
static void file_dup(void) { if (++descriptors % 8 == 0) fdlist_extend(); }
#line 1 "/src/os/fs/procfs/fs_procfsversion.c"
static void version_open(void) { mm_malloc(184); }
#line 1 "/src/os/fs/tmpfs/fs_tmpfs.c"
static void tmpfs_alloc_file(void) { mm_malloc(88); }
static void tmpfs_realloc_file(void) { mm_malloc(1256); }
#line 1 "/src/os/fs/vfs/fs_open.c"
static void file_vopen(void (*method)(void)) { method(); }
static void nx_vopen(void (*method)(void), int kept)
{
	if (kept)
		file_allocate();
	file_vopen(method);
	if (kept)
		file_dup();
}
static void open(void (*method)(void), int kept) { nx_vopen(method, kept); }
static void write(void) { tmpfs_realloc_file(); }
#line 1 "/src/os/fs/socket/socket.c"
static void socket(void) { mm_malloc(80); file_allocate(); file_dup(); }
#line 1 "/src/os/fs/mqueue/mq_open.c"
static void nxmq_alloc_msgq(void) { mm_malloc(176); }
static void mq_open(void) { file_allocate(); nxmq_alloc_msgq(); file_dup(); }
#line 1 "/src/os/sched/timer/timer_create.c"
static void timer_create(void) { mm_malloc(128); }
#line 1 "/src/os/sched/pthread/pthread_exit.c"
static void pthread_findjoininfo(void) { mm_malloc(48); }
static void pthread_start(void) { pthread_findjoininfo(); }
#line 1 "/src/kernel/heap_3.c"
static void pvPortMalloc(int size) { mm_malloc(size); }
#line 1 "/toolchain/include/c++/13/bits/new_allocator.h"
static void allocate(int size) { mm_malloc(size); }
#line 1 "/src/app/net/gateway.c"
static void sensor_read(void) { open(version_open, 1); }
static void uplink_connect(void) { socket(); }
static void queue_open(void) { mq_open(); }
static void retry_arm(void) { timer_create(); }
static void spool_message(void)
{
	open(tmpfs_alloc_file, 0);
	write();
}
static void topic_remember(void) { pvPortMalloc(72); }
static void route_add(void) { allocate(96); }
static void gateway_main(void)
{
	for (int i = 0; i < 4; i++)
		sensor_read();
	uplink_connect();
	queue_open();
	retry_arm();
	spool_message();
	topic_remember();
	route_add();
}
// clang-format on

#line 1 "/src/os/sched/task/task_start.c"
int main(int argc, char **argv)
{
	depth = argc > 1 ? atoi(argv[1]) : MOST_FRAMES;
	outermost = __builtin_frame_address(0);
	for (int round = 0; round < ROUNDS; round++) {
		printf("nsh> gateway\n");
		pid = GATEWAY;
		gateway_main();
		pid = GATEWAY + 1 + round;
		pthread_start();
		print_dump();
	}
	return 0;
}
