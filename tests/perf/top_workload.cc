// A program to record, with each thing that a profile reader must follow. usage: PROGRAM ROUNDS
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP extern "C" __attribute__((noipa))

static long rounds;
static volatile unsigned long sink;

static inline __attribute__((always_inline)) void stir(long count)
{
	for (long i = 0; i < count; i++)
		sink = sink * 31 + i;
}

KEEP void leaf()
{
	stir(20000);
}

KEEP void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		leaf();
	sink = sink + 1;
}

namespace shapes
{
template <typename T> __attribute__((noipa)) void scale(T)
{
	stir(10000);
}
} // namespace shapes

KEEP void churn()
{
	void *volatile blocks[200];

	for (size_t i = 0; i < 200; i++)
		blocks[i] = calloc(1, 16 + i * 13);
	for (size_t i = 0; i < 200; i++)
		free(blocks[i]);
}

KEEP void touch_pages()
{
	enum { SIZE = 1 << 16 };
	void *pages = mmap(NULL, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memset(pages, 1, SIZE);
	munmap(pages, SIZE);
}

KEEP void read_clock()
{
	struct timespec now;

	for (int i = 0; i < 300; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

KEEP void in_handler(int)
{
	stir(10000);
}

KEEP void interrupt_self()
{
	raise(SIGUSR1);
	sink = sink + 1;
}

KEEP void *worker(void *)
{
	pthread_setname_np(pthread_self(), "pool worker 1");
	for (long i = 0; i < rounds; i++)
		shapes::scale(1.0);
	return NULL;
}

KEEP void in_child()
{
	stir(rounds * 10000);
}

KEEP void after_exec()
{
	stir(rounds * 10000);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	rounds = atol(argv[1]);
	if (argc > 2) {
		after_exec();
		return 0;
	}
	if (fork() == 0) {
		in_child();
		execl(argv[0], argv[0], argv[1], "again", (char *)NULL);
		_exit(1);
	}
	signal(SIGUSR1, in_handler);
	pthread_create(&thread, NULL, worker, NULL);
	for (long i = 0; i < rounds; i++) {
		recurse(i % 8);
		churn();
		touch_pages();
		read_clock();
		interrupt_self();
	}
	pthread_join(thread, NULL);
	wait(NULL);
	return 0;
}
